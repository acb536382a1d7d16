"""A whole model of a user's, and a built-in one with a layer changed, need public names alone."""

import pytest

import pipeline
from pipeline import PipelineError
from tests.support.annotated import dialogues, recipes
from tests.support.manual import ROOT

OWN_MODEL = (ROOT / "examples/word_pairs.py").read_text("utf-8")

VARIANT = """
from torch import nn

from pipeline.presets import Recipe


class Variant(Recipe):
    class Settings(Recipe.Settings):
        ensemble: int = 2
        mention_ensemble: int = 1

    def __init__(self, settings, inputs):
        super().__init__(settings, inputs)
        for head in self.links:
            head.rest = nn.Sequential(nn.LayerNorm(settings.hidden), nn.GELU(), nn.Linear(settings.hidden, 4))
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text(OWN_MODEL)
    (tmp_path / "variant.py").write_text(VARIANT)


def test_an_own_model_trains_saves_and_predicts(cache):
    settings = {"width": 16, "epochs": 6, "learning_rate": 0.02}
    model = pipeline.train(recipes(30), cache=cache, preset="own.py:WordPairs", settings=settings, out="model")
    test = recipes(10, seed=1)
    predicted = model.predict(test, cache=cache)
    for gold, found in zip(test, predicted, strict=True):
        assert [m.end for m in found.mentions] == [m.end for m in gold.mentions if m.kind == "phrase"]
        assert len(found.links) == 1
    assert pipeline.load("model", preset="own.py:WordPairs").predict(test, cache=cache) == predicted
    with pytest.raises(PipelineError, match="never makes code run"):
        pipeline.load("model")
    with pytest.raises(PipelineError, match="WordPairs has no threshold named 'link'"):
        model.predict(test, cache=cache, threshold=0.5)


def test_a_built_in_model_learns_with_a_layer_changed(cache, small):
    settings = small | {"word_width": 16, "span_width": 16, "mention_epochs": 1, "epochs": 6}
    model = pipeline.train(recipes(40), cache=cache, preset="variant.py:Variant", settings=settings, out="model")
    test = recipes(10, seed=1)
    predicted = model.predict(test, cache=cache, gold_mentions=True)
    assert pipeline.score(test, predicted).to_json()["links"]["f1"] > 0.9
    assert (
        pipeline.load("model", preset="variant.py:Variant").predict(test, cache=cache, gold_mentions=True) == predicted
    )


@pytest.mark.parametrize(
    ("old", "new", "corpus", "message"),
    [
        ("def resolve", "def solve", recipes, "WordPairs needs a method resolve"),
        ('task = "links"', 'task = "link"', recipes, "Did you mean 'links'"),
        ("", "", dialogues, "is for links, but the corpus has clusters"),
        ("(pipeline.Resolver.Settings)", "", recipes, "must be a subclass of Resolver.Settings"),
        ("lambda: -sum", "lambda: torch.nan * sum", recipes, "dev score of the tagger is not a number"),
    ],
)
def test_a_mistake_is_named(cache, tmp_path, old, new, corpus, message):
    (tmp_path / "own.py").write_text(OWN_MODEL.replace(old, new))
    with pytest.raises(PipelineError, match=message):
        pipeline.train(corpus(8), cache=cache, preset="own.py:WordPairs")
