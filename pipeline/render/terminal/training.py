"""What `train` says about the model that it made."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.render.terminal import messages

if TYPE_CHECKING:
    from storage.model_folder import ModelRecord


def summary(record: "ModelRecord", folder: Path) -> dict[str, Any]:
    """The result of `--json`."""
    return {
        "model": str(folder),
        "preset": record.origin.preset,
        "labels": labels_of(record),
        "beyond": dict(record.beyond),
        "digest": record.origin.digest,
        "video_coverage": record.origin.video_coverage,
        "has_dropped_channel": record.has_dropped_channel,
        "thresholds": dict(record.thresholds),
        "stages": list(record.stages),
    }


def labels_of(record: "ModelRecord") -> list[str]:
    scheme = record.origin.scheme
    return sorted({label for label, _ in scheme.classes} - set(scheme.pretraining_labels))


def show_model(record: "ModelRecord", folder: Path) -> None:
    rows = [_stage_row(stage) for stage in record.stages]
    messages.result_table(("", "dev F1", "best epoch", "s/epoch"), rows)
    leaked = max((stage.get("leaked_dev", 0) for stage in record.stages), default=0)
    if leaked:
        seen_by = "the model that it started from, or the encoder," if record.origin.init else "the encoder"
        messages.result(f"Not held out: {seen_by} saw {leaked} dev documents in training.")
    labels = labels_of(record)
    if labels:
        messages.result(f"Relation labels: {', '.join(labels)}.")
    coverage = record.origin.video_coverage
    channel = record.origin.visual_name or "video"
    video = f"{channel} for {coverage[0]} of {coverage[1]} steps" if coverage else "text only"
    if record.has_dropped_channel:
        messages.result(f"The dev data shows no clear gain from {channel}, so the model predicts from text alone.")
    messages.result(f"Saved the {record.origin.preset} model ({video}) to {folder}.")


def _stage_row(stage: Mapping[str, Any]) -> tuple[str, ...]:
    best_epoch = stage["best_epoch"]
    # Epoch 0 is the weights that the stage began with, which it keeps if no epoch does better.
    dev_f1 = stage["start_f1"] if best_epoch == 0 else stage["dev_f1"][best_epoch - 1]
    return stage["name"], f"{100 * dev_f1:.1f}", f"{best_epoch} of {len(stage['dev_f1'])}", f"{stage['epoch_s']:.1f}"
