"""A saved model: `model.json` says what it is, and `weights.safetensors` holds its numbers."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from storage.atomic import atomic_folder
from storage.cache.identity import FeatureSet
from storage.digests import digest_bytes, digest_file, digest_json
from storage.errors import PipelineError
from storage.outputs import OVERWRITE_ADVICE, Output, claim_folder

FORMAT_VERSION = 2
RECORD, WEIGHTS = "model.json", "weights.safetensors"


@dataclass(frozen=True, kw_only=True)
class Scheme:
    """What the links of the training data are like. The defaults are those of every model of format 1."""

    labels: tuple[str, ...] = ("coreference", "near-identity", "bridging")
    """Of links that point back."""
    forward_labels: tuple[str, ...] = ()
    nulls: bool = True
    steps: bool = True
    """Whether a whole sentence can be an end of a link."""
    nested: bool = False
    in_sentence: bool = False
    unlinked: bool = True
    """Whether a mention is annotated even if it has no link."""
    reach: int = 100
    """In a long document, a link can always span this many mentions and sentences."""

    @property
    def classes(self) -> list[tuple[str, bool]]:
        """What a head chooses among for a linked pair: (label, whether it points forward)."""
        return [(label, False) for label in self.labels] + [(label, True) for label in self.forward_labels]


@dataclass(frozen=True, kw_only=True)
class Origin:
    """All that decides a model. `layers` are those it reads, and `data` is a digest of its labels and cache items.

    `seen` lists the videos or documents of training and dev; `video_coverage` is (steps with video, steps) in them.
    `code` is a digest of the source of a user's head.
    """

    task: str
    preset: str
    settings: Mapping[str, Any]
    seed: int
    training_version: int
    text: FeatureSet
    layers: tuple[int, ...]
    visual: FeatureSet | None
    data: str
    seen: tuple[str, ...]
    video_coverage: tuple[int, int] | None
    scheme: Scheme = Scheme()
    code: str | None = None

    @property
    def digest(self) -> str:
        parts = [self.task, dict(self.settings), self.seed, self.training_version, self.layers, self.data]
        return digest_json([*parts, self.code] if self.code else parts)[:16]


@dataclass(frozen=True, kw_only=True)
class ModelRecord:
    """What a model was made from, its thresholds, and for each head its dev F1 by epoch.

    `beyond` counts, by name, the annotation of its training data that it cannot predict.
    """

    origin: Origin
    thresholds: Mapping[str, float]
    stages: tuple[Mapping[str, Any], ...]
    beyond: Mapping[str, int] = field(default_factory=dict)

    def describe_beyond(self) -> str | None:
        counts = ", ".join(f"{name} ({count})" for name, count in sorted(self.beyond.items()))
        return f"The data has annotation that {self.origin.preset} cannot predict: {counts}." if counts else None


def claim_model_folder(folder: Path, *, overwrite: bool = False) -> Output:
    """Refuse to save over anything but an unedited model, or among files that have nothing to do with one."""
    checksum = _recorded_checksum(folder)
    if _names_in(folder) and checksum is None and not overwrite:
        raise PipelineError(f"{folder} holds something other than a model. {OVERWRITE_ADVICE}")
    is_whole = (folder / WEIGHTS).is_file() and digest_file(folder / WEIGHTS) == checksum
    names = (WEIGHTS, RECORD)
    return claim_folder(folder, "a model", names, overwrite=overwrite, proven=names if is_whole else ())


def write_model(folder: Path, record: ModelRecord, weights: bytes, *, overwrite: bool = False) -> None:
    output = claim_model_folder(folder, overwrite=overwrite)
    content = {"format_version": FORMAT_VERSION, "weights_checksum": digest_bytes(weights), **asdict(record)}
    files = {WEIGHTS: weights, RECORD: (json.dumps(content, indent=1) + "\n").encode()}
    if _names_in(folder) - files.keys():
        output.write_files(files)
        return
    with atomic_folder(output.folder) as temporary:  # With nothing else to keep, both files appear in one step.
        for name, data in files.items():
            (temporary / name).write_bytes(data)
        output.remember({name: temporary / name for name in files})


def _recorded_checksum(folder: Path) -> str | None:
    try:
        return str(json.loads((folder / RECORD).read_bytes())["weights_checksum"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _names_in(folder: Path) -> set[str]:
    if not folder.is_dir():
        return set()
    return {path.name for path in folder.iterdir()} - {".DS_Store"}


def read_model(folder: Path) -> tuple[ModelRecord, bytes]:
    path = folder / RECORD
    for name in (RECORD, WEIGHTS):
        if not (folder / name).is_file():
            raise PipelineError(f"{folder} is not a model: it has no {name}. Give a folder made by `pipeline train`.")
    try:
        content = json.loads(path.read_bytes())
        if (version := content["format_version"]) > FORMAT_VERSION:
            raise PipelineError(
                f"{folder} has model format {version}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade anaphora-pipeline."
            )
        record, checksum = TypeAdapter(ModelRecord).validate_python(content), content["weights_checksum"]
    except (ValueError, KeyError, TypeError) as error:
        cause = "a value is missing or wrong" if isinstance(error, ValidationError | KeyError | TypeError) else error
        raise PipelineError(f"{path} is damaged: {cause}. Copy the model again, or retrain it.") from None
    weights = (folder / WEIGHTS).read_bytes()
    if digest_bytes(weights) != checksum:
        raise PipelineError(f"{folder / WEIGHTS} is damaged or from another model. Copy it again, or retrain it.")
    return record, weights
