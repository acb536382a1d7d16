"""Vectors straight from the encoders, for documents that no cache holds. Nothing is written."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from features.backbones import Networks
from features.extractor import Context, Extractor, Outcome
from features.hardware import supports_bf16
from features.video.reader import DEADLINE_S
from heads.batches import FeatureSource, Vectors, whole
from storage.cache.file_digests import FileDigests
from storage.cache.identity import FeatureSet
from storage.cache.index import SetIndex
from storage.cache.items import Segment, segments_of, words_key
from storage.cache.shards import Item
from storage.document import Document
from storage.progress import silent
from workflows.executor.executor import Worker
from workflows.extract.complete import report_failures
from workflows.extract.target import Target


@dataclass(frozen=True)
class LiveVectors:
    """`visual` is the model's set, if it is to read video."""

    extractors: Sequence[tuple[Extractor, Target]]
    layers: Sequence[int]
    visual: FeatureSet | None
    networks: Networks

    def of(self, documents: Sequence[Document], worker: Worker, outcome: Outcome) -> FeatureSource:
        items: list[Item] = []
        for extractor, target in self.extractors:
            features = target.settle(has_bf16=supports_bf16(worker.device))
            plan = extractor.plan(documents, SetIndex(None, features), FileDigests(None), silent)
            outcome.failures += plan.failures
            load = partial(self.networks.load, features, worker.device, None)
            context = Context(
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
        report_failures([failure for failure in outcome.failures if failure.start_s is None])
        held = {item.segment or item.key: item.vectors for item in items}

        def read(document: Document) -> Vectors:
            words = held[words_key(document.words)][:, np.searchsorted(self.extractors[0][1].layers, self.layers)]
            vectors = Vectors(torch.from_numpy(words).flatten(1), whole(document).lengths)
            if self.visual is None:
                return vectors
            segments: list[Segment | None] = segments_of(document)
            blank = np.zeros((1, self.visual.rows_per_step, self.visual.encoder.width), np.float32)
            frames = np.concatenate([held.get(segment or "", blank) for segment in segments])
            has_video = torch.tensor([segment in held for segment in segments])
            return Vectors(vectors.words, vectors.lengths, torch.from_numpy(frames), has_video)

        return lambda passages: Vectors.join([read(passage.document).part(passage) for passage in passages])
