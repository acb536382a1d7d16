import runpy
from pathlib import Path

import pytest

from pipeline import Document, Mention, Sentence, read, split_actions
from storage.formats.tokenizer import split_words
from tests.support.corpora import YOUCOOK2, save, sentence_texts


def split(text, language=None):
    words = split_words(text)
    return sentence_texts(split_actions(Document("a", words, [Sentence(0, len(words))], language=language)))


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("Chop the onions and fry them, then add salt and pepper.", "Chop the onions|fry them|add salt and pepper"),
        ("Peel, core and thinly slice the pears", "Peel|core|thinly slice the pears"),
        ("Add oil and brown sugar, and brown the tofu", "Add oil and brown sugar|brown the tofu"),
        ("Heat the oven and butter a tin", "Heat the oven|butter a tin"),
        ("Drain; toss with butter!", "Drain|toss with butter"),
        ("Spatchcock the hen and truss it", "Spatchcock the hen|truss it"),
        ("In a large bowl, whisk the eggs and set aside", "In a large bowl , whisk the eggs|set aside"),
        ("Heat the oil, and when it is hot, add the leeks", "Heat the oil|when it is hot , add the leeks"),
        ("Cook until the leeks soften and turn golden, then cool", "Cook until the leeks soften and turn golden|cool"),
        ("Boil until soft and turn off the heat", "Boil until soft|turn off the heat"),
        ("dice a leek add the stock stir fry the rice", "dice a leek|add the stock|stir fry the rice"),
        ("now we will add the rice and stir", "now we will add the rice|stir"),
    ],
)
def test_each_action_is_a_step(text, steps):
    assert split(text) == steps.split("|")


@pytest.mark.parametrize(
    "text",
    [
        "Add flour , salt , butter and cream to the bowl",
        "Add a leek and a slice of ham",
        "Bring to a boil over medium heat",
        "Let the dough rest",
        "Stir to combine",
        "Cream the butter and sugar until light",
        "Fry the onion and pepper for 5 minutes",
        "Add the milk and flour a little at a time",
        "The sauce will thicken and turn glossy",
        "Once the leeks soften and brown , pour in the wine",
        "Add the beans ( soak and rinse them first )",
        "Using a fork , mash the peas",
        "Do not stir or cover",
        ".",
    ],
)
def test_one_action_stays_whole(text):
    assert split(text) == [text]


def test_other_languages_are_not_split():
    assert split("Reis waschen, top verrühren.", "de") == ["Reis waschen , top verrühren"]


def test_captions_are_split_only_when_asked_and_share_their_time(tmp_path):
    (captions,) = read(save(tmp_path, "captions.json", YOUCOOK2.replace("chill", "chill and serve")))
    assert sentence_texts(captions) == ["whisk the crème , gently", "chill and serve"]
    steps = split_actions(captions)
    assert sentence_texts(steps) == ["whisk the crème , gently", "chill", "serve"]
    assert [step.time for step in steps.sentences] == [(3, 9), (10, 14), (10, 14)]
    assert steps.mentions == (Mention(0, 5, "step"), Mention(5, 6, "step"), Mention(6, 7, "step"))
    assert (steps.id, steps.video, steps.meta) == (captions.id, captions.video, captions.meta)


def test_the_steps_of_the_training_recipes_are_found_again(data):
    benchmark = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "actions.py"))
    scores = {name: benchmark["measure"](cases)["f1"] for name, cases in benchmark["cases"](data).items()}
    assert scores["rejoined with `and`"] > 0.95
    assert scores["the caption itself"] > 0.95
