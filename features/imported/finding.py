"""From --vectors to the files that it means."""

from collections.abc import Sequence
from pathlib import Path

from features.imported.arrays import VectorFiles
from features.imported.npy import NpyFiles
from features.imported.parquet import Tables, rows_of
from features.video.finding import walk
from storage.errors import PipelineError

_ANY_ARRAY = "*.npy"
_TABLE_NAMES = ("words.parquet", "segments.parquet")
_ADVICE = "Give a folder of <video id>.npy files, or a words.parquet or segments.parquet."


def find_vectors(path: Path, *, are_frames: bool) -> list[VectorFiles]:
    """The files of a text set, of a visual set, or of both. A `*` in the last part of `path` stands for the id."""
    pattern = _ANY_ARRAY
    if path.name.count("*") == 1 and not path.exists():
        pattern = path.name
        path = path.parent
    if not path.exists():
        raise PipelineError(f"{path} does not exist. {_ADVICE}")
    if not path.is_dir():
        if path.suffix.lower() in (".npy", ".npz"):
            raise PipelineError(f"{path} is a single NumPy file. {_ADVICE}")
        return _open_tables([path], are_frames=are_frames)

    files = []
    for folder, names in walk(path):
        files += [folder / name for name in names if not name.startswith("._")]  # Those are litter of macOS.
    arrays = NpyFiles(path, files, pattern, "frames" if are_frames else "steps")
    tables = [file for file in files if file.name.endswith(_TABLE_NAMES)]
    asks_for_arrays = are_frames or pattern != _ANY_ARRAY
    if arrays.ids and tables and not asks_for_arrays:
        raise PipelineError(f"{path} holds both .npy files and {tables[0].name}. Keep them in separate folders.")
    if arrays.ids:
        return [arrays]
    if not tables:
        raise PipelineError(f"{path} holds no {pattern} file. {_ADVICE}")
    return _open_tables(tables, are_frames=are_frames)


def _open_tables(paths: Sequence[Path], *, are_frames: bool) -> list[VectorFiles]:
    if are_frames:
        raise PipelineError(f"{paths[0]} has a row for each word or sentence, not each frame. Leave out --frame-rate.")
    kinds = {path: rows_of(path) for path in paths}
    opened: list[VectorFiles] = []
    for rows in ("words", "steps"):
        of_kind = [path for path in paths if kinds[path] == rows]
        if of_kind:
            opened.append(Tables(of_kind, rows))
    return opened
