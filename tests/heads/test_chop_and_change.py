import pytest
import torch

from heads.batches import Vectors
from heads.chop_and_change.graph import Graph
from heads.chop_and_change.loss import LinkExample, LinkLoss
from heads.chop_and_change.network import LinkNetwork
from heads.chop_and_change.settings import ChopAndChangeSettings
from heads.mentions.head import ScoredSpans
from heads.resolver import Inputs
from heads.spans import Spans, all_spans
from heads.tasks import LINKS
from tests.support.annotated import recipes
from tests.support.concatenated_pairs import ConcatenatedPairHead
from tests.support.schemes import RECIPE_SCHEME

LENGTHS = torch.tensor([3, 1, 5, 4])


def inputs(frame_width=0):
    return Inputs(task=LINKS, scheme=RECIPE_SCHEME, layer_width=6, frame_rows=5, frame_width=frame_width)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("distance", ["steps", "tokens"])
@pytest.mark.parametrize("frame_width", [0, 7])
def test_pair_head_equals_one_that_builds_the_wide_vector(distance, frame_width):
    network = LinkNetwork(ChopAndChangeSettings(distance=distance), inputs(frame_width)).eval()
    vectors = Vectors(torch.randn(13, 6), LENGTHS, torch.randn(4, 5, 7), torch.tensor([True, True, False, True]))
    graph = Graph.of(LENGTHS, all_spans(LENGTHS, max_width=3, nulls=True))
    results = []
    for head in (network.pair, ConcatenatedPairHead(network.pair)):
        network.zero_grad()
        encoded = network.encode(vectors, graph)
        scores = head.score(encoded, encoded.pairs(graph.pairs(RECIPE_SCHEME)))
        scores.square().sum().backward()
        results.append((scores, [weight.grad for weight in network.parameters()]))
    assert results[0][0].std() > 1e-3
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-4)


def test_pairs_go_from_phrases_and_nulls_to_every_span_of_earlier_steps(monkeypatch):
    graph = Graph.of(LENGTHS, all_spans(LENGTHS, max_width=3, nulls=True))
    keys, steps = graph.spans.as_keys(), graph.steps.tolist()
    everything = range(len(keys))
    expected = [[i, j] for i in everything for j in everything if steps[j] < steps[i] and keys[i][2] != "step"]
    monkeypatch.setattr("heads.chop_and_change.graph.BLOCK_PAIRS", 50)
    assert graph.pairs(RECIPE_SCHEME).T.tolist() == expected
    assert max(block.shape[1] for block in graph.pair_blocks(RECIPE_SCHEME)) <= 50 + len(keys) < len(expected)


@pytest.mark.parametrize(("distance", "bins"), [("steps", [1, 1, 2, 2, 1]), ("tokens", [3, 2, 30, 30, 30])])
def test_distance_counts_steps_or_tokens_up_to_thirty(distance, bins):
    graph = Graph.of(torch.tensor([3, 40, 2]), Spans.of([(1, 2, "phrase"), (3, 43, "null"), (44, 45, "phrase")]))
    network = LinkNetwork(ChopAndChangeSettings(distance=distance), inputs())
    pairs = network.encode(Vectors(torch.zeros(45, 6), graph.lengths), graph).pairs(graph.pairs(RECIPE_SCHEME))
    assert (pairs.features[:5, 0] + 1).tolist() == bins


def test_training_adds_the_wrong_spans_that_look_most_like_mentions():
    [document] = recipes(1)
    spans = Spans.of([(0, 1, "phrase"), (1, 3, "phrase"), (2, 3, "phrase"), (3, 4, "phrase")])
    likely = torch.tensor([0.1, 0.9, 0.8, 0.3])
    scored = ScoredSpans(spans, torch.stack([1 - likely, likely], dim=1))
    gold, wider = (
        set(LinkExample.of(document, RECIPE_SCHEME, each, 0.5).graph.spans.as_keys()) for each in (None, scored)
    )
    assert wider - gold == {(2, 3, "phrase"), (3, 4, "phrase")}


def test_a_step_draws_its_random_numbers_in_the_order_that_keeps_each_seeds_model(monkeypatch):
    [document] = recipes(1)
    settings = ChopAndChangeSettings()
    network = LinkNetwork(settings, inputs())
    example = LinkExample.of(document, RECIPE_SCHEME)
    draws = []
    for name, layer in network.named_children():
        layer.register_forward_hook(lambda *_, name=name: draws.append(name))
    vectors = Vectors(torch.randn(len(document.words), 6), example.graph.lengths)
    monkeypatch.setattr("heads.negatives.generator", lambda: draws.append("sample of pairs"))
    monkeypatch.setattr("heads.chop_and_change.loss.generator", lambda: draws.append("sample of relations"))

    LinkLoss(network, [example], settings)([0], vectors)
    assert draws == ["words", "parts", "sample of pairs", "pair", "sample of relations", "relation"]
