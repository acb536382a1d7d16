"""A folder of `<id>.npy` files. Ids are only ever compared with the names on disk, never joined into paths."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from unicodedata import normalize

from numpy.lib.format import open_memmap

from features.imported.arrays import Array, Unusable, as_float32
from storage.cache.identity import ImportedRows
from storage.document import Document

_SHAPES = {
    "frames": {2: "[frames, width]"},
    "steps": {2: "[sentences, width]", 3: "[sentences, frames, width]"},
}
"""For each meaning of a row, the arrays that are taken, by their number of dimensions."""


class NpyFiles:
    """Those of `files` whose names fit `pattern`, in which `*` stands for the id."""

    def __init__(self, folder: Path, files: Sequence[Path], pattern: str, rows: ImportedRows) -> None:
        self.rows = rows
        self._folder = folder
        self._pattern = pattern
        self._paths: dict[str, list[Path]] = {}
        before_id, after_id = pattern.split("*")
        file_name = re.compile(f"{re.escape(before_id)}(.+){re.escape(after_id)}", re.IGNORECASE | re.DOTALL)
        for path in files:
            match = file_name.fullmatch(path.name)
            if match is None:
                continue
            id = normalize("NFC", match[1])  # A Mac may store accents apart from their letters.
            paths = self._paths.setdefault(id, [])
            if not any(path.resolve() == other.resolve() for other in paths):
                paths.append(path)

    @property
    def ids(self) -> Collection[str]:
        return self._paths.keys()

    def id_of(self, document: Document) -> str:
        """Translations may cut a video into other sentences, so a document may have an array of its own."""
        own = normalize("NFC", document.id)
        if self.rows == "steps" and own in self._paths:
            return own
        return normalize("NFC", document.group)

    def read(self, ids: Collection[str]) -> Iterator[tuple[str, Array | Unusable]]:
        for id in ids:
            try:
                yield id, self._load(id)
            except Unusable as problem:
                yield id, problem

    def _path(self, id: str) -> Path:
        paths = self._paths.get(id, [])
        if len(paths) == 1:
            return paths[0]
        if paths:
            raise Unusable(f"there are two arrays, {paths[0]} and {paths[1]}; move one away")
        advice = "put it there and run again"
        with_ending = [other for other in self._paths if other.startswith((f"{id}_", f"{id}."))]
        if with_ending:
            example = max(with_ending)
            pattern = self._pattern.replace("*", "*" + example.removeprefix(id))
            advice = f"to read names like {self._paths[example][0].name}, give --vectors '{self._folder / pattern}'"
        raise Unusable(f"there is no {self._pattern.replace('*', id)} under {self._folder}; {advice}")

    def _load(self, id: str) -> Array:
        path = self._path(id)
        try:
            # Mapped, so neither pickle nor a damaged header's huge shape is ever acted on.
            numbers = open_memmap(path, mode="r")
        except OSError as error:
            raise Unusable(f"{path} cannot be read: {error.strerror}") from None
        except Exception:  # NumPy's parser fails on a damaged header in many ways.
            raise Unusable(
                f"{path} is cut short, holds Python objects, or is no .npy file; save a float32 array with numpy.save"
            ) from None
        shapes = _SHAPES[self.rows]
        if numbers.ndim not in shapes or not numbers.size:
            raise Unusable(f"{path} has the shape {list(numbers.shape)}, not {' or '.join(shapes.values())}")
        converted, was_rounded = as_float32(numbers, str(path))
        return Array(
            id=id,
            numbers=converted.reshape(len(numbers), -1, numbers.shape[-1]),
            indexes=range(len(numbers)),
            origin=str(path),
            was_rounded=was_rounded,
        )
