"""Everything about the heads that a user can set. A saved model records all of it, so defaults may change."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, model_validator

Fraction = Annotated[float, Field(ge=0, lt=1)]
WordPart = Literal["start", "end", "mean", "attention", "width"]
WordParts = Annotated[tuple[WordPart, ...], Field(min_length=1)]
Layers = Literal["last", "stored"] | Annotated[tuple[PositiveInt, ...], Field(min_length=1)]
SpanPart = Literal[WordPart, "speaker", "form"]
PairFeature = Literal["distance", "speaker", "pronouns", "strings", "nesting", "similarity"]
LinkFeature = Literal["strings", "similarity", "inventory", "set"]


class Settings(BaseModel):
    """What both tasks share. docs/training.md explains each key."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    layers: Layers = "last"
    word_width: NonNegativeInt = 0
    context_layers: NonNegativeInt = 0
    max_width: NonNegativeInt = 10
    mention_parts: WordParts = ("start", "end", "width")
    hidden: PositiveInt = 128
    depth: PositiveInt = 2
    dropout: Fraction = 0.3
    word_dropout: Fraction = 0.45

    epochs: PositiveInt = 20
    mention_epochs: PositiveInt = 12
    patience: PositiveInt = 6
    batch_words: PositiveInt = 400
    optimiser: Literal["adamw", "muon"] = "adamw"
    learning_rate: Annotated[float, Field(gt=0)] = 2e-3
    weight_decay: Annotated[float, Field(ge=0)] = 0.01
    averaging_epochs: Annotated[float, Field(ge=0)] = 3.0
    dev_fraction: Annotated[float, Field(gt=0, le=0.5)] = 0.125
    dev_fold: NonNegativeInt = 0

    def expects_gold_mentions(self) -> bool:
        """Whether a grid scores the model on gold mentions, unless it says otherwise."""
        return False


class ChopAndChangeSettings(Settings):
    spans: Literal["gold", "all"] = "all"
    distance: Literal["steps", "tokens"] = "steps"
    negative_spans: Annotated[float, Field(ge=0)] = 0.2
    negative_pairs: Annotated[float, Field(gt=0, le=1)] = 0.5
    relation_hidden: PositiveInt = 32
    relation_negatives: PositiveInt = 3

    def expects_gold_mentions(self) -> bool:
        return self.spans == "gold"


class LinkSettings(Settings):
    mention_ensemble: PositiveInt = 3
    reach: NonNegativeInt = 0
    relation_weight: Annotated[float, Field(ge=0, le=1)] = 0


class HeadSettings(LinkSettings):
    """Of a user's head. The defaults suit the mention heads, which read them too."""

    layers: Layers = "stored"
    word_width: NonNegativeInt = 96
    context_layers: NonNegativeInt = 1
    max_width: NonNegativeInt = 0
    mention_parts: WordParts = ("start", "end", "mean", "width")
    mention_ensemble: PositiveInt = 1


class RecipeSettings(LinkSettings):
    ensemble: PositiveInt = 5
    span_width: Annotated[int, Field(gt=0, multiple_of=2)] = 96
    span_activation: Literal["tanh", "gelu"] = "tanh"
    recurrent: bool = True
    skip_connection: bool = False
    link_features: tuple[LinkFeature, ...] = ("strings", "similarity", "inventory", "set")
    readings: PositiveInt = 32
    beam: Fraction = 0


class CoreferenceSettings(Settings):
    ensemble: PositiveInt = 1
    joint: bool = False
    pruning_ratio: Annotated[float, Field(gt=0)] = 0.4
    span_parts: Annotated[tuple[SpanPart, ...], Field(min_length=1)] = ("start", "end", "mean", "speaker")
    span_width: NonNegativeInt = 0
    product: bool = False
    pair_features: tuple[PairFeature, ...] = ()
    rank_non_referring: bool = False
    rank_predicted: Fraction = 0
    split_antecedents: bool = False
    near_antecedents: PositiveInt = 50
    far_antecedents: NonNegativeInt = 3
    decoding: Literal["antecedent", "cluster"] = "antecedent"
    passage_words: PositiveInt = 800
    adaptation_epochs: NonNegativeInt = 0

    @model_validator(mode="after")
    def _check_ranking(self) -> Self:
        if self.joint and self.rank_predicted:
            raise ValueError("a joint model always ranks the spans that it predicts, so leave rank_predicted at 0")
        return self
