"""What a workflow file may say: all that a grid file may, and the stages before it."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from features.frames.encoder import DEFAULT_VISION_MODEL
from features.text.encoder import DEFAULT_TEXT_MODEL
from workflows.experiments.grid.keys import Grid, Seed
from workflows.experiments.grid.settings_file import Paths, Table, Text

Device = Literal["auto", "cpu", "cuda"]
Precision = Literal["auto", "fp32", "bf16"]


class Finetune(Table):
    """The table `[finetune]`. A key that is left out has the default of `pipeline finetune text`."""

    corpus: Annotated[Paths, Field(min_length=1)]
    """The corpora to tune on. The test and dev documents of every row are left out of them."""
    dev: Paths = Field(default_factory=list)
    """Corpora that are only scored, before and after. By default, a share of `corpus` is held out."""
    exclude: Paths = Field(default_factory=list)
    """Corpora whose documents, with their translations and copies, the encoder never sees."""
    objective: Literal["mlm", "task"] | None = None
    """Whether to learn the corpus's words, as a masked language model, or its labels."""
    epochs: PositiveInt | None = None
    """Passes over the corpus."""
    batch_size: PositiveInt | None = None
    """Examples in a step."""
    learning_rate: PositiveFloat | None = None
    """The peak learning rate."""
    top_layers: PositiveInt | None = None
    """Train only this many layers, from the top."""
    held_out: Annotated[float, Field(gt=0, lt=1)] | None = None
    """The share of `corpus` that is held out when there is no `dev`."""
    seed: Seed | None = None
    """The seed of fine-tuning."""
    device: Device | None = None
    """Where the encoder is tuned."""
    precision: Precision | None = None
    """The number format in which it is tuned."""


class Extract(Table):
    """The table `[extract]`. A key that is left out has the default of `pipeline extract`."""

    name: Text | None = None
    """A name for the feature sets of the encoders at the top of the file."""
    layers: list[PositiveInt] | None = None
    """The layers of the text encoder to store, counted from 1."""
    precision: Precision | None = None
    """The number format in which the encoders compute."""
    decoder: Literal["pyav", "decord"] | None = None
    """The library that decodes videos."""
    sampling: Literal["exact", "keyframes"] | None = None
    """How the frames of a segment are chosen."""
    sampling_seed: Annotated[int, Field(ge=0)] | None = None
    """The seed of that choice."""
    frame_rate: PositiveFloat | None = None
    """Frames a second, for videos that are folders of pictures."""
    device: Device | None = None
    """Where the encoders run."""


class Workflow(Grid):
    """The file of `pipeline run`."""

    data: Text | None = None
    """The folder that the paths of corpora start from. By default, the file's folder."""
    videos: Text | None = None
    """The folder of videos. Without it, no frames are extracted."""
    text_model: Text = DEFAULT_TEXT_MODEL
    """The text encoder, as a hub name or a folder. With `[finetune]`, the one to start from."""
    vision_model: Text = DEFAULT_VISION_MODEL
    """The vision encoder, as a hub name or a folder, or "none"."""
    finetune: Finetune | None = None
    """How each text encoder is fine-tuned. Without this table, none is."""
    extract: Extract = Extract()
    """How the cache is filled."""
    sources: dict[Text, Text] = Field(default_factory=dict)
    """For a corpus path or a folder above it, where a user who lacks that corpus can get it."""
