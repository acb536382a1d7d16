"""A folder of `<id>.npy` files. Ids are only ever compared with the names on disk, never joined into paths."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from unicodedata import normalize

from numpy.lib.format import open_memmap

from features.imported.arrays import Array, Unusable, as_float32
from storage.cache.identity import ImportedRows
from storage.document import Document

_SHAPES = {"frames": {2: "[frames, width]"}, "steps": {2: "[sentences, width]", 3: "[sentences, frames, width]"}}


class NpyFiles:
    """The `*` of `pattern` stands for the id in a file's name."""

    def __init__(self, folder: Path, files: Sequence[Path], pattern: str, rows: ImportedRows) -> None:
        self.rows, self._folder, self._pattern = rows, folder, pattern
        self._paths: dict[str, list[Path]] = defaultdict(list)
        name = re.compile("(.+)".join(map(re.escape, pattern.split("*"))), re.IGNORECASE | re.DOTALL)
        for path in files:
            if match := name.fullmatch(path.name):
                paths = self._paths[normalize("NFC", match[1])]  # A Mac may store accents apart from their letters.
                if not any(path.resolve() == other.resolve() for other in paths):
                    paths.append(path)

    @property
    def ids(self) -> Collection[str]:
        return self._paths.keys()

    def id_of(self, document: Document) -> str:
        """Translations may cut a video into other sentences, so a document may have an array of its own."""
        own = normalize("NFC", document.id)
        return own if self.rows == "steps" and own in self._paths else normalize("NFC", document.group)

    def read(self, ids: Collection[str]) -> Iterator[tuple[str, Array | Unusable]]:
        for id in ids:
            try:
                yield id, self._load(self._path(id))
            except Unusable as problem:
                yield id, problem

    def _path(self, id: str) -> Path:
        match self._paths.get(id, []):
            case [path]:
                return path
            case [one, other, *_]:
                raise Unusable(f"there are two arrays, {one} and {other}; move one away")
        hint = "put it there and run again"
        if longer := max((other for other in self._paths if other.startswith((f"{id}_", f"{id}."))), default=None):
            ending = self._pattern.replace("*", f"*{longer.removeprefix(id)}")
            hint = f"to read names like {self._paths[longer][0].name}, give --vectors '{self._folder / ending}'"
        raise Unusable(f"there is no {self._pattern.replace('*', id)} under {self._folder}; {hint}")

    def _load(self, path: Path) -> Array:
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
            numbers=converted.reshape(len(numbers), -1, numbers.shape[-1]),
            indexes=range(len(numbers)),
            origin=str(path),
            was_rounded=was_rounded,
        )
