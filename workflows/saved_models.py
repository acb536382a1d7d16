"""Find a saved model's folder by the name that a user gives, and its preset, without loading torch."""

import difflib
import os
from pathlib import Path

from features import hub
from heads.presets import Preset, find_preset, registered
from storage.errors import PipelineError
from storage.model_folder import RECORD, WEIGHTS, Origin
from workflows.bundled import MODELS

BUNDLED_NAMES = ("recipe", "spoken-recipe", "dialogue")
_MISTYPED = 0.85
"""How alike two paths are, from 0 to 1, if one is taken for a slip in the other."""


def model_folder(model: str | Path | None) -> Path:
    """A local folder wins over a bundled model or one on the hub. Only a string can be `ORG/NAME[@REVISION]`."""
    if model is None:
        return MODELS / "recipe"
    folder = Path(model).expanduser()
    if str(model) in BUNDLED_NAMES and not folder.is_dir():
        return MODELS / str(model)
    if isinstance(model, str) and _is_hub_name(model) and not os.path.lexists(folder):
        _refuse_mistyped_folder(model)
        name, _, revision = model.partition("@")
        return hub.download(name, revision or None, (RECORD, WEIGHTS), wanted="a model saved by `pipeline train`")
    return folder


def _is_hub_name(model: str) -> bool:
    return hub.is_name(model) and "/" in model.partition("@")[0]


def _refuse_mistyped_folder(model: str) -> None:
    """A slip in `runs/best` must not fetch a stranger's model that happens to have the name."""
    if "@" in model:
        return
    neighbours = [str(record.parent) for record in Path(model).parent.glob(f"*/{RECORD}")]
    nearest = difflib.get_close_matches(model, neighbours, n=1, cutoff=_MISTYPED)
    if nearest:
        raise PipelineError(f"{model} does not exist. Did you mean {nearest[0]}? For the hub's, write {model}@main.")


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
