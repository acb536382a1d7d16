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

_INCIDENTAL_KEYS = {
    # Where the files were.
    "_name_or_path",
    "name_or_path",
    "tokenizer_file",
    "special_tokens_map_file",
    "vocab_file",
    "merges_file",
    # How they were loaded and saved.
    "transformers_version",
    "is_local",
    "local_files_only",
    "dtype",
    "torch_dtype",
    # What the model was used for.
    "architectures",
    "id2label",
    "label2id",
    "use_cache",
    "gradient_checkpointing",
}
"""Keys of a model's JSON files that change no vector."""


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    """A model's files on this machine. `digests` covers its weights and its vocabulary, by file name.

    `name` is a hub name, with its commit in `revision`, or an absolute path: either leads to these files again.
    """

    name: str
    revision: str | None
    folder: Path
    digests: Mapping[str, str] = field(hash=False)

    def settings(self, file: str = CONFIG) -> dict[str, Any]:
        """What one of the JSON files decides; empty if there is no such file."""
        path = self.folder / file
        if not path.is_file():
            return {}
        try:
            return _without_incidental_keys(json.loads(path.read_bytes()))
        except (ValueError, AttributeError):
            raise PipelineError(f"{path} is not a JSON object. Download or save the model again.") from None

    @property
    def is_timm(self) -> bool:
        """Whether timm saved it, and not transformers."""
        return "pretrained_cfg" in self.settings()

    @property
    def files(self) -> list[Path]:
        return [self.folder / file for file in self.digests]

    @property
    def weights_digest(self) -> str:
        return digest_json(sorted(digest for file, digest in self.digests.items() if file not in VOCABULARY))

    @property
    def vocabulary_digests(self) -> dict[str, str]:
        return {file: digest for file, digest in self.digests.items() if file in VOCABULARY}


def find_checkpoint(
    model: str | Path, *, revision: str | None = None, digest: Callable[[Path], str] = digest_file
) -> Checkpoint:
    """Find a folder, or else a hub model, `name` or `name@revision`, which is downloaded unless it is here."""
    name = str(model)
    path = Path(name).expanduser()
    if name and os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        folder = path.resolve()
        name = str(folder)
        revision = None
    elif isinstance(model, str) and hub.is_name(name):
        name, _, pinned = name.partition("@")
        folder = hub.snapshot(name, revision or pinned or None)
        revision = folder.name
    else:
        raise PipelineError(f"Model '{name}' is not a folder. Give a folder with a {CONFIG}, or a hub name.")

    present = {file.name for file in folder.iterdir() if file.is_file()}
    wanted = [*require_weights(name, present, folder.joinpath), *vocabulary_files(present)]
    digests = {file: digest(folder / file) for file in wanted}
    return Checkpoint(name=name, revision=revision, folder=folder, digests=digests)


def _without_incidental_keys(settings: dict[str, Any]) -> dict[str, Any]:
    kept = {}
    for key, value in settings.items():
        if key not in _INCIDENTAL_KEYS:
            kept[key] = _without_incidental_keys(value) if isinstance(value, dict) else value
    return kept
