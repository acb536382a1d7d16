"""Open a saved model, with the head that it was trained with."""

from math import isfinite, nan
from pathlib import Path

from features.hardware import choose_device
from heads.presets import Preset, find_preset, registered
from storage.errors import PipelineError, name_some, warn
from storage.model_folder import RECORD, Origin, read_model
from workflows.bundled import MODELS
from workflows.predict.model import Model

BUNDLED_MODEL, BUNDLED_NAMES = MODELS / "recipe", ("recipe", "dialogue")


def load(model: str | Path | None = None, *, preset: str | type | Preset | None = None, device: str = "auto") -> Model:
    """Open a folder that `train` saved, or a bundled model for English: `recipe`, the default, or `dialogue`.

    A folder of such a name wins.
    A model of your own head needs that `preset` again, unless an installed package registers it.
    """
    folder = BUNDLED_MODEL if model is None else Path(model).expanduser()
    if str(model) in BUNDLED_NAMES and not folder.is_dir():
        folder = MODELS / str(model)
    record, weights = read_model(folder)
    found = _preset_of(record.origin, preset, folder)
    device = choose_device(device)
    try:
        loaded = Model.restored(record, found, weights, device)
    except (KeyError, ValueError, RuntimeError):
        if found.code != record.origin.code:
            raise PipelineError(
                f"{folder} does not fit {found.name}. Give {record.origin.preset} as it was in training, or retrain."
            ) from None
        raise PipelineError(
            f"{folder}: the settings do not fit the weights. Restore the model, or retrain it."
        ) from None
    if found.code != record.origin.code:
        warn(f"The code of {found.name} is not the same as when {folder} was trained, so it may predict otherwise.")
    if lacking := [name for name in loaded.threshold_names if not isfinite(record.thresholds.get(name, nan))]:
        raise PipelineError(
            f"{folder / RECORD} is damaged: it has no threshold for {name_some(lacking)}. "
            "Copy the model again, or retrain it."
        )
    return loaded


def _preset_of(origin: Origin, given: str | type | Preset | None, folder: Path) -> Preset:
    """The name in a model's file is only ever looked up among what is installed, so it cannot make code run."""
    if given is not None:
        found = find_preset(given)
        if found.name != origin.preset and not (found.code and origin.code):
            raise PipelineError(f"{folder} was trained with the preset {origin.preset}, not {found.name}.")
        return found
    if origin.code is None and ":" not in origin.preset:
        return find_preset(origin.preset)
    if installed := registered(origin.preset):
        return installed
    raise PipelineError(
        f"{folder} was trained with the head {origin.preset}, and a model never makes code run. If you trust that "
        f"code, give it again with --preset {origin.preset if ':' in origin.preset else 'FILE.py:Class'} "
        "(in Python, `preset=`), or install the package that registers it."
    )
