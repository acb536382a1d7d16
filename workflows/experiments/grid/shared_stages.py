"""Cells that differ only in what a stage does not read, such as a mention head in a grid of pair heads, share it.

A stage's file has three parts, with a line break between them: a checksum of the rest, its record, and its weights.
"""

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
    for index, stage in enumerate(group):
        with suppress(Timeout):
            records[index] = _restore_or_train(training, folder, stage, wait=False)
    for index, stage in enumerate(group):
        if index not in records:
            records[index] = _restore_or_train(training, folder, stage, wait=True)
    return [records[index] for index in range(len(group))]


def _restore_or_train(training: Training, folder: Path, stage: Stage, *, wait: bool) -> StageRecord:
    """Unless told to `wait`, raises `Timeout` while another cell trains the stage."""
    # A stage is shared only if it says what decides it. In a user's subclass, any layer may have changed.
    if stage.reads is None or training.plan.origin.code:
        return training.train([stage])[0]
    path = folder / _file_name(training, stage)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock"), blocking=wait):
        record = _restore(path, stage)
        if record is None:
            [record] = training.train([stage])
            _save(path, stage, record)
    return record


def _file_name(training: Training, stage: Stage) -> str:
    origin = training.plan.origin
    reads = stage.reads or ()
    settings = {key: value for key, value in origin.settings.items() if key in reads}
    data = origin.data if "frames" in reads else training.plan.text_data
    start = [stage.name, stage.epochs, stage.rate_factor, digest_bytes(weights_of(stage.network))]
    components = training.resolver.word_components
    if components is not None:  # Another CPU may find others, and a stage fits only those that it learnt from.
        start.append(digest_bytes(weights_of(components)))
    return digest_json([start, settings, data, origin.layers, origin.seed, origin.training_version])[:16]


def _save(path: Path, stage: Stage, record: StageRecord) -> None:
    content = json.dumps(asdict(record)).encode() + b"\n" + weights_of(stage.network)
    with atomic_file(path) as temporary:
        temporary.write_bytes(digest_bytes(content).encode() + b"\n" + content)


def _restore(path: Path, stage: Stage) -> StageRecord | None:
    """None if the file is absent or damaged."""
    if not path.exists():
        return None
    checksum, _, content = path.read_bytes().partition(b"\n")
    if checksum != digest_bytes(content).encode():
        return None
    record, _, weights = content.partition(b"\n")
    restore(stage.network, weights)
    return StageRecord(**json.loads(record))
