"""From --vectors to the files that it means."""

from pathlib import Path

from features.imported.arrays import VectorFiles
from features.imported.npy import NpyFiles
from features.imported.parquet import Tables, rows_of
from features.video.finding import walk
from storage.errors import PipelineError

_WANTED = "Give a folder of <video id>.npy files, or a words.parquet or segments.parquet."


def find_vectors(path: Path, *, are_frames: bool) -> list[VectorFiles]:
    """The files of a text set, of a visual set, or of both."""
    pattern = "*.npy"
    if path.name.count("*") == 1 and not path.exists():
        path, pattern = path.parent, path.name
    if not path.exists():
        raise PipelineError(f"{path} does not exist. {_WANTED}")
    if path.is_dir():
        files = [folder / name for folder, names in walk(path) for name in names if not name.startswith("._")]
        arrays = NpyFiles(path, files, pattern, "frames" if are_frames else "steps")
        tables = [file for file in files if file.name.endswith(("words.parquet", "segments.parquet"))]
        if arrays.ids and tables and pattern == "*.npy" and not are_frames:
            raise PipelineError(f"{path} holds both .npy files and {tables[0].name}. Keep them in separate folders.")
        if arrays.ids:
            return [arrays]
        if not tables:
            raise PipelineError(f"{path} holds no {pattern} file. {_WANTED}")
    elif path.suffix.lower() in (".npy", ".npz"):
        raise PipelineError(f"{path} is a single NumPy file. {_WANTED}")
    else:
        tables = [path]
    if are_frames:
        raise PipelineError(f"{tables[0]} has a row for each word or sentence, not each frame. Leave out --frame-rate.")
    kinds = {table: rows_of(table) for table in tables}
    return [Tables([each for each in tables if kinds[each] == rows], rows) for rows in sorted({*kinds.values()})[::-1]]
