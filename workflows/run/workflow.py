"""What a workflow file may say: all that a grid file may, and the stages before it. See docs/workflows.md."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from features.frames.spec import DEFAULT_VISION_MODEL
from features.text.spec import DEFAULT_TEXT_MODEL
from workflows.ablate.grid import Grid, Seed
from workflows.ablate.settings_file import Paths, Table, Text

Device = Literal["auto", "cpu", "cuda"]
Precision = Literal["auto", "fp32", "bf16"]


class Finetune(Table):
    """Arguments of `finetune_text`, whose own defaults hold for those that are left out."""

    corpus: Annotated[Paths, Field(min_length=1)]
    dev: Paths = Field(default_factory=list)
    exclude: Paths = Field(default_factory=list)
    objective: Literal["mlm", "task"] | None = None
    epochs: PositiveInt | None = None
    batch_size: PositiveInt | None = None
    learning_rate: PositiveFloat | None = None
    top_layers: PositiveInt | None = None
    held_out: Annotated[float, Field(gt=0, lt=1)] | None = None
    seed: Seed | None = None
    device: Device | None = None
    precision: Precision | None = None


class Extract(Table):
    """Arguments of `extract`, likewise."""

    name: Text | None = None
    layers: list[PositiveInt] | None = None
    precision: Precision | None = None
    decoder: Literal["pyav", "decord"] | None = None
    sampling: Literal["exact", "keyframes"] | None = None
    sampling_seed: Annotated[int, Field(ge=0)] | None = None
    frame_rate: PositiveFloat | None = None
    device: Device | None = None


class Workflow(Grid):
    """`sources` says, for a path or a folder above it, where a user who lacks that corpus can get it."""

    data: Text | None = None
    videos: Text | None = None
    text_model: Text = DEFAULT_TEXT_MODEL
    vision_model: Text = DEFAULT_VISION_MODEL
    finetune: Finetune | None = None
    extract: Extract = Extract()
    sources: dict[Text, Text] = Field(default_factory=dict)
