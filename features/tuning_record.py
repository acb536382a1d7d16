"""`finetuning.json`, which stays beside a fine-tuned encoder's weights: how it was made, and what it has seen."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from features.model_files import FINETUNING
from storage import atomic
from storage.errors import PipelineError

_FORMAT_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class TuningRecord:
    """`inputs` is a digest of the base model, the data and the settings.

    `data` says what was trained on and held out. `before` and `after` are held-out scores, empty until the end.
    """

    objective: str
    model: str
    revision: str | None
    settings: Mapping[str, Any]
    inputs: str
    before: Mapping[str, float] = field(default_factory=dict)
    after: Mapping[str, float] = field(default_factory=dict)
    steps: int = 0
    precision: str | None = None
    data: Mapping[str, Any]
    invocation: Mapping[str, Any] | None = field(default=None, compare=False)

    @property
    def is_finished(self) -> bool:
        return bool(self.after)


def read_record(folder: Path) -> TuningRecord | None:
    """None for a folder that has no record. A damaged one is an error, since it could hide a leak."""
    path = folder / FINETUNING
    if not path.is_file():
        return None
    try:
        fields = json.loads(path.read_bytes())
        version = fields.pop("version")
        if version > _FORMAT_VERSION:
            raise PipelineError(f"{path} has format version {version}. Upgrade anaphora-pipeline to read it.")
        return TuningRecord(**{**fields, "data": dict(fields["data"])})
    except (ValueError, LookupError, TypeError, AttributeError):
        raise PipelineError(
            f"{path} is not a fine-tuning record, so it is unknown which documents this encoder has seen. "
            "Copy the file again, or delete it."
        ) from None


def write_record(folder: Path, record: TuningRecord) -> None:
    fields = {"version": _FORMAT_VERSION, **asdict(record)}
    atomic.write_text(folder / FINETUNING, json.dumps(fields, indent=1) + "\n")


def seen_ids(folder: Path) -> tuple[str, ...]:
    """The videos and documents that a text encoder was fine-tuned or scored on, also in earlier rounds."""
    record = read_record(folder)
    if record is None:
        return ()
    seen = {*_documents(record, "trained"), *_documents(record, "held_out"), *record.data.get("earlier_ids", ())}
    return tuple(sorted(map(str, seen)))


def labelled_ids(folder: Path) -> tuple[str, ...]:
    """Those of `seen_ids` whose labels the encoder was trained on."""
    record = read_record(folder)
    if record is None:
        return ()
    labelled = set(record.data.get("earlier_labelled_ids", ()))
    if record.objective == "task":
        labelled.update(_documents(record, "trained"))
    return tuple(sorted(map(str, labelled)))


def _documents(record: TuningRecord, part: str) -> list[str]:
    """The keys also recognise a copy under another id (`storage.sameness`). Some records have only the ids."""
    return list(record.data.get(f"{part}_keys") or record.data.get(f"{part}_ids", ()))
