from itertools import combinations, product

import numpy as np
import pytest
import torch

from heads.batches import Vectors, whole
from heads.mentions.training import gold_classes
from heads.presets import PRESETS
from heads.recipe.examples import Example, gold_examples
from heads.recipe.inventory import Inventory
from heads.recipe.matches import Matches
from heads.recipe.network import LinkHead
from heads.recipe.resolver import Recipe
from heads.recipe.sampling import sample_links
from heads.recipe.windows import windows, with_gold
from heads.resolver import Inputs
from heads.scheme import gold_links
from heads.tasks import LINKS
from tests.support.annotated import build_recipe
from tests.support.schemes import RECIPE_SCHEME

SETTINGS = PRESETS["recipe"].settings({"word_width": 8, "span_width": 8, "hidden": 8})


def nodes_of(document):
    words = torch.randn(len(document.words), 6, generator=torch.Generator().manual_seed(0))
    [window] = windows(document, gold_classes(document), RECIPE_SCHEME)
    return Matches(window, words), Vectors(words, whole(document).lengths)


def example_of(nodes, gold, head):
    return gold_examples([nodes], [with_gold([nodes.window], gold)[0].classes], head.groups)[0]


def network(seed=0):
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        made = LinkHead(SETTINGS, Inputs(task=LINKS, scheme=RECIPE_SCHEME, layer_width=6)).eval()
        made.skip.data.normal_()
    made.state_weights.data *= 20  # so that earlier links matter as much as in a trained head
    return made


def test_words_are_matched_across_plurals_and_case():
    nodes, _ = nodes_of(build_recipe("r", ["Slice [two Tomatoes]", "wash [it]", "stir*", "salt [the tomato]"], []))
    tomatoes, first_step, it, _, null, _, tomato, _ = range(8)
    assert np.flatnonzero(nodes.same_head[tomato]).tolist() == [tomatoes, tomato]
    assert nodes.holds_head[tomato, first_step]
    assert np.flatnonzero(nodes.is_pronoun).tolist() == [it]
    assert not nodes.shared_words[null].any()


def test_the_inventory_follows_what_went_into_what():
    nodes, _ = nodes_of(build_recipe("r", ["take [flour]", "take [salt]", "sift [it]", "knead [the dough]"], []))
    flour, _, salt, _, it, sifting, dough, _ = range(8)
    inventory, window = Inventory([nodes], samples=2), np.array([0])
    for node, antecedents in {
        flour: (None, None),
        salt: (None, None),
        it: (flour, salt),
        dough: (sifting, None),
    }.items():
        chosen, contents = np.zeros((2, 1, 1, 2, 1), dtype=np.uint64)
        for sample, one in enumerate(antecedents):
            if one is not None:
                chosen[0, 0, sample], contents[0, 0, sample] = 1 << one, inventory.holds[0, 0, sample, one]
        inventory.link(node, window, chosen, contents, np.array([[one or 0 for one in antecedents]]))
        inventory.close_step(node + 1, window)

    def marked(sets):
        return [[node for node in range(8) if int(bits) >> node & 1] for bits in sets.ravel()]

    assert marked(inventory.holds[..., dough]) == [[flour, it, sifting, dough], [dough]]
    assert marked(inventory.names[..., it]) == [[flour, it], [salt, it]]
    assert marked(inventory.names[..., dough]) == [[dough], [dough]]
    assert marked(inventory.sets.used) == [[flour, sifting], [salt]]
    assert marked(inventory.sets.absorbed) == [[flour, it, sifting], [salt]]


@torch.no_grad()
def test_sampled_probabilities_are_those_of_the_trained_distribution():
    """Every possible annotation is scored by the training loss, and each link's share of them is added up."""
    nodes, vectors = nodes_of(build_recipe("r", ["take [flour]", "sift [it]", "bake*"], []))
    head, expected, total = network(), np.zeros((6, 6)), 0

    def subsets(anaphor):
        return [[(anaphor, j) for j in some] for n in range(anaphor + 1) for some in combinations(range(anaphor), n)]

    for second, third in product(subsets(2), subsets(4)):
        example = example_of(nodes, {(nodes.window.keys[i], nodes.window.keys[j]): 0 for i, j in second + third}, head)
        scores = head(head.encode(vectors, example.layout), example.choices)
        scores[:, 1:] = torch.tensor([0, -1e9, -1e9])  # the relations are certain, and add no loss
        chance = float((-example.loss(scores)).exp())
        total += chance
        for pair in second + third:
            expected[pair] += chance
    assert total == pytest.approx(1, abs=1e-5)
    [sampled] = sample_links([head], [nodes], vectors, 4000)
    np.testing.assert_allclose(sampled.sum(1), expected[nodes.window.candidates], atol=0.01)


