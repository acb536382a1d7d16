"""Find a model's files, by hub name or folder, and say what they hold. Needs neither torch nor transformers."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from features import hub
from features.model_files import CONFIG, VOCABULARY, require_weights, vocabulary_files
from storage.digests import digest_file, digest_json
from storage.errors import PipelineError

# These say where, how and by which library a file was saved, and change no vector.
_INCIDENTAL = {
    *("_name_or_path", "name_or_path", "tokenizer_file", "special_tokens_map_file", "vocab_file", "merges_file"),
    *("transformers_version", "is_local", "local_files_only", "dtype", "torch_dtype"),
    *("architectures", "id2label", "label2id", "use_cache", "gradient_checkpointing"),
}


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    """A model's files on this machine. `digests` covers its weights and its vocabulary, by file name.

    `name` is a hub name, with its commit in `revision`, or an absolute path: either resolves to these files again.
    """

    name: str
    revision: str | None
    folder: Path
    digests: Mapping[str, str] = field(hash=False)
    may_keep_case: bool = True
    """False for a feature set of the first release, which lower-cased a bare vocabulary."""

    def settings(self, file: str = CONFIG) -> dict[str, Any]:
        """What one of the JSON files decides; empty if there is no such file."""
        path = self.folder / file
        if not path.is_file():
            return {}
        try:
            return _essential(json.loads(path.read_bytes()))
        except (ValueError, AttributeError):
            raise PipelineError(f"{path} is not a JSON object. Download or save the model again.") from None

    @property
    def weights_digest(self) -> str:
        return digest_json(sorted(digest for file, digest in self.digests.items() if file not in VOCABULARY))

    @property
    def size_bytes(self) -> int:
        return sum((self.folder / file).stat().st_size for file in self.digests)

    @property
    def vocabulary_digests(self) -> dict[str, str]:
        return {file: digest for file, digest in self.digests.items() if file in VOCABULARY}


def resolve(
    model: str | Path, *, revision: str | None = None, digest: Callable[[Path], str] = digest_file
) -> Checkpoint:
    """Find a folder, or else a hub model, `name` or `name@revision`, which is downloaded unless it is here."""
    name = str(model)
    path = Path(name).expanduser()
    if name and os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        folder = path.resolve()
        name, revision = str(folder), None
    elif isinstance(model, str) and hub.is_name(name):
        name, _, pinned = name.partition("@")
        folder = hub.snapshot(name, revision or pinned or None)
        revision = folder.name
    else:
        raise PipelineError(f"Model '{name}' is not a folder. Give a folder with a {CONFIG}, or a hub name.")
    files = {path.name for path in folder.iterdir() if path.is_file()}
    wanted = [*require_weights(name, files, folder.joinpath), *vocabulary_files(files)]
    return Checkpoint(name=name, revision=revision, folder=folder, digests={f: digest(folder / f) for f in wanted})


def _essential(settings: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _essential(value) if isinstance(value, dict) else value
        for key, value in settings.items()
        if key not in _INCIDENTAL
    }
