"""Why a frame could not be had. The reader turns these into failed segments."""


class VideoError(Exception):
    """The video, or a part of it, cannot be read. The message says why and what to do."""


class TimestampsRestart(VideoError):
    """The file's clock jumps back, so a time does not name one frame."""


class DecoderLost(VideoError):
    """The decoder process hung or died, and has been ended."""
