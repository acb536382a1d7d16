"""The process in which PyAV reads video files, and Pillow reads folders of pictures."""

from collections.abc import Iterator

from features.video.child import Parent
from features.video.file import VideoFile
from features.video.folder import FrameFolder
from features.video.requests import Decode, SuitsDecord, Video


def main() -> None:
    parent = Parent()
    video: VideoFile | FrameFolder | None = None

    def open_video(request: Video) -> VideoFile | FrameFolder:
        if request.path.is_dir():
            return FrameFolder(request.path, request.frame_rate)
        return VideoFile(request.path, parent.report_progress)

    def answer(request: Video | SuitsDecord | Decode) -> Iterator[object]:
        nonlocal video
        if isinstance(request, Video):
            if video is not None:
                video.close()
            video = open_video(request)
            yield video.timeline
        elif isinstance(request, SuitsDecord):
            yield isinstance(video, VideoFile) and video.suits_decord()
        else:
            video = video or open_video(request.video)  # This process may stand in for one that was lost.
            yield from video.decode(request.frames, request.geometry)

    parent.serve(answer)


if __name__ == "__main__":
    main()
