"""The words of documents as items. A job is a few seconds of encoding, which ends in one shard."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from features.encoding_queue import EncodingQueue
from features.extractor import Compute, Context, Outcome, Part, Plan
from storage.cache.file_digests import FileDigests
from storage.cache.identity import FeatureSet
from storage.cache.index import SetIndex
from storage.cache.items import words_key
from storage.cache.shards import SHARD_BYTES, Item
from storage.document import Document
from storage.progress import Progress

_FP32_CPU_OPERATIONS = 3e11  # About four seconds of one core.
_MOST_WORDS = 8192


class TextExtractor:
    subjects_name = "documents"

    def plan(self, documents: Sequence[Document], index: SetIndex, digests: FileDigests, progress: Progress) -> Plan:
        missing: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for document in documents:
            if words_key(document.words) not in index.places:
                missing[tuple(document.words)].append(document.id)
        return Plan(
            subjects={document.id for document in documents},
            cached=len(documents) - sum(map(len, missing.values())),
            missing=[Part(ids, words) for words, ids in missing.items()],
        )

    def jobs(self, parts: Sequence[Part], features: FeatureSet, *, on_gpu: bool) -> list[list[Part]]:
        """Longest first, so that a batch needs little padding.

        The cut does not depend on the workers or their speed, so a document has the same batch in every cold run.
        """
        speed = 100 if on_gpu else 2 if features.precision == "bf16" else 1
        operations_per_word = 24 * max(features.layers) * features.encoder.width**2
        bytes_per_word = 4 * len(features.layers) * features.encoder.width
        limit = min(speed * _FP32_CPU_OPERATIONS / operations_per_word, SHARD_BYTES / bytes_per_word, _MOST_WORDS)
        jobs: list[list[Part]] = []
        words = 0
        for part in sorted(parts, key=lambda part: -len(part.source)):
            if not jobs or words + len(part.source) > limit:
                jobs.append([])
                words = 0
            jobs[-1].append(part)
            words += len(part.source)
        return jobs

    @contextmanager
    def start(self, context: Context) -> Iterator[Compute]:
        def compute(parts: Sequence[Part], outcome: Outcome) -> None:
            items = []
            for part, vectors in zip(parts, queue.encode([[part.source] for part in parts], outcome), strict=True):
                if isinstance(vectors, str):
                    outcome.fail(part.subjects, vectors)
                else:
                    items.append(Item.of_words(str(part.subjects[0]), part.source, vectors[0]))
                    outcome.computed += len(part.subjects)
                    outcome.units += len(part.source)
            context.commit(items, outcome)

        layers, width = len(context.features.layers), context.features.encoder.width
        queue = EncodingQueue(context.load(), context, shape_of=lambda words: (len(words), layers, width))
        yield compute
