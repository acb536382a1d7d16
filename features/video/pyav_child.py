"""The process in which PyAV reads video files, and Pillow reads folders of pictures."""

from collections.abc import Callable, Iterator

from features.video.child import Parent
from features.video.file import VideoFile
from features.video.finding import Video
from features.video.folder import FrameFolder
from features.video.messages import ListTracks, Open, ReadSound, Request, SuitsDecord
from features.video.tracks import list_tracks, read_sound


class _Decoder:
    """Keeps the latest video open between requests."""

    def __init__(self, on_progress: Callable[[], None]) -> None:
        self._on_progress = on_progress
        self._opened: VideoFile | FrameFolder | None = None

    def answer(self, request: Request) -> Iterator[object]:
        if isinstance(request, Open):
            yield self._open(request.video).timeline
        elif isinstance(request, SuitsDecord):
            yield isinstance(self._opened, VideoFile) and self._opened.suits_decord()
        elif isinstance(request, ListTracks):
            yield list_tracks(request.video.path, self._on_progress)
        elif isinstance(request, ReadSound):
            yield from read_sound(request.video.path)
        else:
            opened = self._opened or self._open(request.video)  # This process may stand in for one that was lost.
            yield from opened.decode(request.frames, request.geometries)

    def _open(self, video: Video) -> VideoFile | FrameFolder:
        if self._opened is not None:
            self._opened.close()
        if video.path.is_dir():
            self._opened = FrameFolder(video.path, video.frame_rate)
        else:
            self._opened = VideoFile(video.path, self._on_progress)
        return self._opened


if __name__ == "__main__":
    parent = Parent()
    parent.serve(_Decoder(parent.report_progress).answer)
