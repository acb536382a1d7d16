"""A few seconds of text encoding, which ends in one shard."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from storage.cache.failures import Failure
from storage.cache.identity import FeatureSet, Modality
from storage.cache.shards import Item
from storage.errors import PipelineError
from workflows.extract.job import Outcome
from workflows.extract.session import Session

_FP32_CPU_OPERATIONS = 3e11  # About four seconds of one core.
_SHARD_BYTES = 32 << 20
_MOST_WORDS = 8192

NOT_FINITE = "the encoder gave numbers that are not finite; try --precision fp32, or check the model"


class Text(NamedTuple):
    """Words, and the ids of the documents that consist of them."""

    ids: list[str]
    words: Sequence[str]


@dataclass(frozen=True)
class TextTask:
    modality: ClassVar[Modality] = "text"

    texts: Sequence[Text]

    def __len__(self) -> int:
        return sum(len(text.ids) for text in self.texts)

    def split(self) -> list["TextTask"]:
        return [TextTask([text]) for text in self.texts]

    def failed(self, reason: str) -> Outcome:
        return Outcome(failures=[Failure.of(id, reason) for text in self.texts for id in text.ids])

    def run(self, session: Session) -> Outcome:
        outcome = Outcome()
        session.commit("text", self._encode(session, outcome), outcome)
        return outcome

    def _encode(self, session: Session, outcome: Outcome) -> list[Item]:
        try:
            with session.encoding(outcome):
                arrays = session.text.encode([text.words for text in self.texts])
        except PipelineError:
            raise
        except Exception as error:
            if len(self.texts) > 1:
                return [item for part in self.split() for item in part._encode(session, outcome)]
            outcome.failures += self.failed(encoder_failed(error)).failures
            return []
        items = []
        for text, vectors in zip(self.texts, arrays, strict=True):
            if np.isfinite(vectors).all():
                items.append(Item.of_words(text.ids[0], text.words, vectors))
                outcome.computed += len(text.ids)
                outcome.units += len(text.words)
            else:
                outcome.failures += TextTask([text]).failed(NOT_FINITE).failures
        return items


def encoder_failed(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"the encoder failed ({type(error).__name__}: {first_line}); check the free memory and run again"


def text_tasks(texts: Iterable[Text], features: FeatureSet, *, on_gpu: bool) -> list[TextTask]:
    """Longest first, so that a batch needs little padding.

    The cut does not depend on the workers or their speed, so a document has the same batch in every cold run.
    """
    encoder = features.encoder
    speed = 100 if on_gpu else 2 if features.precision == "bf16" else 1
    operations_per_word = 24 * max(features.layers) * encoder.width**2
    bytes_per_word = 4 * len(features.layers) * encoder.width
    limit = min(speed * _FP32_CPU_OPERATIONS / operations_per_word, _SHARD_BYTES / bytes_per_word, _MOST_WORDS)
    batches: list[list[Text]] = []
    words = 0
    for text in sorted(texts, key=lambda text: -len(text.words)):
        if not batches or words + len(text.words) > limit:
            batches.append([])
            words = 0
        batches[-1].append(text)
        words += len(text.words)
    return [TextTask(batch) for batch in batches]
