import json
from dataclasses import replace

import pytest

import pipeline
from pipeline import Transfer
from storage.sameness import Seen
from storage.unlabelled import without_labels
from tests.support.annotated import recipes
from tools.labels import LABELS, TEXTS, attached, detached, model_labelled


def test_labels_hold_no_word_and_return_to_the_same_words_only():
    [recipe] = recipes(1)
    recipe = replace(recipe, flow=[Transfer(0, 1), Transfer(0, "discarded"), Transfer(1, "dish")])
    line, bare = detached(recipe), without_labels(recipe)
    assert not any(f'"{word}"' in line for word in recipe.words)
    [back] = attached([line], [bare])
    assert (back.sentences, back.mentions, back.links) == (recipe.sentences, recipe.mentions, recipe.links)
    assert back.flow == recipe.flow
    with pytest.raises(pipeline.PipelineError, match="not those that were labelled"):
        attached([line], [replace(bare, words=("other", *bare.words[1:]))])


def test_no_recipe_is_in_two_files():
    ids = [json.loads(line)["id"] for name in TEXTS for line in (LABELS / f"{name}.labels").read_text().splitlines()]
    assert len(set(ids)) == len(ids) == 1736


@pytest.mark.parametrize("name", TEXTS)
def test_every_flow_reaches_the_dish_and_no_food_is_left_in_a_step(name):
    for line in (LABELS / f"{name}.labels").read_text().splitlines():
        record = json.loads(line)
        givers = {step for step, _ in record["flow"]}
        takers = {to for _, to in record["flow"]}
        assert "dish" in takers, record["id"]
        assert takers - {"dish", "discarded"} <= givers, record["id"]


@pytest.mark.filterwarnings("ignore::storage.errors.PipelineWarning")
def test_the_labels_fit_the_public_texts_and_the_bundled_model_saw_no_held_out_recipe(data):
    labelled = {name: model_labelled(name, data) for name in TEXTS}
    held_out = [*pipeline.read(data / "chop-and-change/test"), *labelled.pop("based-cooking-dev")]
    seen = Seen(pipeline.load().record.origin.seen)
    of_speech_dev = set((LABELS / "spoken-dev-videos.txt").read_text().split())
    held_out += [recipe for part in labelled.values() for recipe in part if recipe.video in of_speech_dev]
    learnt = [recipe for part in labelled.values() for recipe in part if recipe.video not in of_speech_dev]
    assert all(recipe in seen and replace(recipe, id="copy", video=None) in seen for recipe in learnt)
    assert not any(recipe in seen for recipe in held_out)
