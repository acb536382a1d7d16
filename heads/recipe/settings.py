"""The settings of the `recipe` preset, and the part of them that a user's `Head` has too."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from heads.settings import Fraction, SpanSettings

Share = Annotated[float, Field(ge=0, le=1)]
LinkFeature = Literal["strings", "similarity", "inventory", "set"]


class LinkSettings(SpanSettings):
    """Of a model that finds mentions first, and then scores the pairs of them in windows."""

    mention_ensemble: PositiveInt = 1
    """How many mention heads are trained and averaged."""
    reach: NonNegativeInt = 0
    """In a document of over 200 mentions and sentences, a link can always span this many of them. From further back,
    only mentions with the same words are candidates. 0 learns it from the corpus."""
    relation_weight: Share = 0
    """The share of its credit that a link loses for a wrong relation. With 0, a link's probability is that of a link
    of any relation. With more, of two doubtful links the one with the surer relation is kept."""
    trim_mentions: bool = True
    """Whether a found mention is cut to start at its first word that is no punctuation."""
    mention_types: tuple[str, ...] = ()
    """The entity types that a further head learns to give each phrase, from the `type` in the `meta` of the training
    mentions. With none, there is no such head."""


class RecipeSettings(LinkSettings):
    """The `recipe` preset."""

    hidden: PositiveInt = 96
    dropout: Fraction = 0.15
    epochs: PositiveInt = 12
    batch_words: PositiveInt = 800
    patience: PositiveInt = 8
    learning_rate: Annotated[float, Field(gt=0)] = 5e-3
    weight_decay: Annotated[float, Field(ge=0)] = 0.2
    mention_ensemble: PositiveInt = 3
    relation_weight: Share = 0.5

    word_components: NonNegativeInt = 256
    """All heads read this many principal components of the cached word vectors, which trains faster.
    0 leaves the vectors as they are."""
    ensemble: PositiveInt = 4
    """How many link heads are trained and averaged."""
    span_width: Annotated[int, Field(gt=0, multiple_of=2)] = 96
    """The width of a span's vector in a link head."""
    span_activation: Literal["tanh", "gelu"] = "gelu"
    """What a span's vector goes through: `tanh`, or `gelu` with a layer norm."""
    recurrent: bool = True
    """Whether an LSTM runs over the mentions."""
    skip_connection: bool = True
    """Whether a candidate's verb and the word before it are also read straight into its score and relation."""
    link_features: tuple[LinkFeature, ...] = ("strings", "inventory", "set")
    """What a link head is told beside the vectors. `strings`: shared words. `similarity`: the cosines of the words.
    `inventory`: what the earlier links have used up or mixed. `set`: how a candidate stands to the antecedents that
    were chosen before it."""
    channel: Literal["attention", "product"] = "attention"
    """How a visual set is read. `attention`: mentions attend to their steps' frames, which is trained after the link
    heads and kept only if dev gains. `product`: the link heads read the product of two steps' vectors, as in
    `chop-and-change`."""
    readings: PositiveInt = 32
    """How many whole annotations prediction draws. A link's probability is its share of them."""
    beam: Fraction = 0.01
    """Prediction drops a choice to which the first link head gives under this share of its best one's probability,
    before the others score it. 0 keeps all."""
    flow_ensemble: NonNegativeInt = 3
    """How many successor heads are trained and averaged, if the corpus has a flow. With 0, no flow is predicted."""
    flow_passes: PositiveInt = 3
    """How often a successor head goes over a recipe. From the second time, it knows what each preparation holds."""
    flow_epochs: PositiveInt = 8
    """The most epochs of a successor head."""

    def principal_components(self) -> int:
        return self.word_components

    def learns_flow(self) -> bool:
        return self.flow_ensemble > 0
