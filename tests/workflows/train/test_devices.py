"""Heads on a GPU, and on a stand-in for one, which counts how often it is waited for."""

from collections import Counter
from dataclasses import replace
from functools import partial

import pytest
import torch

import pipeline
from heads import trainer
from heads.crossing import run_on, to_cpu, to_device
from heads.recipe import sampling
from heads.recipe.network import WindowLstm
from heads.spans import Spans
from pipeline import Transfer
from tests.support.annotated import dialogues, recipes
from tests.support.caches import fill_cache
from tests.support.devices import ELSEWHERE, OtherDevice, counting, standing_in
from tests.support.encoders import needs_gpu
from tests.support.manual import ROOT


def with_flow_and_types(document):
    mentions = [replace(mention, meta={"type": "food"}) for mention in document.mentions]
    return replace(document, mentions=mentions, flow=[Transfer(0, 2), Transfer(2, 3), Transfer(3, "dish")])


def with_talk(document):
    first, *others = document.sentences
    return replace(document, sentences=[replace(first, instruction=False), *others])


TINY = {"hidden": 4, "word_width": 4, "epochs": 1, "mention_epochs": 1, "learning_rate": 0.05}
RECIPE = {"word_components": 3, "ensemble": 1, "mention_ensemble": 1, "readings": 2}
ALL_HEADS = {"ensemble": 2, "recurrent": True, "flow_ensemble": 1, "flow_epochs": 1, "mention_types": "food,tool"}
OTHER_LAYERS = {"word_components": 0, "optimiser": "muon", "span_activation": "tanh", "channel": "product"}
MODELS = {
    "recipe with all its heads": ("recipe", [with_flow_and_types(recipe) for recipe in recipes(3)], RECIPE | ALL_HEADS),
    "recipe with other layers": ("recipe", recipes(3), RECIPE | OTHER_LAYERS),
    "recipe for speech": ("recipe", [with_talk(recipe) for recipe in recipes(3)], RECIPE),
    "chop-and-change": ("chop-and-change", recipes(3), {}),
    "own head": (f"{ROOT}/examples/own_head.py:OwnHead", recipes(3), {"width": 4}),
    "dialogue": ("dialogue", dialogues(3, turns=2), {"ensemble": 2, "split_antecedents": True}),
    "two-stage": ("two-stage", dialogues(3, turns=2), {}),
    "end-to-end": ("end-to-end", dialogues(3, turns=2), {}),
}
MOST_BLOCKING_IN_A_STEP = {"own head": 2, "end-to-end": 5}
"""The others wait for their scores, and send the gradients of those back."""
MOST_SENT_IN_A_STEP = {"chop-and-change": 3, "end-to-end": 2}
"""Copies that do not wait. `chop-and-change` sends its graph, and then each head's pairs as they are drawn."""
MOST_BLOCKING_IN_A_BATCH = {"recipe with all its heads": 7, "recipe for speech": 5}
"""Beside one wait for each round of sampling."""
OF_THE_OWN_HEAD = "forward < _call_users"
"""What the example's own `forward` asks for. It is called for each document."""


@pytest.fixture(params=["meta", pytest.param("cuda", marks=needs_gpu())])
def device(request, monkeypatch):
    if request.param == "cuda":
        yield "cuda"
        return
    with standing_in(monkeypatch) as name:
        yield name


@pytest.fixture
def steps(monkeypatch):
    """The traffic of each training step but a stage's first, which also brings over the masks of dropout.

    Every batch has all the examples, so that a copy for each of them would show.
    """
    counted = []
    learn = trainer._Run._learn

    def learn_twice(run):
        learn(run)
        with counting() as traffic:
            learn(run)
        counted.append(traffic)

    monkeypatch.setattr(trainer, "batches", lambda sizes, words, order: [order])
    monkeypatch.setattr(trainer._Run, "_learn", learn_twice)
    return counted


@pytest.fixture
def rounds(monkeypatch):
    """The traffic of each round of sampling."""
    counted = []
    draw = sampling._Sampler.draw

    def counted_draw(sampler, this_round):
        with counting() as traffic:
            counted.append(traffic)
            return draw(sampler, this_round)

    monkeypatch.setattr(sampling._Sampler, "draw", counted_draw)
    return counted


