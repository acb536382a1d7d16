"""What a trained set of heads offers, whatever its task."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import torch
from torch import nn

from heads.batches import Vectors, VectorSource
from heads.layers.standardise import Standardise
from heads.settings import Settings
from heads.trainer import Stage, StageRecord, train_stage
from storage.document import Document, Mention
from storage.progress import Progress


class Resolver(nn.Module, ABC):
    """Heads over word vectors of `word_width` numbers and frames of `frame_width` (0 for text alone)."""

    threshold_names: tuple[str, ...] = ("mention", "link")
    """The thresholds that `resolve` reads."""

    def __init__(self, settings: Settings, *, word_width: int, frame_width: int) -> None:
        super().__init__()
        self.settings = settings
        self.thresholds: dict[str, float] = {}
        self.standard_words = Standardise(word_width)
        self.standard_frames = Standardise(frame_width) if frame_width else None

    def measure(self, documents: Sequence[Document], raw: VectorSource) -> None:
        """Learn the scale of the training vectors, for `standardise`."""
        self.standard_words.fit(raw(document).words for document in documents)
        if self.standard_frames is not None:
            self.standard_frames.fit(v.frames[v.has_video] for v in map(raw, documents) if v.frames is not None)

    def standardise(self, raw: Vectors) -> Vectors:
        """The vectors as every other method takes them."""
        if raw.frames is None or self.standard_frames is None:
            return Vectors(self.standard_words(raw.words))
        return Vectors(self.standard_words(raw.words), self.standard_frames(raw.frames), raw.has_video)

    def fit(
        self, train: Sequence[Document], dev: Sequence[Document], vectors: VectorSource, progress: Progress
    ) -> list[StageRecord]:
        records = [train_stage(stage, self.settings, progress) for stage in self.stages(train, dev, vectors)]
        self.eval()
        with torch.no_grad():
            self.thresholds = self.choose_thresholds(dev, vectors)
        return records

    @abstractmethod
    def stages(self, train: Sequence[Document], dev: Sequence[Document], vectors: VectorSource) -> Iterator[Stage]:
        """The networks to train, in order; each is trained before the next is asked for."""

    @abstractmethod
    def choose_thresholds(self, dev: Sequence[Document], vectors: VectorSource) -> dict[str, float]: ...

    @abstractmethod
    def resolve(self, document: Document, vectors: Vectors, given: Sequence[Mention] | None) -> Document:
        """Annotate a document that carries no labels, from the `given` mentions or else from its words."""


def granted_mentions(document: Document) -> list[Mention]:
    """All that `--gold-mentions` grants: ranges and kinds of phrases and nulls, in an order that tells nothing."""
    bare = {Mention(m.start, m.end, m.kind, m.parts) for m in document.mentions if m.kind != "step"}
    return sorted(bare, key=lambda mention: (mention.start, -mention.end, mention.kind, mention.parts))
