"""What the bundled models make of a cook's speech, on real BERT."""

import pytest

import pipeline
from workflows.bundled import MODELS

CHATTER = [
    "Today we are making a mushroom omelet.",
    "First, slice the mushrooms.",
    "Now I'm going to fry them for about ten to fifteen minutes.",
    "Fold it in half and slide it onto a plate.",
    "Thanks for watching and check out my playlist and subscribe to my channel.",
]
SAME_SENTENCE = [
    "Slice the onions.",
    "Now I'm taking the tortillas and I'm going to cut them into strips.",
    "Next we've got some carrots and we'll peel them.",
]
UNPUNCTUATED = [
    "grate two potatoes and put them on a tray",
    "now you want to cover them with another",
    "butter paper and then we are going to",
    "fry them and that is my homemade hash",
    "brown i hope you enjoyed this one guys",
]


@pytest.fixture(scope="module")
def resolve():
    model = pipeline.load()

    def resolve_cues(cues):
        blocks = [f"00:{3 * n:02}.000 --> 00:{3 * n + 3:02}.000\n{cue}\n" for n, cue in enumerate(cues)]
        return model.resolve("\n".join(["WEBVTT\n", *blocks]))

    return resolve_cues


@pytest.mark.pretrained
def test_the_announced_dish_and_the_sign_off_are_no_steps_and_bring_no_ingredient(resolve):
    graph = pipeline.flow_graph(resolve(CHATTER))
    assert len(graph.actions) == 4
    assert "slice" in graph.actions[0] and "plate" in graph.actions[-1]
    assert [ingredient.name for ingredient in graph.ingredients] == ["the mushrooms"]


@pytest.mark.pretrained
def test_a_pronoun_finds_its_food_in_the_same_sentence(resolve, tmp_path):
    pipeline.write([resolve(SAME_SENTENCE)], tmp_path / "steps.txt", format="text")
    steps = (tmp_path / "steps.txt").read_text()
    assert "cut them [the tortillas]" in steps and "peel them [some carrots]" in steps


@pytest.mark.pretrained
def test_unpunctuated_captions_give_each_action_and_no_sign_off(resolve):
    actions = pipeline.flow_graph(resolve(UNPUNCTUATED)).actions
    assert len(actions) == 4
    assert all(verb in action for verb, action in zip(["grate", "put", "cover", "fry"], actions, strict=True))


@pytest.mark.pretrained
def test_captions_that_are_steps_keep_them_all(resolve):
    document = resolve(["Slice the leeks.", "Fry them.", "Enjoy.", "It keeps for a week."])
    assert len(document.step_numbers) == 4


def test_the_recipe_models_stay_within_20_mb():
    assert sum(file.stat().st_size for file in MODELS.glob("*recipe/*")) < 20_000_000
