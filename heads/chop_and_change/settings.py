"""The settings of the `chop-and-change` preset."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from heads.settings import Layers, SpanSettings, WordParts


class ChopAndChangeSettings(SpanSettings):
    """The `chop-and-change` preset. As in its paper, the heads read the encoder's last layer as it is."""

    layers: Layers = "last"
    word_width: NonNegativeInt = 0
    context_layers: NonNegativeInt = 0
    mention_parts: WordParts = ("start", "end", "width")
    epochs: PositiveInt = 14

    spans: Literal["gold", "all"] = "all"
    """What the pair head trains on. `gold`: the gold mentions, with which its epoch is chosen too. `all`: also the
    wrong spans that the mention head likes best, and its epoch is chosen from raw words."""
    distance: Literal["steps", "tokens"] = "steps"
    """Whether the distance of a pair is counted in `steps` (the paper's temporal feature) or in `tokens`, up to 30."""
    negative_spans: Annotated[float, Field(ge=0)] = 0.2
    """With `spans=all`, the number of wrong spans in training for each gold mention."""
    negative_pairs: Annotated[float, Field(gt=0, le=1)] = 0.5
    """The share of a batch's unlinked pairs that count in the pair head's loss."""
    relation_hidden: PositiveInt = 32
    """The width of each relation's network."""
    relation_negatives: PositiveInt = 3
    """The number of unlinked pairs that the relation head sees for each link."""

    def expects_gold_mentions(self) -> bool:
        return self.spans == "gold"
