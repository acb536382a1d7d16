import pytest

from pipeline import PipelineError, Transfer
from tools.labels import written_recipes
from tools.written_recipes import labelled_recipe, read_written

MARKED = """# Leeks on toast

{1>none}Heat [the grill]. {2>3,4}Trim [the leeks] and {3>discarded}discard [the roots|B 2.leeks].
{4>6}Fry[|N 2.leeks] in [the butter]. {5}Toast [the bread] and {6}add [the leek mixture|B 4].
"""


def test_the_marks_give_steps_links_and_flow_and_leave_the_text():
    recipe = labelled_recipe(MARKED)

    def shown(index):
        mention = recipe.mentions[index]
        return mention.kind, " ".join(recipe.words[mention.start : mention.end])

    assert recipe.id == "written-leeks-on-toast"
    assert "Trim the leeks and discard the roots.\nFry in the butter." in recipe.text
    assert [recipe.words[step.start] for step in recipe.sentences] == ["Heat", "Trim", "discard", "Fry", "Toast", "add"]
    assert [(shown(link.anaphor), link.relation, shown(link.antecedent)) for link in recipe.links] == [
        (("phrase", "the roots"), "bridging", ("phrase", "the leeks")),
        (("null", "Fry in the butter"), "near-identity", ("phrase", "the leeks")),
        (("phrase", "the leek mixture"), "bridging", ("step", "Fry in the butter")),
    ]
    flow = [(1, 2), (1, 3), (2, "discarded"), (3, 5), (4, 5), (5, "dish")]
    assert recipe.flow == tuple(Transfer(step, to) for step, to in flow)


@pytest.mark.parametrize(
    ("right", "slip", "message"),
    [
        ("{5}", "{7}", "step 5 is due"),
        ("[the bread]", "[the bread", "A mark is faulty"),
        ("|B 4]", "|X 4]", "A mark is faulty"),
        ("[the bread]", "[the brea]d", "does not start and end with a word"),
        ("|B 4]", "|B 6]", "in no earlier step"),
        ("|B 4]", "|B 4.leeks]", "fits 0 mentions"),
        ("{4>6}", "{4>2}", "not to a later step"),
        ("in [the butter]. {5}Toast [the bread]", "in [the fat] of [the pan]. {5}Toast [it|C 4.the]", "fits 2"),
        ("{1>none}Heat", "Heat {1>none}", "does not stand there"),
    ],
)
def test_a_slip_is_refused_with_its_file_and_recipe(tmp_path, right, slip, message):
    (tmp_path / "slips.md").write_text(MARKED.replace(right, slip))
    with pytest.raises(PipelineError, match=f"slips.md, 'Leeks on toast': .*{message}"):
        read_written(tmp_path)


def test_the_written_recipes_load_under_names_of_their_own():
    recipes = written_recipes()
    assert len({recipe.id for recipe in recipes}) == len(recipes) == 130
    assert all(recipe.links and recipe.flow[-1].to == "dish" for recipe in recipes)
