"""Find a saved model's folder by the name that a user gives, and its preset, without loading torch."""

from pathlib import Path

from heads.presets import Preset, find_preset, registered
from storage.errors import PipelineError
from storage.model_folder import Origin
from workflows.bundled import MODELS

BUNDLED_NAMES = ("recipe", "dialogue")


def model_folder(model: str | Path | None) -> Path:
    if model is None:
        return MODELS / "recipe"
    folder = Path(model).expanduser()
    if str(model) in BUNDLED_NAMES and not folder.is_dir():
        return MODELS / str(model)
    return folder


def preset_of(origin: Origin, given: str | type | Preset | None, folder: Path) -> Preset:
    """The name in a model's file is only ever looked up among what is installed, so it cannot make code run."""
    if given is not None:
        found = find_preset(given)
        are_both_own = bool(found.code and origin.code)  # A user's head may have been renamed or moved.
        if found.name != origin.preset and not are_both_own:
            raise PipelineError(f"{folder} was trained with the preset {origin.preset}, not {found.name}.")
        return found
    if origin.code is None and ":" not in origin.preset:
        return find_preset(origin.preset)
    installed = registered(origin.preset)
    if installed:
        return installed
    example = origin.preset if ":" in origin.preset else "FILE.py:Class"
    raise PipelineError(
        f"{folder} was trained with the head {origin.preset}, and a model never makes code run. If you trust that "
        f"code, give it again with --preset {example} (in Python, `preset=`), or install the package that registers it."
    )
