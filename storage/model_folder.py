"""A saved model: `model.json` says what it is, and `weights.safetensors` holds its numbers."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from storage.atomic import atomic_folder
from storage.cache.identity import FeatureSet
from storage.digests import digest_bytes, digest_file, digest_json
from storage.errors import PipelineError
from storage.invocation import Invocation
from storage.migrations import MODEL_FORMAT, migrate_model
from storage.outputs import OVERWRITE_ADVICE, Output, claim_folder

RECORD = "model.json"
WEIGHTS = "weights.safetensors"
_DAMAGE_ADVICE = "Copy the model again, or retrain it."

Control = Literal["none", "shuffled"]


@dataclass(frozen=True, kw_only=True)
class Scheme:
    """What the mentions and links of a model's training data are like."""

    labels: tuple[str, ...]
    """Of the links that point back."""
    forward_labels: tuple[str, ...]
    """Of the links that point forward."""
    nulls: bool
    """Whether a sentence can have an unspoken argument."""
    steps: bool
    """Whether a whole sentence can be an end of a link."""
    nested: bool
    """Whether a mention can lie inside another."""
    in_sentence: bool
    """Whether both ends of a link can be in one sentence."""
    unlinked: bool
    """Whether a mention is annotated even if it has no link."""
    reach: int
    """In a long document, a link can always span this many mentions and sentences."""
    pretraining_labels: tuple[str, ...] = ()
    """Those of the labels that only the pretraining data has. A head learns them, and never predicts them."""
    flow: bool = False
    """Whether the model learnt where the result of each step goes."""
    talk: bool = False
    """Whether it learnt to tell steps from talk."""

    @property
    def classes(self) -> list[tuple[str, bool]]:
        """What a head chooses among for a linked pair: (label, whether it points forward)."""
        return [(label, False) for label in self.labels] + [(label, True) for label in self.forward_labels]

    @property
    def predicted_classes(self) -> list[int]:
        """The indexes of the `classes` that a prediction may have."""
        return [index for index, (label, _) in enumerate(self.classes) if label not in self.pretraining_labels]


@dataclass(frozen=True, kw_only=True)
class Origin:
    """All that decides a model."""

    task: str
    """`links` or `clusters`."""
    preset: str
    settings: Mapping[str, Any]
    """Every setting, so that a later change of the preset's defaults does not touch the model."""
    seed: int
    training_version: int
    """It rises when the same settings would train another model."""
    text: FeatureSet
    layers: tuple[int, ...]
    """Those of `text` that it reads."""
    visual: FeatureSet | None
    visual_name: str | None = None
    """The name that `visual` had in the cache, if it had one."""
    control: Control = "none"
    """With "shuffled", it reads the vectors of `visual` after they were dealt out to other steps."""
    data: str
    """A digest of the labels and the cache items that it learnt from, and of any weights that it started from."""
    seen: tuple[str, ...]
    """The ids, videos and fingerprints of its training and dev documents, and of those that its `init` saw."""
    video_coverage: tuple[int, int] | None
    """(steps with video, steps) in its training and dev documents."""
    scheme: Scheme
    code: str | None = None
    """A digest of the source of a user's own model."""
    init: str | None = None
    """The `digest` of the model that it started from."""
    kept_digest: str | None = None
    """The `digest` by which predictions knew the model before a migration changed the fields above."""

    @property
    def digest(self) -> str:
        """16 hex digits that name the model."""
        if self.kept_digest:
            return self.kept_digest
        parts = [self.task, dict(self.settings), self.seed, self.training_version, self.layers, self.data]
        return digest_json([*parts, self.code])[:16]


@dataclass(frozen=True, kw_only=True)
class ModelRecord:
    """All that `model.json` says of a model."""

    origin: Origin
    thresholds: Mapping[str, float]
    """As they were chosen on dev."""
    stages: tuple[Mapping[str, Any], ...]
    """For each network, its dev F1 by epoch and the epoch that was kept."""
    beyond: Mapping[str, int]
    """Counts, by name, of the annotation in its training data that it cannot predict."""
    has_dropped_channel: bool = False
    """Whether dev gained nothing from the visual set, so that the model predicts from text alone."""
    invocation: Invocation | None = None
    """The `versions`, the `command` and the `grid` file that made it."""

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
    content = {"format_version": MODEL_FORMAT, "weights_checksum": digest_bytes(weights), **asdict(record)}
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
    """The record and the weights, in the present format whichever the folder has."""
    if not folder.exists():
        raise PipelineError(f"{folder} does not exist. Give a folder made by `pipeline train`.")
    for name in (RECORD, WEIGHTS):
        if not (folder / name).is_file():
            raise PipelineError(f"{folder} is not a model: it has no {name}. Give a folder made by `pipeline train`.")
    try:
        content = json.loads((folder / RECORD).read_bytes())
    except ValueError as error:
        raise PipelineError(f"{folder / RECORD} is damaged: {error}. {_DAMAGE_ADVICE}") from None
    weights = (folder / WEIGHTS).read_bytes()

    try:
        if content["format_version"] > MODEL_FORMAT:
            raise PipelineError(
                f"{folder} has model format {content['format_version']}, and this release reads up to {MODEL_FORMAT}. "
                "Upgrade anaphora-pipeline."
            )
        if content["weights_checksum"] != digest_bytes(weights):
            raise PipelineError(f"{folder / WEIGHTS} is damaged or from another model. {_DAMAGE_ADVICE}")
        content, weights = migrate_model(content, weights)
        return TypeAdapter(ModelRecord).validate_python(content), weights
    except (ValidationError, KeyError, TypeError):
        raise PipelineError(f"{folder / RECORD} is damaged: a value is missing or wrong. {_DAMAGE_ADVICE}") from None
