"""The words of documents as items. A job is a few seconds of encoding, which ends in one shard."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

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
    """The source of a part is a tuple of words, and its subjects are the ids of all the documents that have them."""

    subjects_name = "documents"
    needs_encoder = True

    def plan(self, documents: Sequence[Document], index: SetIndex, digests: FileDigests, progress: Progress) -> Plan:
        plan = Plan(subjects={document.id for document in documents})
        ids_by_words: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for document in documents:
            if words_key(document.words) in index.places:
                plan.cached += 1
            else:
                ids_by_words[tuple(document.words)].append(document.id)
        plan.missing = [Part(ids, words) for words, ids in ids_by_words.items()]
        return plan

    def jobs(self, parts: Sequence[Part], features: FeatureSet, *, on_gpu: bool) -> list[list[Part]]:
        """Longest first, so that a batch needs little padding.

        The cut does not depend on the workers or their speed, so a document has the same batch in every cold run.
        """
        limit = _words_in_a_job(features, on_gpu=on_gpu)
        jobs: list[list[Part]] = []
        words = 0
        for part in sorted(parts, key=lambda part: len(part.source), reverse=True):
            if not jobs or words + len(part.source) > limit:
                jobs.append([])
                words = 0
            jobs[-1].append(part)
            words += len(part.source)
        return jobs

    @contextmanager
    def start(self, context: Context) -> Iterator[Compute]:
        layers, width = len(context.features.layers), context.features.encoder.width
        queue = EncodingQueue(context.load(), context, shape_of=lambda words: (len(words), layers, width))
        yield partial(_encode, queue, context)


def _words_in_a_job(features: FeatureSet, *, on_gpu: bool) -> float:
    if on_gpu:
        speed = 100
    elif features.precision == "bf16":
        speed = 2
    else:
        speed = 1
    width = features.encoder.width
    operations_per_word = 24 * max(features.layers) * width**2  # A transformer's layer has 12 * width**2 weights.
    bytes_per_word = 4 * len(features.layers) * width
    return min(speed * _FP32_CPU_OPERATIONS / operations_per_word, SHARD_BYTES / bytes_per_word, _MOST_WORDS)


def _encode(queue: EncodingQueue, context: Context, parts: Sequence[Part], outcome: Outcome) -> None:
    requests = [[part.source] for part in parts]  # One text each, so that each can fail alone.
    items = []
    for part, answer in zip(parts, queue.encode(requests, outcome), strict=True):
        if isinstance(answer, str):
            outcome.fail(part.subjects, answer)
            continue
        [vectors] = answer  # [words, layers, width]
        items.append(Item.of_words(str(part.subjects[0]), part.source, vectors))
        outcome.computed += len(part.subjects)
        outcome.units += len(part.source)
    context.commit(items, outcome)
