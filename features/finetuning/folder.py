"""The output folder of a fine-tuning run: claimed by a record, resumed from a state, finished in place."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from features.model_files import CONFIG, FINETUNING, SMALL_FILES, WEIGHT_FILES, WEIGHTS, WEIGHTS_INDEX
from features.tuning_record import TuningRecord, read_record, write_record
from storage import atomic
from storage.errors import PipelineError, require_posix
from storage.outputs import OVERWRITE_ADVICE, refuse_input

STATE = "resume.safetensors"

_LOCK = "finetuning.lock"
_STAGING = "finished-model"
_REPLACEMENT = ".replacement"


def finished_run(folder: Path, plan: TuningRecord) -> TuningRecord | None:
    """The record of this very run if it is done. A folder that holds any other work is refused.

    That includes our own encoder of other settings, since the models that were trained on its vectors need it.
    """
    atomic.refuse_url(folder)
    if folder.exists() and not folder.is_dir():
        raise PipelineError(f"{folder} is a file. Choose a new or empty folder for the model.")
    found = read_record(folder)
    if found is None:
        if folder.exists() and set(folder.iterdir()) - {folder / _LOCK, *_leftovers(folder)}:
            raise PipelineError(f"{folder} holds files that fine-tuning did not write. {OVERWRITE_ADVICE}")
        return None
    holds_work = found.is_finished or (folder / STATE).exists()
    if holds_work and found.inputs != plan.inputs:
        what = "a model fine-tuned" if found.is_finished else "an unfinished run"
        raise PipelineError(f"{folder} holds {what} with {_differences(found, plan)}. {OVERWRITE_ADVICE}")
    has_weights = (folder / WEIGHTS).exists() or (folder / WEIGHTS_INDEX).exists()
    if found.is_finished and has_weights and (folder / CONFIG).exists():
        return found
    return None


def _differences(found: TuningRecord, plan: TuningRecord) -> str:
    changed = [f"{key} {value}" for key, value in found.settings.items() if plan.settings.get(key) != value]
    if found.objective != plan.objective:
        changed.append(f"objective {found.objective}")
    return ", ".join(changed) or "other data or another base model"


@contextmanager
def place_to_train(folder: Path, plan: TuningRecord, *, precision: str, overwrite: bool) -> Iterator[Path]:
    """Yield `folder`, or a place inside it if `overwrite` is to replace what it holds.

    The earlier encoder then stays until the new one is finished. Files that are no part of an encoder stay for good.
    """
    if not (overwrite and folder.is_dir() and _is_taken(folder, plan, precision)):
        yield folder
        return
    refuse_input(folder, [Path(plan.model)])
    replacement = folder / _REPLACEMENT
    if _is_taken(replacement, plan, precision):
        with _locked(replacement):
            shutil.rmtree(replacement)
    yield replacement
    with _locked(folder):
        for pattern in (*SMALL_FILES, *WEIGHT_FILES, STATE):
            for file in folder.glob(pattern):
                file.unlink()
        _move_model(replacement, folder)
        replacement.rmdir()


def _is_taken(folder: Path, plan: TuningRecord, precision: str) -> bool:
    """Whether the folder holds other work than this run."""
    try:
        record = finished_run(folder, plan)
    except PipelineError:
        return True
    return record is not None and precision not in ("auto", record.precision)


@contextmanager
def claim(folder: Path, plan: TuningRecord) -> Iterator[None]:
    """Hold the folder for one run. A run that fails before it has saved anything leaves no trace."""
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with _locked(folder):
            if finished_run(folder, plan):
                raise PipelineError(f"Another run has just finished in {folder}. Run again to see its result.")
            _remove_leftovers(folder)
            write_record(folder, plan)
            try:
                yield
            finally:
                if {path.name for path in folder.iterdir()} == {FINETUNING, _LOCK}:
                    (folder / FINETUNING).unlink()
    finally:
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


@contextmanager
def publish(folder: Path, record: TuningRecord) -> Iterator[Path]:
    """Yield a place to save the model. Afterwards, move it into the folder and mark the run as finished."""
    staging = atomic.temporary_name(folder / _STAGING)
    staging.mkdir()
    try:
        yield staging
        for file in staging.iterdir():
            shutil.copymode(folder / FINETUNING, file)  # safetensors ignores the umask
        _move_model(staging, folder)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    write_record(folder, record)
    (folder / STATE).unlink(missing_ok=True)


def _move_model(source: Path, folder: Path) -> None:
    """The config moves last, since that makes the folder a model."""
    files = sorted(source.iterdir(), key=lambda file: file.name == CONFIG)
    atomic.move_in({folder / file.name: file for file in files})


def _leftovers(folder: Path) -> list[Path]:
    """The temporary files of a run that was killed."""
    return [path for name in (FINETUNING, STATE, _STAGING) for path in folder.glob(f"{name}.*.tmp")]


def _remove_leftovers(folder: Path) -> None:
    for leftover in _leftovers(folder):
        if leftover.is_dir():
            shutil.rmtree(leftover)
        else:
            leftover.unlink()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    require_posix()
    try:
        held = FileLock(folder / _LOCK, blocking=False).acquire()
    except Timeout:
        raise PipelineError(f"Another run is writing {folder}. Wait for it, or choose another folder.") from None
    with held:
        try:
            yield
        finally:
            (folder / _LOCK).unlink(missing_ok=True)
