"""A preset is a model with its settings, which `--set KEY=VALUE` changes. Nothing here loads torch."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import entry_points
from pathlib import Path, PurePath
from pkgutil import iter_modules, resolve_name
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from heads.custom.loading import load_head
from heads.settings import ChopAndChangeSettings, CoreferenceSettings, RecipeSettings, Settings
from heads.tasks import CLUSTERS, LINKS, Task
from storage.errors import PipelineError, unknown
from storage.plugins import code_digest

if TYPE_CHECKING:
    from heads.custom.head import Head
    from heads.resolver import Inputs, Resolver

ENTRY_POINTS = "anaphora_pipeline.presets"


class Preset(ABC):
    """`task` is None if it suits any. `code` is a digest of a user's source."""

    name: str
    task: Task | None = None
    code: str | None = None

    @property
    @abstractmethod
    def defaults(self) -> Settings: ...

    @abstractmethod
    def build(self, settings: Mapping[str, Any], inputs: "Inputs") -> "Resolver":
        """A key that a saved model lacks gets the default of its class, under which that model predicts as it did."""

    def settings(self, changes: Mapping[str, Any]) -> Settings:
        """The defaults with `changes`, whose values may be text as typed on a command line."""
        values = self.defaults.model_dump()
        for key, value in changes.items():
            if key not in values:
                raise unknown(f"{self.name} setting", key, values)
            values[key] = _as_list(value) if key == "layers" or isinstance(values[key], tuple | list) else value
        try:
            return self.defaults.model_validate(values)
        except ValidationError as error:
            problems = error.errors()
            key = str(next(iter(problems[0]["loc"]), ""))
            if key not in changes:
                raise PipelineError(f"The settings of {self.name} do not fit together: {problems[0]['msg']}.") from None
            reasons = "; or ".join(dict.fromkeys(each["msg"] for each in problems if each["loc"][:1] == (key,)))
            raise PipelineError(f"The setting {key} cannot be {changes[key]!r}: {reasons}.") from None


class BuiltIn(Preset):
    """`resolver` is the `module:Class` that implements it."""

    def __init__(self, name: str, resolver: str, task: Task, defaults: Settings) -> None:
        self.name, self._resolver, self.task, self._defaults = name, resolver, task, defaults

    @property
    def defaults(self) -> Settings:
        return self._defaults

    def build(self, settings: Mapping[str, Any], inputs: "Inputs") -> "Resolver":
        resolver: Resolver = resolve_name(self._resolver)(self.defaults.model_validate(settings), inputs)
        return resolver


class Custom(Preset):
    """A user's `Head`. Only its address is pickled, and a worker loads it anew."""

    def __init__(self, name: str, source: str | type, folders: Sequence[Path] = ()) -> None:
        self.name, self._source, self._folders = name, source, folders
        self.code = code_digest(load_head(source, folders))

    @property
    def defaults(self) -> Settings:
        try:
            return self._head().Settings()
        except ValidationError as error:
            key = error.errors()[0]["loc"][0]
            raise PipelineError(f"The setting {key} of {self.name} needs a default value.") from None

    def build(self, settings: Mapping[str, Any], inputs: "Inputs") -> "Resolver":
        from heads.custom.resolver import CustomResolver

        head = self._head()
        return CustomResolver(head, head.Settings.model_validate(settings), inputs)

    def _head(self) -> "type[Head]":
        head = load_head(self._source, self._folders)
        if isinstance(self._source, str) and code_digest(head) != self.code:
            raise PipelineError(f"The code of {self.name} is not what it was when this run began. Run again.")
        return head


def _as_list(value: object) -> object:
    if isinstance(value, int):
        return [value]
    if isinstance(value, str) and value not in ("last", "stored"):
        return [item.strip() for item in value.strip("[]").split(",") if item.strip()]
    return value


_COREFERENCE: dict[str, Any] = {"max_width": 25, "word_dropout": 0.3, "dropout": 0.2, "patience": 4}
# The two-stage model and its baseline read words alike. Several layers and a convolution over them stand in for
# fine-tuning the encoder, which a cache rules out.
_PAPER: dict[str, Any] = {
    **_COREFERENCE,
    "layers": "stored",
    "word_width": 192,
    "context_layers": 1,
    "hidden": 256,
    "learning_rate": 1e-3,
    "mention_epochs": 15,
}

