"""What a grid file may say. Paths start from the file's folder."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_validator

from storage.cache.identity import Modality
from storage.model_folder import Control
from workflows.experiments.grid.settings_file import Paths, Table, Text
from workflows.train.plan import MissingVideo

MODEL_KEYS: dict[Modality, str] = {"text": "text_model", "visual": "vision_model"}
"""The keys by which a row chooses its vectors by their encoder."""

FEATURES_KEYS: dict[Modality, str] = {"text": "text_features", "visual": "visual_features"}
"""The keys by which it chooses them by their feature set."""

Seed = Annotated[int, Field(ge=0, lt=2**32)]


def _by_name(test: object) -> object:
    """Unlike the training corpora, which are joined, each test corpus is scored by itself, under a name."""
    if isinstance(test, str):
        return {test: test}
    if isinstance(test, list):
        return {str(path): path for path in test}
    return test


NamedCorpora = Annotated[dict[Text, Annotated[Paths, Field(min_length=1)]], BeforeValidator(_by_name)]


class Options(Table):
    """What an axis may vary, besides the settings of the preset."""

    preset: Text | None = None
    """The model to train, as in `pipeline train --preset`. By default, the one for the corpus's annotation."""
    init: Text | None = None
    """A saved or bundled model to start from, as in `pipeline train --init`, or "none"."""
    text_model: Text | None = None
    """A text encoder whose vectors the cache holds, in place of `text_features`. `a+b` reads two side by side."""
    vision_model: Text | None = None
    """A vision encoder whose vectors the cache holds, or "none", in place of `visual_features`."""
    text_features: Text | None = None
    """The name of a text feature set, or `a+b` for two. By default, the only one."""
    visual_features: Text | None = None
    """The name of a visual feature set, or "none". By default, the only one, if there is any."""
    control: Control = "none"
    """With "shuffled", a row's visual vectors are dealt out to other steps, which shows what chance alone gives. At the
    top of the file, it adds such a row after each that reads a visual set."""
    train_fraction: Annotated[float, Field(gt=0, le=1)] = 1.0
    """Learn from only this share of `train`, with the same dev data. As an axis, it is drawn as a curve."""
    missing_video: MissingVideo = "refuse"
    """For training steps without video: stop, use their text alone, or leave their documents out."""
    gold_mentions: bool | None = None
    """Whether predictions are given the gold mentions. By default, only a model that was trained on them is."""
    test_fraction: Annotated[float, Field(gt=0, le=0.5)] | None = None
    """Score only this share of `test`, which may then name the training corpus."""
    test_fold: Annotated[int, Field(ge=0)] = 0
    """Which share is scored. Fold 0 is `test_fraction`, and the rest is cut evenly into folds of about that size."""
    folds: Annotated[int, Field(ge=2)] | None = None
    """Cross-validate over `train`, in this many folds."""


class Choices(Options):
    """All that a row decides. The top of the file gives the defaults of every row."""

    train: Paths = Field(default_factory=list)
    """The corpus to learn from, or a list of them."""
    dev: Paths = Field(default_factory=list)
    """The corpora on which epochs and thresholds are chosen. By default, a share of `train` is held out."""
    pretrain: Paths = Field(default_factory=list)
    """Corpora that are learnt with `train`, but not in a last phase."""
    exclude: Paths = Field(default_factory=list)
    """Corpora whose documents, with their translations and copies, are left out of `train`, `dev` and `pretrain`."""
    test: NamedCorpora = Field(default_factory=dict)
    """A corpus to score, a list of them, or a table that names them. They are never learnt from. By default, dev."""
    optional_test: dict[Text, Text] = Field(default_factory=dict)
    """A table of further test corpora, each of which is scored whole if it is there."""
    settings: dict[str, Any] = Field(default_factory=dict)
    """Changes to the preset, as with `pipeline train --set`."""

    @property
    def test_corpora(self) -> list[str]:
        required = [path for paths in self.test.values() for path in paths]
        return [*required, *self.optional_test.values()]

    @property
    def whole_test_corpora(self) -> list[str]:
        """Those that are not split by `folds` or `test_fraction`."""
        return list(self.optional_test.values()) if self.folds or self.test_fraction else self.test_corpora

    @property
    def corpora(self) -> list[str]:
        """Every path but those of `exclude`, whose features nothing reads."""
        return [*self.train, *self.dev, *self.pretrain, *self.test_corpora]


class NamedRow(Choices):
    """An entry of `[[rows]]`. Its keys replace those at the top of the file, but its `settings` are added to them."""

    name: Text
    """What the tables call it."""


class Grid(Choices):
    """The file of `pipeline ablate`."""

    cache: Text | None = None
    """The feature cache, a folder or a URL."""
    out: Text | None = None
    """The folder for models and results. By default, `runs/` and the file's name."""
    seeds: list[Seed] = Field(default=[0], min_length=1)
    """Every row is trained with each."""
    axes: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)
    """Lists of values for settings, or for the keys from `preset` to `folds`. Their product makes the rows."""
    rows: list[NamedRow] = Field(default_factory=list)
    """Named rows, each with keys of its own. Each is crossed with the axes."""
    baseline: Any = None
    """What differences are taken from: a row's name, or a table of values of axes. By default, the first row."""

    @field_validator("seeds")
    @classmethod
    def _each_seed_once(cls, seeds: list[int]) -> list[int]:
        if len(set(seeds)) < len(seeds):
            raise ValueError("a seed is listed twice, which would understate the spread. List each once.")
        return seeds
