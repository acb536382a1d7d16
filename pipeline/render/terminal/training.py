"""What `train` says about the model that it made."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.render.terminal import messages

if TYPE_CHECKING:
    from storage.model_folder import ModelRecord


def summary(record: "ModelRecord", folder: Path) -> dict[str, Any]:
    return {
        "model": str(folder),
        "preset": record.origin.preset,
        "labels": labels_of(record),
        "beyond": dict(record.beyond),
        "digest": record.origin.digest,
        "video_coverage": record.origin.video_coverage,
        "thresholds": dict(record.thresholds),
        "stages": list(record.stages),
    }


def labels_of(record: "ModelRecord") -> list[str]:
    return sorted({label for label, _ in record.origin.scheme.classes})


def show_model(record: "ModelRecord", folder: Path) -> None:
    rows = [
        (
            stage["name"],
            f"{100 * (stage.get('start_f1'), *stage['dev_f1'])[stage['best_epoch']]:.1f}",
            f"{stage['best_epoch']} of {len(stage['dev_f1'])}",
            f"{stage['epoch_s']:.1f}",
        )
        for stage in record.stages
    ]
    messages.result_table(("", "dev F1", "best epoch", "s/epoch"), rows)
    leaked = max((stage.get("leaked_dev", 0) for stage in record.stages), default=0)
    if leaked:
        messages.result(f"Not held out: the encoder learnt the labels of {leaked} dev documents in fine-tuning.")
    if labels := labels_of(record):
        messages.result(f"Relation labels: {', '.join(labels)}.")
    coverage = record.origin.video_coverage
    video = f"video for {coverage[0]} of {coverage[1]} steps" if coverage else "text only"
    messages.result(f"Saved the {record.origin.preset} model ({video}) to {folder}.")
