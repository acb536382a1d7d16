"""The heads part of `gpu.py`: the default presets on made-up documents and random vectors."""

import copy
import math
import random
import time
from collections.abc import Sequence

import torch

from features.hardware import supports_bf16
from features.torch_state import exact_fp32
from heads.batches import Excerpt, InMemory, Vectors
from heads.presets import PRESETS
from heads.resolver import Inputs, Resolver
from heads.scheme import learn_scheme
from heads.tasks import TASKS, Task
from heads.trainer import train_stages
from storage.document import Document, Link, Mention, Sentence
from storage.progress import silent
from storage.unlabelled import without_labels

_LEAST_AGREEMENT = 0.99
_VOCABULARY = 40
_NOUNS = 8
_LAYERS = 3
_BRIEF = {"epochs": 4, "mention_epochs": 4, "max_width": 10, "learning_rate": 0.01}
_SMALL_CALLS = {1: "one document", 15: "960 words"}
"""By their number of documents. The second is just under the size from which `auto` takes a GPU."""

FoundLink = tuple[str, int, int]
"""A document's id, the anaphor and the antecedent."""


def compare_heads(device: str, *, small: bool) -> bool:
    document_count = 16 if small else 120
    width = 8 if small else 768
    with exact_fp32(device):  # as in `train` and `predict`
        agreements = [_compare(_Trial(task, document_count, width), device) for task in TASKS.values()]
    return all(agreements)


class _Trial:
    """A task's default preset, with made-up documents to train on and to resolve."""

    def __init__(self, task: Task, document_count: int, width: int) -> None:
        self.preset = PRESETS[task.default_preset]
        self.documents = [task.from_links(_document(seed)) for seed in range(document_count)]
        self._task = task
        self._word_vectors = torch.randn(_VOCABULARY, _LAYERS * width)
        scheme = learn_scheme([task.as_links(document) for document in self.documents])
        self._inputs = Inputs(task=task, layer_width=width, layer_count=_LAYERS, scheme=scheme)

    def train(self, device: str, **changes: int) -> tuple[Resolver, float]:
        """The trained resolver, and the seconds that its stages took."""
        settings = self.preset.settings(_BRIEF | changes)
        resolver = self.preset.build(settings.model_dump(), self._inputs).to(device)
        features = InMemory(resolver.standardised(self._vectors), self.documents)
        began = time.perf_counter()
        for stages in resolver.stages(self.documents, self.documents[:2], features):
            train_stages(stages, settings, 0, silent, bf16=supports_bf16(device))
        seconds = time.perf_counter() - began
        with torch.no_grad():
            resolver.thresholds = resolver.eval().choose_thresholds(self.documents[:4], features)
        return resolver, seconds

    @torch.no_grad()
    def resolve(self, resolver: Resolver, *, batch_size: int) -> tuple[set[FoundLink], float]:
        """The links that it finds, and the seconds that this took."""
        began = time.perf_counter()
        resolved: list[Document] = []
        for start in range(0, len(self.documents), batch_size):
            batch = self.documents[start : start + batch_size]
            bare = [without_labels(document) for document in batch]
            features = InMemory.read_at_once(resolver.standardised(self._vectors), bare)
            resolved += resolver.resolve(bare, features, [self._task.granted(document) for document in batch])
        seconds = time.perf_counter() - began

        links = set()
        for document in resolved:
            for link in self._task.as_links(document).links:
                links.add((document.id, link.anaphor, link.antecedent))
        return links, seconds

    def _vectors(self, excerpts: Sequence[Excerpt]) -> Vectors:
        words: list[str] = []
        for excerpt in excerpts:
            words += excerpt.document.words[excerpt.start : excerpt.end]
        rows = [int(word) for word in words]
        return Vectors(self._word_vectors[rows], torch.cat([excerpt.lengths for excerpt in excerpts]))


def _compare(trial: _Trial, device: str) -> bool:
    name = trial.preset.name
    _, unbatched_s = trial.train(device, batch_words=1)
    resolver, our_s = trial.train(device)
    _, cpu_s = trial.train("cpu")
    print(f"{name}, four epochs: {our_s:.1f} s; an excerpt a step {unbatched_s:.1f} s; on the CPU {cpu_s:.1f} s")

    count = len(trial.documents)
    on_cpu = copy.deepcopy(resolver).cpu()
    for batch_size, size in _SMALL_CALLS.items():
        calls = math.ceil(count / batch_size)
        call_ms = 1000 * trial.resolve(resolver, batch_size=batch_size)[1] / calls
        call_on_cpu_ms = 1000 * trial.resolve(on_cpu, batch_size=batch_size)[1] / calls
        print(f"{name}, a call on {size}: {call_ms:.1f} ms; on the CPU {call_on_cpu_ms:.1f} ms")
    found, our_s = trial.resolve(resolver, batch_size=count)
    expected, cpu_s = trial.resolve(on_cpu, batch_size=count)
    print(f"{name}, a call on {count} documents: {our_s:.2f} s; on the CPU {cpu_s:.2f} s")

    shared = len(found & expected)
    total = len(found | expected)
    print(f"{name}: {shared} of {total} links as on the CPU", flush=True)
    return shared >= _LEAST_AGREEMENT * max(total, 1)


def _document(seed: int) -> Document:
    """Eight sentences of eight words, which are numbers. Each mention points to the last one of the same word."""
    draw = random.Random(seed)
    mention_places = range(1, 64, 4)
    words = []
    for place in range(64):
        number = draw.randrange(_NOUNS) if place in mention_places else draw.randrange(_NOUNS, _VOCABULARY)
        words.append(str(number))

    latest_mention: dict[str, int] = {}
    links = []
    for mention, place in enumerate(mention_places):
        if words[place] in latest_mention:
            links.append(Link(mention, latest_mention[words[place]], "coreference"))
        latest_mention[words[place]] = mention

    sentences = tuple(Sentence(start, start + 8) for start in range(0, 64, 8))
    mentions = tuple(Mention(place, place + 1) for place in mention_places)
    return Document(str(seed), tuple(words), sentences, mentions, tuple(links))
