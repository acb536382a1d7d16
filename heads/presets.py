"""A preset is a model with its default settings, which `--set KEY=VALUE` changes.

A built-in one is found, and its settings are checked, without loading torch.
"""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from heads.chop_and_change.settings import ChopAndChangeSettings
from heads.dialogue.settings import DialogueSettings, EndToEndSettings, TwoStageSettings
from heads.recipe.settings import RecipeSettings
from heads.settings import Settings
from heads.tasks import CLUSTERS, LINKS, TASKS, Task
from storage.errors import PipelineError, unknown
from storage.plugins import code_digest, installed_plugins, load_plugin

if TYPE_CHECKING:
    from heads.custom.head import Head
    from heads.resolver import Inputs, Resolver

ENTRY_POINTS = "anaphora_pipeline.presets"


class Preset(ABC):
    name: str
    task: Task | None
    """None if it suits any."""
    code: str | None = None
    """A digest of the source, if it is a user's."""

    @property
    @abstractmethod
    def defaults(self) -> Settings: ...

    @abstractmethod
    def build(self, settings: Mapping[str, Any], inputs: "Inputs") -> "Resolver":
        """An untrained model. Its first weights are drawn from torch's random state."""

    def settings(self, changes: Mapping[str, Any]) -> Settings:
        """The defaults with `changes`, whose values may be text as typed on a command line."""
        values = self.defaults.model_dump()
        for key, value in changes.items():
            if key not in values:
                raise self._unknown_setting(key)
            takes_list = key == "layers" or isinstance(values[key], tuple | list)
            values[key] = _as_list(value) if takes_list else value
        try:
            return self.defaults.model_validate(values)
        except ValidationError as error:
            raise self._invalid_settings(error, changes) from None

    def has_setting(self, key: str) -> bool:
        return key in type(self.defaults).model_fields

    def _unknown_setting(self, key: str) -> PipelineError:
        owners = [preset for preset in PRESETS.values() if preset.has_setting(key)]
        owners.sort(key=lambda preset: preset.task is not self.task)  # Those for the same task come first.
        if not owners:
            return unknown(f"{self.name} setting", key, type(self.defaults).model_fields)
        return PipelineError(
            f"The preset {self.name} has no setting '{key}', but {owners[0].name} has. "
            f"Choose that with --preset {owners[0].name} (in Python or a grid, `preset`), or leave the setting out."
        )

    def _invalid_settings(self, error: ValidationError, changes: Mapping[str, Any]) -> PipelineError:
        problems = error.errors()
        for key, value in changes.items():
            reasons = [problem["msg"] for problem in problems if problem["loc"][:1] == (key,)]
            if reasons:
                return PipelineError(f"The setting {key} cannot be {value!r}: {'; or '.join(dict.fromkeys(reasons))}.")
        return PipelineError(f"The settings of {self.name} do not fit together: {problems[0]['msg']}.")


class BuiltIn(Preset):
    """`address` is the `module:Class` of its `Resolver`, which is imported only to build one."""

    def __init__(self, name: str, task: Task, settings_class: type[Settings], address: str) -> None:
        self.name = name
        self.task = task
        self.address = address
        self._settings_class = settings_class

    @property
    def defaults(self) -> Settings:
        return self._settings_class()

    def build(self, settings: Mapping[str, Any], inputs: "Inputs") -> "Resolver":
        resolver_class: type[Resolver] = resolve_name(self.address)
        chosen = self._settings_class.model_validate(settings)
        return resolver_class(chosen, inputs.reduced_to(chosen.principal_components()))


_BUILT_IN = (
    BuiltIn("recipe", LINKS, RecipeSettings, "heads.recipe.resolver:Recipe"),
    BuiltIn("chop-and-change", LINKS, ChopAndChangeSettings, "heads.chop_and_change.resolver:ChopAndChange"),
    BuiltIn("dialogue", CLUSTERS, DialogueSettings, "heads.dialogue.resolver:Dialogue"),
    BuiltIn("two-stage", CLUSTERS, TwoStageSettings, "heads.dialogue.resolver:TwoStage"),
    BuiltIn("end-to-end", CLUSTERS, EndToEndSettings, "heads.dialogue.resolver:EndToEnd"),
)
PRESETS: dict[str, Preset] = {preset.name: preset for preset in _BUILT_IN}