_CHOP = ChopAndChangeSettings(max_width=0, epochs=14)
_RECIPE = RecipeSettings(
    layers="stored",
    max_width=0,
    word_width=96,
    context_layers=1,
    mention_parts=("start", "end", "mean", "width"),
    hidden=96,
    skip_connection=True,
    link_features=("strings", "inventory", "set"),
    relation_weight=0.5,
    beam=0.01,
    word_dropout=0.5,
    ensemble=4,
    epochs=16,
    patience=8,
    learning_rate=3e-3,
    weight_decay=0.2,
)
_TWO_STAGE = CoreferenceSettings(**_PAPER, epochs=15, mention_parts=("start", "end"))
_END_TO_END = CoreferenceSettings(
    **_PAPER,
    joint=True,
    epochs=15,
    mention_parts=("start", "end", "attention", "width"),
    span_parts=("start", "end", "attention", "width"),
    product=True,
    pair_features=("distance", "speaker"),
)
_DIALOGUE = CoreferenceSettings(
    **_COREFERENCE,
    layers="stored",
    word_width=192,
    context_layers=1,
    ensemble=3,
    epochs=7,
    learning_rate=1e-3,
    mention_parts=("start", "end", "mean", "width"),
    span_parts=("start", "end", "attention", "width", "form"),
    span_width=128,
    product=True,
    pair_features=("distance", "speaker", "pronouns", "strings", "nesting", "similarity"),
    rank_non_referring=True,
    decoding="cluster",
    adaptation_epochs=4,
)

_RANKER = "heads.dialogue.resolver:Dialogue"
PRESETS: dict[str, Preset] = {
    preset.name: preset
    for preset in (
        BuiltIn("chop-and-change", "heads.chop_and_change.resolver:ChopAndChange", LINKS, _CHOP),
        BuiltIn("recipe", "heads.recipe.resolver:Recipe", LINKS, _RECIPE),
        BuiltIn("two-stage", _RANKER, CLUSTERS, _TWO_STAGE),
        BuiltIn("end-to-end", _RANKER, CLUSTERS, _END_TO_END),
        BuiltIn("dialogue", _RANKER, CLUSTERS, _DIALOGUE),
    )
}


def default_preset(task: Task, keys: Iterable[str]) -> Preset:
    """The task's best, unless a key such as `spans` shows that another of its presets is meant."""
    best = PRESETS[task.default_preset]
    foreign = set(keys) - type(best.defaults).model_fields.keys()
    others = (each for each in PRESETS.values() if each.task is task)
    return next((each for each in others if foreign & type(each.defaults).model_fields.keys()), best)


def find_preset(preset: "str | type | Preset", folder: Path | None = None) -> Preset:
    """By name, by entry point, or as `FILE.py:Class` or `module:Class`, which lies in `folder` or the current one."""
    if isinstance(preset, Preset):
        return preset
    if not isinstance(preset, str):
        return Custom(f"{preset.__module__}:{getattr(preset, '__qualname__', preset)}", preset)
    if ":" in preset:
        return Custom(PurePath(preset).name, preset, [*([folder] if folder else []), Path.cwd()])
    if preset.lower().endswith(".py"):
        raise PipelineError(f"Say which class of {preset} is the head, as {preset}:Class.")
    if found := PRESETS.get(preset) or _added().get(preset) or registered(preset):
        return found
    raise unknown("preset", preset, [*PRESETS, *_added(), *entry_points(group=ENTRY_POINTS).names])


def _added() -> dict[str, Preset]:
    """Each module of this package whose name ends in `_preset` exports a `PRESET`."""
    names = (module.name for module in iter_modules([str(Path(__file__).parent)]) if module.name.endswith("_preset"))
    return {preset.name: preset for preset in (resolve_name(f"heads.{name}:PRESET") for name in names)}


def registered(name: str) -> Preset | None:
    """The head that an installed package offers under this name, or at this `module:Class`."""
    offered = (each for each in entry_points(group=ENTRY_POINTS) if name in (each.name, each.value))
    return next((Custom(each.name, f"{each.module}:{each.attr}") for each in offered), None)
