"""Talk stays in a document, and leaves its views."""

import csv
import json
from dataclasses import replace

import pytest

import pipeline
from pipeline.render.html.rendering import render_fragment
from pipeline.render.terminal.resolved import show_resolved
from storage.document import Transfer
from tools.narrations import labelled_narration

NARRATION = """# Leeks
Hi guys, welcome to [my channel].
I've got [two leeks] here, and [a lemon] for later.
* First I'll slice [them|C leeks].
You can discard [the tops].
* Fry [them|N them] in [butter].
Here is [our topping|B @fry].
* Spoon [it|C topping] over [the rice].
Thanks for watching.
"""
STEPS = ("First I'll slice them", "Fry them in butter", "Spoon it over the rice")
TALK = ("guys", "channel", "lemon", "tops", "topping", "watching")


@pytest.fixture
def narration():
    return labelled_narration(NARRATION)


def view(document, folder, name):
    path = folder / f"view.{'txt' if name in ('text', 'history') else name}"
    pipeline.write([document], path, format=name)
    return path.read_text("utf-8")


@pytest.mark.parametrize("name", ["text", "history", "csv", "dot", "svg"])
def test_no_view_has_talk_but_each_has_what_a_step_takes_from_it(narration, tmp_path, name):
    shown = view(narration, tmp_path, name)
    assert "two leeks" in shown
    assert not [word for word in TALK if word in shown]


def test_steps_are_numbered_without_gaps(narration, tmp_path, capsys):
    assert view(narration, tmp_path, "text").splitlines()[1:] == [
        "1. First I'll slice them [two leeks].",
        "2. Fry them [two leeks] in butter.",
        "3. Spoon it [two leeks, butter] over the rice.",
    ]
    rows = csv.DictReader(view(narration, tmp_path, "csv").splitlines())
    assert [(row["step"], row["antecedent_step"]) for row in rows] == [("1", ""), ("2", "1"), ("3", "2")]
    show_resolved(narration)
    printed = capsys.readouterr().out
    assert "1. First I'll slice [them ← two leeks]" in printed
    assert "3. Spoon [it ← step 2] over" in printed


@pytest.mark.parametrize("has_flow", [False, True])
def test_an_ingredient_of_talk_enters_the_graph_at_the_step_that_uses_it(narration, has_flow):
    slicing, frying, spooning = narration.step_numbers
    flow = [Transfer(slicing, frying), Transfer(frying, spooning), Transfer(spooning, "dish")] if has_flow else []
    graph = pipeline.flow_graph(replace(narration, flow=flow))
    assert graph.actions == STEPS
    assert [(edge.source, edge.target) for edge in graph.edges] == [(0, 1), (1, 2), (2, 3)]
    assert {food.name: food.steps for food in graph.ingredients} == {
        "two leeks": (0,),
        "butter": (1,),
        "the rice": (2,),
    }
    assert [state.step for state in graph.ingredients[0].history] == [0, 1, 2]
    assert not graph.discards


def test_a_page_draws_the_steps_alone(narration):
    page = render_fragment(narration)
    assert page.count('<g class="step"') == len(STEPS)
    assert "them (1) → two leeks," in page
    assert not [word for word in TALK if word in page]


def test_a_narration_without_steps_says_so(narration, tmp_path, capsys):
    all_talk = replace(narration, sentences=[replace(sentence, instruction=False) for sentence in narration.sentences])
    show_resolved(all_talk)
    assert "no steps" in capsys.readouterr().out
    assert pipeline.flow_graph(all_talk).actions == ()
    assert "slice" not in render_fragment(all_talk)
    assert "slice" not in view(all_talk, tmp_path, "svg")


def test_json_lines_keeps_talk_and_marks_nothing_else(narration, tmp_path):
    record = json.loads(view(narration, tmp_path, "jsonl"))
    marks = [sentence.get("instruction", "absent") for sentence in record["sentences"]]
    assert marks == ["absent" if sentence.instruction else False for sentence in narration.sentences]
    assert pipeline.read(tmp_path / "view.jsonl")[0].sentences == narration.sentences
