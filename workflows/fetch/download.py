"""Download one published file, and unpack it if it is a zip."""

import logging
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory

import pooch
import requests

from storage.errors import PipelineError, warn
from storage.progress import Progress
from workflows.fetch.catalogue import PublishedFile

MOST_BYTES = 1 << 30
SILENCE_S = 60.0


def download(url: str, file: PublishedFile, out: Path, progress: Progress) -> None:
    """Only a zip with the published checksum is ever opened."""
    pooch.get_logger().setLevel(logging.WARNING)  # It would print each step.
    downloader = pooch.HTTPDownloader(_Counter(url, progress), chunk_size=1 << 16, timeout=SILENCE_S)
    unzip = pooch.Unzip(extract_dir="members") if file.folders else None
    with TemporaryDirectory(dir=out) as scratch:
        try:
            found = pooch.retrieve(url, file.sha256, file.name, scratch, unzip, downloader)
        except requests.RequestException as error:
            if (answer := error.response) is None:
                raise PipelineError(f"{url} could not be downloaded ({error}). Check the network.") from None
            if not file.optional or answer.status_code != HTTPStatus.NOT_FOUND:
                status = f"HTTP {answer.status_code} ({answer.reason})"
                raise PipelineError(f"{url} gave {status}. Try again later, or give --mirror.") from None
            warn(f"{url} is not there, and is left out. No bundled workflow needs it.")
            return
        except ValueError as error:
            raise PipelineError(f"{url} is not the published file. Check any proxy or mirror.\n{error}") from None
        files = _members(url, Path(scratch, "members"), file.folders) if unzip else {Path(file.name): Path(found)}
        for name, path in files.items():
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, out / name)  # A copy follows the umask, where pooch's own file is private.


def _members(url: str, unpacked: Path, folders: Sequence[str]) -> Mapping[Path, Path]:
    """The files in and beside `folders`, at whatever depth those lie, without the litter of macOS."""
    paths = sorted(path for path in unpacked.rglob("[!.]*") if "__MACOSX" not in path.relative_to(unpacked).parts)
    top = next((path.parent for path in paths if all((path.parent / name).is_dir() for name in folders)), None)
    if top is None:
        raise PipelineError(f"{url} does not hold {', '.join(folders)}. Get the corpus from its publisher by hand.")
    return {path.relative_to(top): path for path in paths if top in path.parents and path.is_file()}


@dataclass
class _Counter:
    """What pooch takes for a progress bar. It also stops a server that sends without end."""

    url: str
    progress: Progress
    total: int = 0
    done: int = 0

    def update(self, count: int) -> None:
        self.done += count
        if max(self.done, self.total) > MOST_BYTES:
            raise PipelineError(f"{self.url} is far larger than the published file. Check any proxy or mirror.")
        if self.done < self.total:
            self._show(self.done)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        self._show(self.total)

    def _show(self, done: int) -> None:
        self.progress(f"{self.url.rpartition('/')[2]} (kB)", done // 1000, self.total // 1000)
