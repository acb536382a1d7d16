"""The report as a view, which `predict --out FILE.html` writes. It plays the videos among the inputs."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from storage.document import Document
from storage.formats.writer import FileWriter
from storage.progress import Progress, silent


class PageWriter(FileWriter):
    """The videos are looked for among `inputs`. The page holds their frames, and points to them from `out`."""

    name = "html"
    extensions = (".html", ".htm")
    holds = ("links", "clusters")
    is_view = True

    def __init__(self, inputs: Sequence[Path] = (), out: Path | None = None, progress: Progress = silent) -> None:
        self._inputs = inputs
        self._folder = Path() if out is None else out.expanduser().parent
        self._progress = progress

    def render(self, documents: Sequence[Document], lost: Counter[str]) -> str:
        # The table of views is read by every command that writes, and these imports take a while.
        from pipeline.render.html.rendering import render_page
        from workflows.corpus.videos import video_files
        from workflows.extract.report import describe_failures
        from workflows.report.content import content_with_videos

        video_ids = [document.video for document in documents if document.video]
        files = video_files([path.expanduser() for path in self._inputs], video_ids)
        content = content_with_videos(documents, files, self._progress)
        title = documents[0].id if len(documents) == 1 else "Predictions"
        players = {video: self._address_of(file) for video, file in files.items()}
        return render_page(title, content, failures=describe_failures(content.failures), players=players)

    def _address_of(self, video: Path) -> str:
        """It is relative, so that the page and the video can move together."""
        return quote(os.fsencode(os.path.relpath(video.parent.resolve() / video.name, self._folder.resolve())))
