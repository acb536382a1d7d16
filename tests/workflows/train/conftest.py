import pytest

import pipeline
from tests.support.annotated import dialogues, recipes
from tests.support.caches import fill_cache

SMALL = {"hidden": 32, "learning_rate": 0.01, "batch_words": 60, "word_dropout": 0.1, "epochs": 12, "mention_epochs": 6}


@pytest.fixture(scope="session")
def small():
    """Settings that learn the made-up corpora in a second or two."""
    return SMALL


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    documents = [*recipes(80), *recipes(10, seed=1), *dialogues(24), *dialogues(5, seed=1)]
    return fill_cache(tmp_path_factory.mktemp("training") / "cache", documents).path


@pytest.fixture(scope="session")
def recipe_model(cache):
    return pipeline.train(recipes(80), cache=cache, preset="chop-and-change", settings=SMALL)


@pytest.fixture(scope="session")
def dialogue_model(cache):
    return pipeline.train(
        dialogues(24), cache=cache, settings={**SMALL, "word_width": 32, "span_width": 32, "ensemble": 2}
    )
