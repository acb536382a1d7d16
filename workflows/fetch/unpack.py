"""Unpack a zip as plain files, and only inside one folder."""

import shutil
import stat
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from storage.errors import PipelineError
from storage.formats import limits


def unpack(archive: Path, out: Path, folders: Sequence[str]) -> None:
    """Put `folders`, and what lies beside them, at the top of `out`. Hidden files and `__MACOSX` are left out."""
    try:
        with zipfile.ZipFile(archive) as opened:
            if sum(member.file_size for member in opened.infolist()) > limits.UNPACKED_ZIP_BYTES:
                raise _refuse(archive, f"unpacks to over {limits.UNPACKED_ZIP_BYTES >> 30} GiB")
            files = {_safe_name(archive, member): member for member in opened.infolist() if not member.is_dir()}
            files = {name: member for name, member in files.items() if not _is_clutter(name)}
            top = _parent_of(archive, folders, files)
            for name, member in files.items():
                if top in name.parents:
                    target = out / name.relative_to(top)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with opened.open(member) as source, target.open("wb") as stream:
                        shutil.copyfileobj(source, stream)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise _refuse(archive, f"cannot be unpacked ({error})") from None


def _safe_name(archive: Path, member: zipfile.ZipInfo) -> PurePosixPath:
    name = PurePosixPath(member.filename.replace("\\", "/"))
    if name.is_absolute() or ".." in name.parts or stat.S_ISLNK(member.external_attr >> 16):
        raise _refuse(archive, f"holds '{member.filename}', which is a link or lies outside its folder")
    return name


def _is_clutter(name: PurePosixPath) -> bool:
    return any(part == "__MACOSX" or part.startswith(".") for part in name.parts)


def _parent_of(archive: Path, folders: Sequence[str], names: Iterable[PurePosixPath]) -> PurePosixPath:
    present = {folder for name in names for folder in name.parents}
    for parent in sorted(present, key=lambda folder: (len(folder.parts), folder)):
        if all(parent / folder in present for folder in folders):
            return parent
    raise _refuse(archive, f"does not hold {', '.join(folders)}")


def _refuse(archive: Path, problem: str) -> PipelineError:
    return PipelineError(f"{archive.name} {problem}. Nothing was kept; get the corpus from its publisher by hand.")
