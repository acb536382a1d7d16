"""The chop-and-change heads on gold spans."""

import tempfile
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import torch
import transformers
from torch.nn import functional

import pipeline
from benchmarks.extraction.processes import run_python
from benchmarks.training.concatenated_pairs import ConcatenatedPairHead
from heads.batches import InMemory, Vectors, batches, whole
from heads.chop_and_change.loss import LinkExample
from heads.chop_and_change.network import PairHead
from heads.chop_and_change.resolver import ChopAndChange
from heads.scheme import NO_RELATION
from workflows.train.plan import TrainingPlan, plan_training
from workflows.trained_heads import inputs_of
from workflows.vectors import CachedVectors

_REPEATS = 5


def epoch(options: Namespace) -> Iterator[str]:
    """The rival runs the frozen encoder once a recipe and epoch, for all heads together, and then the same heads."""
    plan, cached = _plan(options)
    name = plan.origin.text.encoder.model
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    encoder = transformers.AutoModel.from_pretrained(name, dtype=torch.float32, add_pooling_layer=False).eval()

    documents = sorted(plan.train, key=lambda document: len(document.words))

    @torch.no_grad()
    def live(batch_size: int) -> Iterator[Vectors]:
        for first in range(0, len(documents), batch_size):
            batch = [list(document.words) for document in documents[first : first + batch_size]]
            tokens = tokenizer(batch, is_split_into_words=True, padding=True, return_tensors="pt")
            for row, states in enumerate(encoder(**tokens).last_hidden_state):
                firsts = [tokens.word_to_tokens(row, word).start for word in range(len(batch[row]))]
                yield Vectors(states[firsts], whole(documents[first + row]).lengths)

    def read() -> Iterator[Vectors]:
        return (cached([whole(document)]) for document in documents)

    difference = (next(live(1)).words - next(read()).words).abs().max()
    resolver, held = plan.preset.build(plan.origin.settings, inputs_of(plan.origin)), []
    resolver.measure(plan.train, cached)

    def load(source: Iterator[Vectors]) -> None:
        held[:] = [InMemory(resolver.standardised(lambda _: next(source)), documents)]

    load(read())
    stages = [stage for group in resolver.stages(plan.train, [], lambda asked: held[0](asked)) for stage in group]
    optimisers = [torch.optim.AdamW(stage.network.parameters(), fused=True) for stage in stages]

    def run(source: Iterator[Vectors]) -> None:
        load(source)
        for stage, optimiser in zip(stages, optimisers, strict=True):
            for batch in batches(stage.sizes, plan.settings.batch_words):
                optimiser.zero_grad()
                stage.loss(batch).backward()
                optimiser.step()

    run(read())
    ours = median(_seconds(run, read()) for _ in range(_REPEATS))
    yield f"{len(plan.train)} recipes, {name}; the two sources differ by at most {difference:.1e}"
    yield f"an epoch of all three heads from the cache, read anew (median of {_REPEATS}): {ours:.2f} s"
    for batch_size in (1, 8):
        theirs = _seconds(run, live(batch_size))
        yield f"fp32 encoder, sorted batches of {batch_size}: {theirs:.1f} s, {theirs / ours:.1f} times as long"


def pairs(options: Namespace) -> Iterator[str]:
    """Forward and backward passes of the pair head over the same batches, with the same weights."""
    plan, cached = _plan(options)
    resolver = plan.preset.build(plan.origin.settings, inputs_of(plan.origin))
    assert isinstance(resolver, ChopAndChange)
    resolver.measure(plan.train, cached)
    groups = batches([len(document.words) for document in plan.train], plan.settings.batch_words)
    joined = [
        (
            LinkExample.join([LinkExample.of(plan.train[index], plan.origin.scheme, None, 0) for index in group]),
            resolver.standardised(cached)([whole(plan.train[index]) for index in group]),
        )
        for group in groups
    ]

    def run(head: PairHead | ConcatenatedPairHead) -> None:
        for example, vectors in joined:
            encoded = resolver.links.encode(vectors, example.graph)
            logits = head.score(encoded, encoded.pairs(example.pairs))
            functional.binary_cross_entropy_with_logits(logits, (example.relations != NO_RELATION).float()).backward()

    heads = resolver.links.pair, ConcatenatedPairHead(resolver.links.pair)
    rounds = [[_seconds(run, head) for head in heads] for _ in range(_REPEATS)]
    ours, theirs = map(median, zip(*rounds, strict=True))
    yield f"{sum(len(example.relations) for example, _ in joined):,} pairs, median of {_REPEATS}"
    yield f"our pair head: {ours:.2f} s"
    yield f"with the concatenated vector: {theirs:.2f} s, {theirs / ours:.1f} times as long"


def model(options: Namespace) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as scratch:
        places = (
            options.data / "chop-and-change" / "train",
            "--cache",
            options.recipe_cache,
            "--out",
            Path(scratch, "m"),
        )
        run = run_python("-m", "pipeline", "train", *places, "--preset", "chop-and-change", "--set", "spans=gold")
    yield f"`pipeline train --set spans=gold` on all recipes: {run.wall_s:.0f} s, {run.peak_mib:.0f} MiB"


def _plan(options: Namespace) -> tuple[TrainingPlan, CachedVectors]:
    cache, documents = pipeline.Cache(options.recipe_cache), pipeline.read(options.data / "chop-and-change" / "train")
    plan = plan_training(
        documents[: options.recipes],
        dev=documents[-1:],
        cache=cache,
        preset="chop-and-change",
        settings={"spans": "gold"},
        visual_features="none",
    )
    torch.manual_seed(0)
    return plan, CachedVectors(cache, plan.origin.text, plan.origin.layers, None)


def _seconds(work: Callable[..., None], *arguments: object) -> float:
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began
