"""Download one published file, check it, and unpack it if it is a zip."""

import hashlib
import shutil
from collections.abc import Sequence
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory

import requests

from storage.errors import PipelineError, warn
from storage.progress import Progress
from workflows.fetch.catalogue import PublishedFile

MOST_BYTES = 1 << 30
SILENCE_S = 60.0
_CHUNK_BYTES = 1 << 16


def download(url: str, file: PublishedFile, out: Path, progress: Progress) -> None:
    """Put the file, or what it holds, into the folder `out`. Only a zip with the published checksum is opened."""
    with TemporaryDirectory(dir=out) as scratch:
        path = Path(scratch, file.name)
        try:
            _receive(url, path, progress)
        except requests.RequestException as error:
            answer = error.response
            if answer is None:
                raise PipelineError(f"{url} could not be downloaded ({error}). Check the network.") from None
            if file.optional and answer.status_code == HTTPStatus.NOT_FOUND:
                warn(f"{url} is not there, and is left out. No bundled workflow needs it.")
                return
            raise PipelineError(
                f"{url} gave HTTP {answer.status_code} ({answer.reason}). Try again later, or give --mirror."
            ) from None

        if not _has_published_checksum(path, file):
            raise PipelineError(f"{url} is not the published file, by its checksum. Check any proxy or mirror.")
        if file.folders:
            _unpack(path, file.folders, out)
        else:
            path.rename(out / file.name)


def _receive(url: str, path: Path, progress: Progress) -> None:
    with requests.get(url, stream=True, timeout=SILENCE_S) as answer, path.open("wb") as target:
        answer.raise_for_status()
        task = f"{path.name} (kB)"
        announced = int(answer.headers.get("Content-Length", 0))
        received = 0
        for chunk in answer.iter_content(_CHUNK_BYTES):
            received += target.write(chunk)
            if max(received, announced) > MOST_BYTES:
                raise PipelineError(f"{path.name} is far larger than the published file. Check any proxy or mirror.")
            if received < announced:
                progress(task, received // 1000, announced // 1000)
        progress(task, received // 1000, received // 1000)


def _has_published_checksum(path: Path, file: PublishedFile) -> bool:
    content = path.read_bytes()
    if file.sha256:
        return hashlib.sha256(content).hexdigest() == file.sha256
    git_blob = f"blob {len(content)}\0".encode() + content
    return hashlib.sha1(git_blob).hexdigest() == file.git_blob_id


def _unpack(archive: Path, folders: Sequence[str], out: Path) -> None:
    """Take the files in and beside `folders`, at whatever depth those lie, without the litter of macOS."""
    unpacked = archive.with_name("unpacked")
    shutil.unpack_archive(archive, unpacked, "zip")
    members = sorted(path for path in unpacked.rglob("[!.]*") if "__MACOSX" not in path.relative_to(unpacked).parts)
    for member in members:
        top = member.parent
        if all((top / name).is_dir() for name in folders):
            break
    else:
        raise PipelineError(
            f"{archive.name} does not hold {', '.join(folders)}. Get the corpus from its publisher by hand."
        )

    for member in members:
        if member.is_file() and member.is_relative_to(top):
            target = out / member.relative_to(top)
            target.parent.mkdir(parents=True, exist_ok=True)
            member.rename(target)