def test_a_beam_drops_what_the_first_head_finds_unlikely_and_the_ensemble_scores_the_rest():
    nodes, vectors = nodes_of(build_recipe("r", ["take [flour]", "take [salt]", "sift [it]", "bake*"], []))
    first, second = network(0), network(1)

    def shares(heads, beam):
        return sample_links(heads, [nodes], vectors, 64, beam)[0]

    np.testing.assert_allclose(shares([first, second], 1e-20), shares([first, second], 0), atol=1e-6)
    assert np.abs(shares([first, second], 0) - shares([first], 0)).max() > 0.05
    # With room for one choice a round, each link is certain or absent, and the second head has no say in which.
    narrow = shares([first, second], 0.99999).sum(1)
    assert set(narrow.round(4)) == {0, 1}
    np.testing.assert_allclose(narrow, shares([first, network(2)], 0.99999).sum(1), atol=1e-6)


@torch.no_grad()
def test_the_skip_connection_reads_a_candidates_verb_and_the_word_before_it():
    nodes, vectors = nodes_of(build_recipe("r", ["take some [flour]", "sift [it]"], []))
    head = network()
    layout = example_of(nodes, {}, head).layout
    outputs = dict(zip(map(tuple, layout.pairs.T.tolist()), head.encode(vectors, layout).outputs, strict=True))
    (of_verb, of_before), (flour, it) = head.skip.chunk(2), (0, 2)
    torch.testing.assert_close(outputs[it, flour], (of_verb @ vectors.words[0] + of_before @ vectors.words[1]) / 6**0.5)
    assert not outputs[it, it].any()


@pytest.mark.parametrize(("activation", "same"), [("gelu", True), ("tanh", False)])
@torch.no_grad()
def test_gelu_gives_every_span_vector_the_same_length(activation, same):
    nodes, vectors = nodes_of(build_recipe("r", ["take some [flour]", "sift [it]"], []))
    settings = SETTINGS.model_copy(update={"span_activation": activation, "recurrent": False})
    head = LinkHead(settings, Inputs(task=LINKS, scheme=RECIPE_SCHEME, layer_width=6)).eval()
    head.last.weight.copy_(torch.eye(8))
    lengths = head.encode(vectors, example_of(nodes, {}, head).layout).lasts.norm(dim=1)
    assert (lengths.tolist() == pytest.approx([0.7 * 8**0.5] * 4, rel=0.01)) == same


@pytest.mark.parametrize(("weight", "probability", "threshold"), [(0, 0.8, 0.5), (0.5, 0.6, 0.25), (1, 0.4, 0.05)])
def test_a_wrong_relation_costs_a_link_its_share_of_credit(weight, probability, threshold):
    class Fixed(Recipe):
        def link_probabilities(self, windows, features):
            return [np.array([[0.4, 0.3, 0.1], [0, 0, 0]])]

        def _mentions(self, documents, features, given):
            return super()._mentions(documents, features, list(map(LINKS.granted, documents)))

    document = build_recipe("r", ["take [flour]", "sift [it]"], [(1, 0, "phrase", "bridging")])
    resolver = Fixed(
        SETTINGS.model_copy(update={"relation_weight": weight}), Inputs(task=LINKS, scheme=RECIPE_SCHEME, layer_width=6)
    )
    resolver.thresholds = resolver.choose_thresholds([document], None)
    [link] = resolver.resolve([document], None, None)[0].links
    assert (link.relation, link.probability, resolver.thresholds["link"]) == ("coreference", probability, threshold)


@torch.no_grad()
def test_a_batch_has_the_loss_of_its_recipes():
    documents = [
        build_recipe("a", ["take [flour]", "sift [it]", "bake*"], [(1, 0, "phrase", "coreference")]),
        build_recipe("b", ["boil water", "stir"], []),
        build_recipe("c", ["heat [some oil] up", "stir*"], [(1, 0, "step", "bridging"), (1, 0, "phrase", "bridging")]),
    ]
    head, (all_nodes, vectors) = network(), zip(*map(nodes_of, documents), strict=True)
    examples = [example_of(n, gold_links(d, RECIPE_SCHEME), head) for n, d in zip(all_nodes, documents, strict=True)]

    def loss(example, inputs):
        return float(example.loss(head(head.encode(inputs, example.layout), example.choices)))

    assert loss(Example.join(examples), Vectors.join(vectors)) == pytest.approx(sum(map(loss, examples, vectors)))
