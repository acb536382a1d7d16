"""Why a frame could not be had. The reader turns these into failed segments."""

RESTARTS = "the file's timestamps restart, as when two streams are joined; encode it again as MP4 or Matroska"


class VideoError(Exception):
    """The video, or a part of it, cannot be read. The message says why and what to do."""


class DecoderLost(VideoError):
    """The decoder process hung or died, and has been ended."""