@pytest.mark.parametrize("name", MODELS)
def test_a_model_seldom_waits_for_its_device_and_predicts_the_same_on_another(device, name, steps, rounds, tmp_path):
    preset, corpus, settings = MODELS[name]
    cache = fill_cache(tmp_path / "cache", corpus, width=4, segment_vectors=lambda _, step: torch.arange(20.0) * step)
    pipeline.train(corpus, cache=cache, out=tmp_path / "m", preset=preset, settings=TINY | settings, device=device)
    assert steps
    for step in steps:
        assert len(step.blocking) <= MOST_BLOCKING_IN_A_STEP.get(name, 2), step
        assert len(step.sent) <= MOST_SENT_IN_A_STEP.get(name, 1), step

    load = partial(pipeline.load, tmp_path / "m", preset=preset)
    model = load(device=device)
    model.predict(corpus[:1], cache=cache)  # This brings the weights over.
    for given in (True, False):
        rounds.clear()
        with counting() as batch:
            there = model.predict(corpus, cache=cache, gold_mentions=given)
        assert all(len(one.blocking) <= 1 and len(one.sent) <= 1 for one in rounds)
        waits = Counter(batch.blocking) - Counter(place for one in rounds for place in one.blocking)
        ours = [place for place in waits.elements() if not place.startswith(OF_THE_OWN_HEAD)]
        assert len(ours) <= MOST_BLOCKING_IN_A_BATCH.get(name, 4), waits
        assert len(batch.sent) - len(rounds) <= 6, batch

        for found, expected in zip(
            there, load(device="cpu").predict(corpus, cache=cache, gold_mentions=given), strict=True
        ):
            assert [(m.start, m.end, m.meta) for m in found.mentions] == [
                (m.start, m.end, m.meta) for m in expected.mentions
            ]
            assert found.clusters == expected.clusters
            assert probabilities(found) == pytest.approx(probabilities(expected), abs=1e-3)


def probabilities(document):
    return [item.probability for item in (*document.links, *document.flow)]


def test_the_stand_in_counts_what_a_gpu_waits_for():
    with OtherDevice():
        there = torch.arange(4.0).to(ELSEWHERE)
        waits = [
            lambda: torch.ones(2).to(ELSEWHERE),
            there.cpu,
            there.tolist,
            there.unique,
            lambda: float(there.sum()),
            lambda: there[there > 1],
            lambda: there[torch.tensor([1, 2])],
            lambda: torch.repeat_interleave(there.long()),
        ]
        for wait in waits:
            with counting() as traffic:
                wait()
            assert len(traffic.blocking) == 1


def test_a_batch_of_any_types_crosses_as_one_copy_and_comes_back_as_one():
    spans = Spans.of([(0, 2, "phrase"), (1, 4, "null")])
    batch = ([torch.tensor([True, False, True]), None], torch.randn(3, 5).T, spans, torch.zeros(2, 0), torch.tensor(7))
    with OtherDevice(), counting() as traffic:
        there = to_device(batch, ELSEWHERE)
        back = to_cpu(there)
    assert (len(traffic.sent), len(traffic.blocking)) == (1, 1)
    assert there[2].starts.device == ELSEWHERE
    assert (back[2].as_keys(), back[2].total_width) == (spans.as_keys(), 5)
    torch.testing.assert_close((*back[:2], *back[3:]), (*batch[:2], *batch[3:]), rtol=0, atol=0)


def test_batches_cross_together_until_they_fill_the_room(monkeypatch):
    monkeypatch.setattr("heads.crossing._GROUP_BYTES", 24)
    batches = [(number, torch.full([2], float(number))) for number in range(7)]
    with OtherDevice(), counting() as traffic:
        sums = [(number, float(total)) for number, total in run_on(ELSEWHERE, torch.sum, batches)]
    assert sums == [(number, 2 * number) for number in range(7)]
    assert (len(traffic.sent), len(traffic.blocking)) == (3, 3)


def test_off_the_cpu_the_lstm_is_one_call_on_a_packed_sequence(monkeypatch):
    lstm, nodes, counts = WindowLstm(6), torch.randn(13, 6), [3, 1, 5, 4]
    expected = lstm(nodes, counts)
    calls, forward = [], torch.nn.LSTM.forward
    monkeypatch.setattr(torch.nn.LSTM, "forward", lambda layer, given: calls.append(given) or forward(layer, given))
    with OtherDevice():
        found = lstm.to(ELSEWHERE)(nodes.to(ELSEWHERE), counts).cpu()
    torch.testing.assert_close(found, expected)
    assert [call.batch_sizes.tolist() for call in calls] == [[4, 3, 3, 2, 1]]


@pytest.mark.parametrize(
    ("count", "scheduler", "expected"), [(1, None, "cpu"), (100, None, "cuda"), (1, "never reached", "auto")]
)
def test_auto_is_the_cpu_for_a_short_text_and_is_left_to_the_workers_of_a_scheduler(
    count, scheduler, expected, monkeypatch
):
    monkeypatch.setattr("features.hardware.try_device", lambda device: ("cuda", None))
    places = []
    monkeypatch.setattr("workflows.resolving.batches.resolve_in_batches", lambda *_, place, **__: places.append(place))
    pipeline.load("recipe").stream(recipes(count), scheduler=scheduler)
    assert [place.device for place in places] == [expected]
