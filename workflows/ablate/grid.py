"""What a grid file may say. docs/ablations.md explains each key."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_validator

from storage.cache.identity import Modality
from workflows.ablate.settings_file import Paths, Table, Text
from workflows.train.plan import MissingVideo

Seed = Annotated[int, Field(ge=0, lt=2**32)]
MODEL_KEYS: dict[Modality, tuple[str, str]] = {
    "text": ("text_model", "text_features"),
    "visual": ("vision_model", "visual_features"),
}
"""A row chooses its vectors by their encoder, or by their set."""


def _by_name(test: object) -> object:
    """Unlike the training corpora, which are joined, each test corpus is scored by itself, under a name."""
    if isinstance(test, str):
        return {test: test}
    return {str(path): path for path in test} if isinstance(test, list) else test


class Options(Table):
    """What an axis may vary, besides the settings of the preset."""

    preset: Text | None = None
    text_model: Text | None = None
    vision_model: Text | None = None
    text_features: Text | None = None
    visual_features: Text | None = None
    missing_video: MissingVideo = "refuse"
    gold_mentions: bool | None = None
    test_fraction: Annotated[float, Field(gt=0, le=0.5)] | None = None
    test_fold: Annotated[int, Field(ge=0)] = 0
    folds: Annotated[int, Field(ge=2)] | None = None


class Choices(Options):
    """All that a row decides. The top of the file gives the defaults of every row."""

    train: Paths = Field(default_factory=list)
    dev: Paths = Field(default_factory=list)
    pretrain: Paths = Field(default_factory=list)
    exclude: Paths = Field(default_factory=list)
    test: Annotated[dict[Text, Annotated[Paths, Field(min_length=1)]], BeforeValidator(_by_name)] = Field(
        default_factory=dict
    )
    optional_test: dict[Text, Text] = Field(default_factory=dict)
    settings: dict[str, Any] = Field(default_factory=dict)

    @property
    def corpora(self) -> list[str]:
        """Every path but those of `exclude`, whose features nothing reads."""
        tests = (path for paths in self.test.values() for path in paths)
        return [*self.train, *self.dev, *self.pretrain, *tests, *self.optional_test.values()]


class NamedRow(Choices):
    name: Text


class Grid(Choices):
    cache: Text | None = None
    out: Text | None = None
    seeds: list[Seed] = Field(default=[0], min_length=1)
    axes: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)
    rows: list[NamedRow] = Field(default_factory=list)
    baseline: Any = None

    @field_validator("seeds")
    @classmethod
    def _each_seed_once(cls, seeds: list[int]) -> list[int]:
        if len(set(seeds)) < len(seeds):
            raise ValueError("a seed is listed twice, which would understate the spread. List each once.")
        return seeds
