"""The settings that several models share. Each model's own are in its folder. Nothing here loads torch.

The defaults of a model's class of settings are its preset. A saved model records every setting, so defaults may
change. For a new setting, raise `MODEL_FORMAT` in `storage/migrations.py`, and add a step there that gives saved models
the value under which they predict as before.
"""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt

from heads.scheme import learn_width
from storage.document import Document

Fraction = Annotated[float, Field(ge=0, lt=1)]
Layers = Literal["last", "stored"] | Annotated[tuple[PositiveInt, ...], Field(min_length=1)]
WordPart = Literal["start", "end", "mean", "attention", "width"]
WordParts = Annotated[tuple[WordPart, ...], Field(min_length=1)]


class Settings(BaseModel):
    """What every model has: the vectors that it reads, and how it is trained."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    layers: Layers = "stored"
    """The encoder layers to read: all that are `stored`, the `last` of those, or a list such as `7,10`."""
    epochs: PositiveInt = 20
    """The most epochs of each network but the mention heads."""
    patience: PositiveInt = 6
    """Stop a network after this many epochs without a gain on dev."""
    batch_words: PositiveInt = 400
    """The number of words in a training batch. On a small corpus it is an eighth of the words, if that is less."""
    optimiser: Literal["adamw", "muon"] = "adamw"
    """`adamw`, or `muon` (Jordan et al., 2024) for the matrices of at least 32 × 32 and AdamW for the rest. Muon needs
    more steps: it helps on 2,000 recipes, and is worse on 20."""
    learning_rate: Annotated[float, Field(gt=0)] = 2e-3
    """The learning rate of either optimiser."""
    weight_decay: Annotated[float, Field(ge=0)] = 0.01
    """The weight decay of either optimiser."""
    averaging_epochs: Annotated[float, Field(ge=0)] = 3.0
    """The saved weights are a moving average over about this many epochs. 0 turns that off."""
    dev_fraction: Annotated[float, Field(gt=0, le=0.5)] = 0.125
    """The share of the training corpus that is held out as dev data, if no dev corpus is given."""
    dev_fold: NonNegativeInt = 0
    """Which share is held out. Fold 0 is `dev_fraction`, and the rest is cut evenly into folds of about that size."""

    def fitted_to(self, documents: Sequence[Document]) -> Self:
        """With the values filled in that are to be learnt from the training data."""
        return self

    def principal_components(self) -> int:
        """How many of them the heads read in place of the cached word vectors, or 0."""
        return 0

    def learns_flow(self) -> bool:
        """Whether the model learns from a document that has a flow, and no mentions."""
        return False

    def expects_gold_mentions(self) -> bool:
        """Whether a grid scores the model on gold mentions, unless it says otherwise."""
        return False


class SpanSettings(Settings):
    """What the models that use our mention head add."""

    word_width: NonNegativeInt = 96
    """Project the word vectors to this width. 0 leaves them as they are."""
    context_layers: NonNegativeInt = 1
    """The number of convolutions over neighbouring words, after that projection."""
    max_width: NonNegativeInt = 0
    """The most words in a candidate phrase. 0 learns it from the corpus."""
    mention_parts: WordParts = ("start", "end", "mean", "width")
    """What the mention head reads of a span: its `start` and `end` word, the `mean` of its words or their mean by
    `attention`, and its `width`."""
    hidden: PositiveInt = 128
    """The width of a head's hidden layers."""
    depth: PositiveInt = 2
    """The number of a head's hidden layers."""
    dropout: Fraction = 0.3
    """The dropout on hidden layers."""
    word_dropout: Fraction = 0.45
    """The dropout on the cached vectors."""
    mention_epochs: PositiveInt = 12
    """The most epochs of a mention head."""

    def fitted_to(self, documents: Sequence[Document]) -> Self:
        return self.model_copy(update={"max_width": self.max_width or learn_width(documents)})
