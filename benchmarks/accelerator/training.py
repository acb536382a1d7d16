"""The default heads on made-up documents and random vectors, in batches and a document at a time."""

import copy
import random
import time
from collections.abc import Iterator, Sequence

import torch

from features.hardware import supports_bf16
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


def heads(device: str, small: bool) -> Iterator[tuple[str, bool]]:
    for task in TASKS.values():
        yield from _preset(task, device, *((16, 8) if small else (120, 768)))


def _preset(task: Task, device: str, count: int, width: int) -> Iterator[tuple[str, bool]]:
    documents = [task.from_links(_document(number)) for number in range(count)]
    table, preset = torch.randn(40, 3 * width), PRESETS[task.default_preset]
    inputs = Inputs(
        task=task, layer_width=width, layer_count=3, scheme=learn_scheme(list(map(task.as_links, documents)))
    )

    def raw(excerpts: Sequence[Excerpt]) -> Vectors:
        words = [int(word) for each in excerpts for word in each.document.words[each.start : each.end]]
        return Vectors(table[words], torch.cat([each.lengths for each in excerpts]))

    def train(on: str, **changes: int) -> tuple[Resolver, float]:
        settings = preset.settings(
            {"epochs": 4, "mention_epochs": 4, "max_width": 10, "learning_rate": 0.01, **changes}
        )
        resolver = preset.build(settings.model_dump(), inputs).to(on)
        features, began = InMemory(resolver.standardised(raw), documents), time.perf_counter()
        for group in resolver.stages(documents, documents[:2], features):
            train_stages(group, settings, 0, silent, bf16=supports_bf16(on))
        seconds = time.perf_counter() - began
        with torch.no_grad():
            resolver.thresholds = resolver.eval().choose_thresholds(documents[:4], features)
        return resolver, seconds

    @torch.no_grad()
    def resolve(resolver: Resolver, size: int) -> tuple[set[tuple[str, int, int]], float]:
        began, resolved = time.perf_counter(), []
        for batch in (documents[at : at + size] for at in range(0, count, size)):
            bare = list(map(without_labels, batch))
            features = InMemory(resolver.standardised(raw), bare)
            resolved += resolver.resolve(bare, features, list(map(task.granted, batch)))
        seconds = time.perf_counter() - began
        return {(d.id, x.anaphor, x.antecedent) for d in resolved for x in task.as_links(d).links}, seconds

    (_, plain), (resolver, ours), (_, cpu) = train(device, batch_words=1), train(device), train("cpu")
    yield f"{preset.name}, four epochs: {ours:.1f} s; an excerpt a step {plain:.1f} s; on the CPU {cpu:.1f} s", True
    (_, plain), (found, ours) = resolve(resolver, 1), resolve(resolver, count)
    expected, cpu = resolve(copy.deepcopy(resolver).cpu(), count)
    line = f"{preset.name}, resolving {count}: {ours:.2f} s; one at a time {plain:.2f} s; on the CPU {cpu:.2f} s"
    same, links = len(found & expected), len(found | expected)
    yield f"{line}; {same} of {links} links as on the CPU", same >= _LEAST_AGREEMENT * max(links, 1)


def _document(seed: int) -> Document:
    """Eight sentences of eight words, which are numbers. Each mention points to the last one of the same word."""
    draw, places = random.Random(seed), range(1, 64, 4)
    words = [str(draw.randrange(8) if place in places else draw.randrange(8, 40)) for place in range(64)]
    latest, links = {}, []
    for mention, place in enumerate(places):
        if words[place] in latest:
            links.append(Link(mention, latest[words[place]], "coreference"))
        latest[words[place]] = mention
    sentences = [Sentence(start, start + 8) for start in range(0, 64, 8)]
    return Document(str(seed), words, sentences, [Mention(at, at + 1) for at in places], links)