class Custom(Preset):
    """A user's `Resolver` or `Head`. `source` is the class, or its address, which is looked for in `folders` too.

    Only the source is pickled, and a worker loads it anew.
    """

    def __init__(self, name: str, source: str | type, folders: Sequence[Path] = ()) -> None:
        self.name = name
        self._source = source
        self._folders = folders
        model_class = _load_model_class(source, folders)
        self.code = code_digest(model_class)
        self.task = TASKS[model_class.task] if model_class.task else None

    @property
    def defaults(self) -> Settings:
        try:
            return self._model_class().Settings()
        except ValidationError as error:
            key = error.errors()[0]["loc"][0]
            raise PipelineError(f"The setting {key} of {self.name} needs a default value.") from None

    def build(self, settings: Mapping[str, Any], inputs: "Inputs") -> "Resolver":
        from heads.custom.head import Head
        from heads.custom.resolver import HeadResolver

        model_class = self._model_class()
        if issubclass(model_class, Head):
            return HeadResolver(model_class, model_class.Settings.model_validate(settings), inputs)
        chosen = model_class.Settings.model_validate(settings)
        return model_class(chosen, inputs.reduced_to(chosen.principal_components()))

    def _model_class(self) -> "type[Resolver] | type[Head]":
        model_class = _load_model_class(self._source, self._folders)
        if isinstance(self._source, str) and code_digest(model_class) != self.code:
            raise PipelineError(f"The code of {self.name} is not what it was when this run began. Run again.")
        return model_class


def find_preset(preset: str | type | Preset, folder: Path | None = None) -> Preset:
    """By name, by entry point, by class, or as `FILE.py:Class` or `module:Class` in `folder` or the current one."""
    if isinstance(preset, Preset):
        return preset
    if not isinstance(preset, str):
        return _preset_of_class(preset)
    if ":" in preset or preset.lower().endswith(".py"):
        folders = [Path.cwd()] if folder is None else [folder, Path.cwd()]
        return Custom(PurePath(preset).name, preset, folders)
    found = PRESETS.get(preset) or registered(preset)
    if found is None:
        raise unknown("preset", preset, [*PRESETS, *installed_plugins(ENTRY_POINTS)])
    return found


def registered(name: str) -> Preset | None:
    """The model that an installed package offers under this name, or at this `module:Class`."""
    for offered_name, address in installed_plugins(ENTRY_POINTS).items():
        if name in (offered_name, address):
            return Custom(offered_name, address)
    return None


def _preset_of_class(model_class: type) -> Preset:
    if not isinstance(model_class, type):
        raise PipelineError(f"A preset must be a name or a class, but this is a {type(model_class).__name__}.")
    address = f"{model_class.__module__}:{model_class.__qualname__}"
    for preset in _BUILT_IN:
        if preset.address == address:
            return preset
    return Custom(address, model_class)


def _load_model_class(source: str | type, folders: Sequence[Path]) -> "type[Resolver] | type[Head]":
    """This runs the user's code, and loads torch."""
    from heads.custom.head import Head
    from heads.resolver import Resolver

    found = load_plugin(source, folders) if isinstance(source, str) else source
    if not isinstance(found, type) or not issubclass(found, Resolver | Head):
        raise PipelineError(f"The preset {source} is not a subclass of pipeline.Head or pipeline.Resolver.")
    if inspect.isabstract(found):
        missing = " and a method ".join(sorted(found.__abstractmethods__))
        raise PipelineError(f"{found.__name__} needs a method {missing}.")
    for parent in found.__bases__:
        if issubclass(parent, Resolver | Head) and parent.Settings not in getattr(found.Settings, "__mro__", ()):
            raise PipelineError(f"{found.__name__}.Settings must be a subclass of {parent.__name__}.Settings.")
    if found.task is not None and found.task not in TASKS:
        raise unknown(f"task of {found.__name__}", str(found.task), TASKS)
    return found


def _as_list(value: object) -> object:
    """`7,10`, `[7, 10]` and `7` as lists."""
    if isinstance(value, int):
        return [value]
    if isinstance(value, str) and value not in ("last", "stored"):
        return [item.strip() for item in value.strip("[]").split(",") if item.strip()]
    return value
