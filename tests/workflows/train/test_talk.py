"""The talk head, which a model has if its corpus marks talk."""

from dataclasses import replace

import pytest

import pipeline
from pipeline import Mention, Sentence, Transfer
from tests.support.annotated import recipes
from tests.support.caches import fill_cache
from tests.support.grids import cluster_in_this_process, write_grid

BRIEF = {"word_width": 16, "span_width": 16, "ensemble": 1, "mention_ensemble": 1, "epochs": 1}
BRIEF |= {"flow_ensemble": 1, "flow_epochs": 1, "batch_words": 60, "mention_epochs": 3, "learning_rate": 0.01}
REMARKS = (["thanks", "for", "watching"], ["that", "smells", "lovely"], ["hi", "guys"])


def narrated(documents):
    """Each recipe ends in a remark."""
    with_talk = []
    for number, recipe in enumerate(documents):
        words = [*recipe.words, *REMARKS[number % len(REMARKS)]]
        remark = Sentence(len(recipe.words), len(words), instruction=False)
        with_talk.append(
            replace(
                recipe,
                words=words,
                sentences=[*recipe.sentences, remark],
                mentions=[*recipe.mentions, Mention(remark.start, remark.end, "step")],
                flow=[Transfer(0, 2), Transfer(1, 2), Transfer(2, 3), Transfer(3, "dish")],
            )
        )
    return with_talk


TRAIN, TEST = narrated(recipes(32)), narrated(recipes(6, seed=1))


def marks(documents):
    return [[sentence.instruction for sentence in document.sentences] for document in documents]


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return fill_cache(tmp_path_factory.mktemp("talk") / "cache", [*TRAIN, *TEST, *recipes(16)]).path


@pytest.fixture(scope="module")
def folder(cache, tmp_path_factory):
    folder = tmp_path_factory.mktemp("talk") / "model"
    pipeline.train(TRAIN, cache=cache, out=folder, settings=BRIEF)
    return folder


def test_a_saved_model_marks_talk_whatever_its_input_says_and_gives_it_no_flow(folder, cache):
    misleading = [
        replace(document, sentences=[replace(step, instruction=not step.instruction) for step in document.sentences])
        for document in TEST
    ]
    predicted = pipeline.load(folder).predict(misleading, cache=cache)
    assert marks(predicted) == marks(TEST)
    assert pipeline.score(TEST, predicted).to_json()["key_steps"]["f1"] == 1
    for document in predicted:
        ends = {end for transfer in document.flow for end in (transfer.step, transfer.to)}
        assert "dish" in ends and len(document.sentences) - 1 not in ends


def test_a_model_that_never_saw_talk_keeps_every_step(cache):
    predicted = pipeline.train(recipes(16), cache=cache, settings=BRIEF).predict(TEST, cache=cache)
    key_steps = pipeline.score(TEST, predicted).to_json()["key_steps"]
    assert (key_steps["precision"], key_steps["recall"]) == (4 / 5, 1)
    assert "key_steps" not in pipeline.score(recipes(16), recipes(16)).to_json()


def test_a_model_that_starts_from_it_still_knows_talk(folder, cache):
    model = pipeline.train(recipes(16), cache=cache, init=folder)
    assert marks(model.predict(TEST, cache=cache)) == marks(TEST)


def test_a_grid_scores_it(cache, tmp_path):
    pipeline.write(TRAIN[:16], tmp_path / "train.jsonl")
    pipeline.write(TEST, tmp_path / "test.jsonl")
    settings = "".join(f"settings.{key} = {value}\n" for key, value in BRIEF.items())
    keys = f'cache = "{cache}"\ntrain = "train.jsonl"\ntest = "test.jsonl"\nseeds = [0]\n{settings}'
    grid = write_grid(tmp_path, '[axes]\nlayers = ["last", "stored"]', head=keys)
    with cluster_in_this_process() as client:
        pipeline.ablate(grid, out=tmp_path / "out", scheduler=client)
    assert "key steps" in (tmp_path / "out" / "results.md").read_text()
