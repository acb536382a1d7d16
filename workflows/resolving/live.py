"""Vectors straight from the encoders, for documents that no cache holds. Nothing is written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from features.catalogue import EncoderPool
from features.extractor import Context, Extractor, Outcome
from features.hardware import supports_bf16
from features.video.reader import DEADLINE_S
from heads.batches import Excerpt, FeatureSource, Vectors, whole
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

_Computed = Mapping[EncoderIdentity, Mapping[Segment | str, NDArray[np.float32]]]
"""For each encoder, the vectors of each segment, or of each document by the key of its words."""


@dataclass(frozen=True)
class LiveVectors:
    """`text` and `visual` are the model's sets, the latter None if it is to read no video. It reads `layers`."""

    extractors: Sequence[tuple[Extractor, Target]]
    text: FeatureSet
    layers: Sequence[int]
    visual: FeatureSet | None
    encoders: EncoderPool

    def encode(self, documents: Sequence[Document], worker: Worker, outcome: Outcome) -> FeatureSource:
        """Compute the vectors of a batch, and serve them from memory."""
        computed = {}
        for extractor, target in self.extractors:
            items = self._extract(extractor, target, documents, worker, outcome)
            computed[target.encoder] = {item.segment or item.key: item.vectors for item in items}
        # Words that failed are an error now. Segments that failed are reported once, after the last batch.
        report_failures([failure for failure in outcome.failures if failure.is_of_document])

        def read(excerpts: Sequence[Excerpt]) -> Vectors:
            return Vectors.join([self._vectors(excerpt.document, computed).part(excerpt) for excerpt in excerpts])

        return read

    def _extract(
        self, extractor: Extractor, target: Target, documents: Sequence[Document], worker: Worker, outcome: Outcome
    ) -> list[Item]:
        """As for a cache that is empty, but into a list."""
        features = target.settle(on_bf16_cpus=worker.device == "cpu" and supports_bf16())
        plan = extractor.plan(documents, SetIndex(None, features), FileDigests(None), silent)
        outcome.failures += plan.failures
        if not plan.missing:
            return []

        items: list[Item] = []
        context = Context(
            features=features,
            load=partial(self.encoders.load, features, target.address, worker.device, None),
            write=items.extend,
            device=worker.device,
            threads=lambda: worker.threads,
            deadline_s=DEADLINE_S,
        )
        with extractor.start(context) as compute:
            for parts in extractor.jobs(plan.missing, features, on_gpu=worker.device != "cpu"):
                compute(parts, outcome)
        return items

    def _vectors(self, document: Document, computed: _Computed) -> Vectors:
        words = torch.from_numpy(self._words(document, computed)).flatten(1)  # [words, layers * width]
        lengths = whole(document).lengths
        if self.visual is None:
            return Vectors(words, lengths)
        by_part = [_segments(document, part, computed) for part in self.visual.stored]
        segments, has_video = join_segments(self.visual, by_part)
        frames = torch.from_numpy(segments).unflatten(1, (self.visual.rows_per_step, -1))  # [steps, rows, width]
        return Vectors(words, lengths, frames, torch.from_numpy(has_video))

    def _words(self, document: Document, computed: _Computed) -> NDArray[np.float32]:
        """[words, layers, width], with the widths of several sets side by side."""
        key = words_key(document.words)
        by_part = []
        for part, layers in layers_by_part(self.text, np.searchsorted(self.text.layers, self.layers)):
            all_layers = computed[part.encoder][key]
            by_part.append(all_layers[:, np.searchsorted(part.layers, layers)])
        return np.concatenate(by_part, axis=2)


def _segments(
    document: Document, features: FeatureSet, computed: _Computed
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """[steps, rows * width], and a mask that is false where a step has no vector and its row is zero."""
    by_segment = computed[features.encoder]
    vectors = np.zeros((len(document.sentences), features.rows_per_step * features.encoder.width), np.float32)
    has_video = np.zeros(len(document.sentences), bool)
    for step, segment in enumerate(segments_of(document)):
        if segment is not None and segment in by_segment:
            vectors[step] = by_segment[segment].ravel()
            has_video[step] = True
    return vectors, has_video
