"""The recipe flow graph corpus as a format, and the scores of a flow."""

from dataclasses import replace

import pytest

import pipeline
from pipeline import PipelineError, PipelineWarning, Transfer
from tests.support.corpora import save

# Each row has a word, its part of speech, its tag, the row that it flows into, that edge's label, and further edges.
ROWS = """\
Boil VV0 B-Ac 15 f-eq [(20,'f-part-of')]
rice NN1 B-F 1 t _
. . O 0 root _
Heat VV0 B-Ac 9 t-comp _
the AT O 0 root _
oven NN1 B-T 4 t _
. . O 0 root _
Enjoy VV0 O 0 root _
! ! O 0 root _
Fry VV0 B-Ac 14 d _
sliced VVN B-Ac 10 t _
leeks NN2 B-F 11 t _
and CC O 0 root _
add VV0 B-Ac 17 t _
rice NN1 B-F 14 t _
to TO O 0 root _
coat VV0 B-Ac 19 d _
. . O 0 root _
Bring VV0 B-Ac 0 root _
stock NN1 B-F 19 t _
"""


def table(rows=ROWS):
    lines = []
    for number, row in enumerate(rows.splitlines(), start=1):
        word, part_of_speech, tag, head, label, further = row.split()
        lines.append("\t".join([str(number), word, "_", part_of_speech, tag, "_", head, label, further, "_"]))
    return "\n".join(lines) + "\n\n"


@pytest.fixture
def gold(tmp_path):
    return pipeline.read(save(tmp_path, "recipes.conllu", table()))[0]


def with_flow(gold, *transfers):
    return replace(gold, actions=(), flow=[Transfer(*transfer) for transfer in transfers])


def test_a_block_is_a_recipe_with_the_edges_by_which_food_flows(tmp_path):
    first, second = pipeline.read(save(tmp_path, "recipes.conllu", table() * 2))
    assert (first.id, second.id) == ("recipes-1", "recipes-2")
    assert first.text == "Boil rice. Heat the oven. Enjoy! Fry sliced leeks and add rice to coat. Bring stock"
    verbs = [first.words[action.word] for action in first.actions]
    edges = {
        verb: [verbs[index] for index in action.successors] for verb, action in zip(verbs, first.actions, strict=True)
    }
    assert edges == {
        "Boil": ["add", "Bring"],
        "Heat": [],
        "Fry": ["add"],
        "add": ["coat"],
        "coat": ["Bring"],
        "Bring": [],
    }
    assert first.flow == with_flow(first, (0, 4), (0, 5), (3, 4), (4, 5), (5, "dish")).flow


def test_an_edge_to_no_word_is_a_fault_and_a_misnumbered_row_an_error(tmp_path):
    with pytest.warns(PipelineWarning, match=r"a\.conllu:10: an edge leads to '99'"):
        pipeline.read(save(tmp_path, "a.conllu", table(ROWS.replace("B-Ac 14 d", "B-Ac 99 d"))))
    with pytest.raises(PipelineError, match="word 2 of this recipe is numbered 3"):
        pipeline.read(save(tmp_path, "b.conllu", table().replace("\n2\t", "\n3\t")))


def test_a_step_stands_for_its_actions_and_one_without_any_is_passed_through(gold):
    scores = pipeline.score([gold], [with_flow(gold, (0, 2), (2, 4), (1, 3), (3, 4), (4, 5))]).scores
    assert tuple(scores.action_edges) == (4, 5, 4, 5)
    assert tuple(scores.far_edges) == (1, 1, 1, 2)
    assert tuple(scores.chain_edges) == (3, 5, 3, 5)


def test_gold_without_links_has_only_the_figures_of_its_flow(gold):
    figures = pipeline.score([gold], [gold]).to_json()
    assert (figures["action_edges"]["f1"], figures["far_edges"]["f1"]) == (1, 1)
    assert "links" not in figures and "mentions" not in figures


def test_two_flows_are_compared(gold):
    recipes = [gold, replace(gold, id="other", words=("Steam", *gold.words[1:]))]
    worse = [with_flow(recipe, (0, 1)) for recipe in recipes]
    assert list(pipeline.score(recipes, recipes, against=worse).against) == ["action_edges", "far_edges"]


def test_the_public_corpus_has_its_known_baseline(data):
    recipes = pipeline.read(data / "recipe-flow-graphs" / "dev.conllu", strict=True)
    scores = pipeline.score(recipes, recipes).scores
    assert (len(recipes), scores.action_edges.gold, round(100 * scores.chain_edges.f1, 1)) == (30, 309, 75.9)
