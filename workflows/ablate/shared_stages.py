"""Cells that differ only in what a stage does not read, such as a mention head in a grid of pair heads, share it."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from filelock import FileLock, Timeout

from heads.trainer import Stage, StageRecord
from heads.weights import restore, weights_of
from storage.atomic import atomic_file
from storage.digests import digest_bytes, digest_json
from workflows.train.training import Training


def train_once(training: Training, folder: Path, group: Sequence[Stage]) -> list[StageRecord]:
    """Takes from `folder` the stages that another cell has trained, and waits for it only when nothing else is left."""
    records: dict[int, StageRecord] = {}
    for blocking in (False, True):
        for index, stage in enumerate(group):
            if index in records:
                continue
            if stage.reads is None:
                [records[index]] = training.train([stage])
                continue
            path = folder / _key(training, stage)
            folder.mkdir(parents=True, exist_ok=True)
            with suppress(Timeout), FileLock(path.with_suffix(".lock"), blocking=blocking):
                records[index] = _restore(path, stage) or _train_and_keep(path, stage, training)
    return [records[index] for index in range(len(group))]


def _key(training: Training, stage: Stage) -> str:
    origin, reads = training.plan.origin, stage.reads or ()
    settings = {key: value for key, value in origin.settings.items() if key in reads}
    data = origin.data if "frames" in reads else training.plan.text_data
    start = [stage.name, stage.epochs, stage.rate_factor, digest_bytes(weights_of(stage.network))]
    return digest_json([start, settings, data, origin.layers, origin.seed, origin.training_version])[:16]


def _train_and_keep(path: Path, stage: Stage, training: Training) -> StageRecord:
    [record] = training.train([stage])
    content = json.dumps(asdict(record)).encode() + b"\n" + weights_of(stage.network)
    with atomic_file(path) as temporary:
        temporary.write_bytes(digest_bytes(content).encode() + b"\n" + content)
    return record


def _restore(path: Path, stage: Stage) -> StageRecord | None:
    """None if the file is absent or damaged."""
    checksum, _, content = path.read_bytes().partition(b"\n") if path.exists() else (b"", b"", b"")
    if checksum != digest_bytes(content).encode():
        return None
    record, _, weights = content.partition(b"\n")
    restore(stage.network, weights)
    return StageRecord(**json.loads(record))
