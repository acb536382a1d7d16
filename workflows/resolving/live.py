"""Vectors straight from the encoders, for documents that no cache holds. Nothing is written."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from features.catalogue import EncoderPool
from features.extractor import Context, Extractor, Outcome
from features.hardware import supports_bf16
from features.video.reader import DEADLINE_S
from heads.batches import FeatureSource, Vectors, whole
from storage.cache.file_digests import FileDigests
from storage.cache.identity import EncoderIdentity, FeatureSet
from storage.cache.index import SetIndex
from storage.cache.items import Segment, segments_of, words_key
from storage.cache.joined import join_segments, layers_by_part
from storage.cache.shards import Item
from storage.document import Document
from storage.progress import silent
from workflows.executor.executor import Worker
from workflows.extract.complete import report_failures
from workflows.extract.target import Target


@dataclass(frozen=True)
class LiveVectors:
    """`text` and `visual` are the model's sets; the latter is None if it is to read no video."""

    extractors: Sequence[tuple[Extractor, Target]]
    text: FeatureSet
    layers: Sequence[int]
    visual: FeatureSet | None
    encoders: EncoderPool

    def of(self, documents: Sequence[Document], worker: Worker, outcome: Outcome) -> FeatureSource:
        held: dict[EncoderIdentity, dict[Segment | str | None, NDArray[np.float32]]] = defaultdict(dict)
        for extractor, target in self.extractors:
            items: list[Item] = []
            features = target.settle(on_bf16_cpus=worker.device == "cpu" and supports_bf16())
            plan = extractor.plan(documents, SetIndex(None, features), FileDigests(None), silent)
            outcome.failures += plan.failures
            load = partial(self.encoders.load, features, target.address, worker.device, None)
            context = Context(
                features=features,
                load=load,
                write=items.extend,
                device=worker.device,
                threads=lambda: worker.threads,
                deadline_s=DEADLINE_S,
            )
            if plan.missing:
                with extractor.start(context) as compute:
                    for parts in extractor.jobs(plan.missing, features, on_gpu=worker.device != "cpu"):
                        compute(parts, outcome)
            held[target.encoder] = {item.segment or item.key: item.vectors for item in items}
        report_failures([failure for failure in outcome.failures if failure.start_s is None])
        layers = layers_by_part(self.text, np.searchsorted(self.text.layers, self.layers))

        def segments(document: Document, part: FeatureSet) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
            own, blank = held[part.encoder], np.zeros(part.rows_per_step * part.encoder.width, np.float32)
            wanted = segments_of(document)
            return np.stack([own.get(each, blank).ravel() for each in wanted]), np.array([x in own for x in wanted])

        def read(document: Document) -> Vectors:
            key = words_key(document.words)
            words = [held[part.encoder][key][:, np.searchsorted(part.layers, own)] for part, own in layers]
            vectors = Vectors(torch.from_numpy(np.concatenate(words, 2)).flatten(1), whole(document).lengths)
            if (visual := self.visual) is None:
                return vectors
            frames, mask = map(torch.from_numpy, join_segments(visual, [segments(document, x) for x in visual.stored]))
            return Vectors(vectors.words, vectors.lengths, frames.unflatten(1, (visual.rows_per_step, -1)), mask)

        return lambda passages: Vectors.join([read(passage.document).part(passage) for passage in passages])
