"""A preset is a model with its settings, which `--set KEY=VALUE` changes. Nothing here loads torch."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from heads.settings import CoreferenceSettings, InventorySettings, RecipeSettings, Settings
from heads.tasks import CLUSTERS, LINKS, Task
from storage.errors import PipelineError, unknown

if TYPE_CHECKING:
    from heads.resolver import Inputs, Resolver


@dataclass(frozen=True)
class Preset:
    """`resolver` is the `module:Class` that implements it, and `task` is None if it suits any."""

    name: str
    resolver: str
    task: Task | None
    defaults: Settings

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

    def build(self, settings: Mapping[str, Any], inputs: "Inputs") -> "Resolver":
        """A key that a saved model lacks gets the default of its class, under which that model predicts as it did."""
        resolver: Resolver = resolve_name(self.resolver)(self.defaults.model_validate(settings), inputs)
        return resolver


def _as_list(value: object) -> object:
    if isinstance(value, int):
        return [value]
    if isinstance(value, str) and value not in ("last", "stored"):
        return [item.strip() for item in value.strip("[]").split(",") if item.strip()]
    return value


_COREFERENCE: dict[str, Any] = {"max_width": 25, "word_dropout": 0.3, "dropout": 0.2, "patience": 4}
# The two-stage model and its baseline get the same widths and the same limit on epochs for finding mentions.
_PAPER: dict[str, Any] = {**_COREFERENCE, "word_width": 128, "mention_epochs": 25}

_RECIPE = InventorySettings(
    layers="stored",
    word_width=96,
    context_layers=1,
    mention_parts=("start", "end", "mean", "width"),
    hidden=96,
    word_dropout=0.5,
    epochs=16,
    patience=8,
    learning_rate=3e-3,
    weight_decay=0.2,
)
_TWO_STAGE = CoreferenceSettings(**_PAPER, epochs=15, mention_parts=("start", "end"))
_END_TO_END = CoreferenceSettings(
    **_PAPER,
    joint=True,
    epochs=25,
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

_RANKER = "heads.coreference.resolver:CoreferenceResolver"
PRESETS = {
    preset.name: preset
    for preset in (
        Preset("chop-and-change", "heads.chop_and_change.resolver:ChopAndChangeResolver", LINKS, RecipeSettings()),
        Preset("recipe", "heads.inventory.resolver:InventoryResolver", LINKS, _RECIPE),
        Preset("two-stage", _RANKER, CLUSTERS, _TWO_STAGE),
        Preset("end-to-end", _RANKER, CLUSTERS, _END_TO_END),
        Preset("dialogue", _RANKER, CLUSTERS, _DIALOGUE),
    )
}


def default_preset(task: Task, keys: Iterable[str]) -> Preset:
    """The task's best, unless a key such as `spans` shows that another of its presets is meant."""
    best = PRESETS[task.default_preset]
    foreign = set(keys) - type(best.defaults).model_fields.keys()
    others = (each for each in PRESETS.values() if each.task is task)
    return next((each for each in others if foreign & type(each.defaults).model_fields.keys()), best)


def find_preset(name: str) -> Preset:
    if name not in PRESETS:
        raise unknown("preset", name, PRESETS)
    return PRESETS[name]
