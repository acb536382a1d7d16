"""The settings of the three presets for clusters, which are variants of one model."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from heads.settings import Fraction, SpanSettings, WordPart, WordParts

SpanParts = Annotated[tuple[Literal[WordPart, "speaker", "form"], ...], Field(min_length=1)]
PairFeature = Literal[
    "distance", "speaker", "pronouns", "strings", "nesting", "similarity", "number", "addressee", "salience"
]


class CoreferenceSettings(SpanSettings):
    """The keys of `dialogue`, `two-stage` and `end-to-end`, with the values that those do not change."""

    word_width: NonNegativeInt = 192
    max_width: NonNegativeInt = 25
    dropout: Fraction = 0.2
    word_dropout: Fraction = 0.3
    patience: PositiveInt = 4
    learning_rate: Annotated[float, Field(gt=0)] = 1e-3

    ensemble: PositiveInt = 1
    """How many sets of a mention head and a ranker are trained and averaged."""
    joint: bool = False
    """Whether mentions and antecedents are trained as one network, and not one after the other."""
    pruning_ratio: Annotated[float, Field(gt=0)] = 0.4
    """The number of spans for each word that a joint model keeps for ranking."""
    span_parts: SpanParts = ("start", "end", "mean", "speaker")
    """What the ranker reads of a span: as `mention_parts`, and its `speaker` and its `form` (pronoun or article)."""
    span_width: NonNegativeInt = 0
    """Project the ranker's span vector to this width. 0 leaves it as it is."""
    product: bool = False
    """Whether the ranker also reads the product of a pair's two vectors."""
    pair_features: tuple[PairFeature, ...] = ()
    """What the ranker is told of a pair: its `distance`, `speaker`, `pronouns`, shared `strings`, `nesting`, the
    `similarity` of the head words, their `number`, who is likely the `addressee`, and the antecedent's `salience`."""
    rank_non_referring: bool = False
    """Whether the ranker also trains on the non-referring markables, as spans with no antecedent."""
    rank_predicted: Fraction = 0
    """The ranker also trains on the wrong spans to which a mention head gives this probability, such as 0.05. With 0
    it trains on none. Not for a joint model."""
    split_antecedents: bool = False
    """Whether the earlier entities that a plural stands for are predicted too."""
    coordinations: bool = False
    """Whether two mentions with `and` between them are also ranked as one, so that "they" can be both."""
    near_antecedents: PositiveInt = 50
    """How many of the mentions just before a mention are its candidates."""
    far_antecedents: NonNegativeInt = 3
    """How many more it gets from any distance with the same text, as many with the same head word, and as many with
    the same first content word."""
    decoding: Literal["antecedent", "cluster"] = "antecedent"
    """Whether a mention joins its best `antecedent`, or the `cluster` whose members are likeliest together."""
    speaker_rules: bool = False
    """Whether decoding keeps to who speaks: a speaker's "I", "me" and "my" are one entity and never another speaker's,
    in a quotation they are the person quoted, and "you" is never the one who says it."""
    passage_words: PositiveInt = 800
    """Training cuts documents into excerpts of about this many words. Prediction does not."""
    adaptation_epochs: NonNegativeInt = 0
    """The most epochs of a last phase on the training documents that are like the dev data. 0 turns it off."""

    @model_validator(mode="after")
    def _check_ranking(self) -> Self:
        if self.joint and self.rank_predicted:
            raise ValueError("a joint model always ranks the spans that it predicts, so leave rank_predicted at 0")
        return self


class DialogueSettings(CoreferenceSettings):
    """The `dialogue` preset: the mean of three two-stage models, with richer spans and pair features."""

    epochs: PositiveInt = 7
    ensemble: PositiveInt = 3
    span_parts: SpanParts = ("start", "end", "attention", "width", "form")
    span_width: NonNegativeInt = 128
    product: bool = True
    pair_features: tuple[PairFeature, ...] = ("distance", "speaker", "pronouns", "strings", "nesting", "similarity")
    rank_non_referring: bool = True
    decoding: Literal["antecedent", "cluster"] = "cluster"
    speaker_rules: bool = True
    adaptation_epochs: NonNegativeInt = 4


class TwoStageSettings(CoreferenceSettings):
    """The `two-stage` preset: Kim et al. (2022).

    Several layers and a convolution over them stand in for fine-tuning the encoder, which a cache rules out.
    """

    mention_parts: WordParts = ("start", "end")
    hidden: PositiveInt = 256
    epochs: PositiveInt = 15
    mention_epochs: PositiveInt = 15


class EndToEndSettings(TwoStageSettings):
    """The `end-to-end` preset: Lee et al. (2017), the baseline of the two-stage model. The two read words alike."""

    mention_parts: WordParts = ("start", "end", "attention", "width")
    joint: bool = True
    span_parts: SpanParts = ("start", "end", "attention", "width")
    product: bool = True
    pair_features: tuple[PairFeature, ...] = ("distance", "speaker")
