"""A whole model of a user's, and a built-in one with a layer changed, need public names alone."""

import ast
from pathlib import Path

import pytest

import pipeline
from pipeline import PipelineError
from pipeline.cli import _explain
from tests.support.annotated import dialogues, recipes
from tests.support.grids import cluster_in_this_process, recipe_project, write_grid
from tests.support.manual import ROOT

OWN_MODEL = (ROOT / "examples/own_model.py").read_text("utf-8")
RECIPE_VARIANT = (ROOT / "examples/recipe_variant.py").read_text("utf-8")
OWN, VARIANT = "own.py:OwnModel", "variant.py:RecipeVariant"
QUICK = {"width": 16, "tagger_epochs": 1, "epochs": 1}

OTHER_VARIANTS = """
from torch import nn

from pipeline import presets


def last_layers(settings, outputs):
    return nn.Sequential(nn.GELU(), nn.Dropout(0.1), nn.Linear(settings.hidden, outputs))


class Paper(presets.ChopAndChange):
    def __init__(self, settings, inputs):
        super().__init__(settings, inputs)
        self.links.pair.rest = last_layers(settings, 1)


class Dialogue(presets.Dialogue):
    def __init__(self, settings, inputs):
        super().__init__(settings, inputs)
        for member in self.ensemble:
            member.ranker.rest = last_layers(settings, 1 + settings.split_antecedents)


class Joint(presets.EndToEnd):
    def __init__(self, settings, inputs):
        super().__init__(settings, inputs)
        for member in self.ensemble:
            member.ranker.rest = last_layers(settings, 1 + settings.split_antecedents)
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text(OWN_MODEL)
    (tmp_path / "variant.py").write_text(RECIPE_VARIANT)
    (tmp_path / "others.py").write_text(OTHER_VARIANTS)


@pytest.fixture(scope="module")
def client():
    with cluster_in_this_process() as client:
        yield client


def test_the_examples_use_public_names_alone():
    for node in ast.walk(ast.parse(OWN_MODEL + RECIPE_VARIANT)):
        if isinstance(node, ast.ImportFrom):
            assert node.module in ("dataclasses", "torch", "torch.nn", "pipeline", "pipeline.presets")
    assert len(RECIPE_VARIANT.splitlines()) <= 30


def test_an_own_model_trains_in_stages_with_named_losses_saves_and_predicts(cache, client):
    events = []
    settings = {"width": 32, "tagger_epochs": 3, "epochs": 5, "learning_rate": 0.02, "dropout": 0}
    model = pipeline.train(recipes(40), cache=cache, preset=OWN, settings=settings, out="model", on_event=events.append)
    names = {event["stage"]: list(event["losses"]) for event in events}
    assert names == {"tagger": ["phrases", "nulls"], "linker": ["links", "relations"]}
    for event in events:
        assert sum(event["losses"].values()) == pytest.approx(event["loss"], rel=1e-4)

    test = recipes(10, seed=1)
    predicted = model.predict(test, cache=cache)
    assert pipeline.score(test, predicted).to_json()["links"]["f1"] > 0.8
    assert pipeline.load("model", preset=OWN).predict(test, cache=cache, scheduler=client) == predicted
    with pytest.raises(PipelineError, match="never makes code run"):
        pipeline.load("model")


@pytest.mark.parametrize(
    ("preset", "corpus", "metric", "own_settings"),
    [
        (VARIANT, recipes, "links", {"ensemble": 2, "mention_ensemble": 1, "span_width": 16, "mention_epochs": 1}),
        ("others.py:Paper", recipes, "links", {"mention_epochs": 1}),
        ("others.py:Dialogue", dialogues, "conll", {"ensemble": 1, "span_width": 16, "mention_epochs": 2}),
        ("others.py:Joint", dialogues, "conll", {"span_width": 16}),
    ],
)
def test_a_built_in_model_learns_with_a_layer_changed(cache, small, preset, corpus, metric, own_settings):
    settings = small | {"word_width": 16, "epochs": 6} | own_settings
    model = pipeline.train(corpus(24), cache=cache, preset=preset, settings=settings, out="model")
    test = corpus(5, seed=1)
    predicted = model.predict(test, cache=cache, gold_mentions=True)
    assert pipeline.score(test, predicted).to_json()[metric]["f1"] > 0.7
    assert pipeline.load("model", preset=preset).predict(test, cache=cache, gold_mentions=True) == predicted


def test_both_are_rows_of_a_grid_with_their_own_settings(tmp_path, client):
    head = 'cache = "cache"\ntrain = "train.jsonl"\ntest = "test.jsonl"\nsettings.epochs = 1'
    own = f'[[rows]]\nname = "own"\npreset = "{OWN}"\nsettings = {{ width = 8, tagger_epochs = 1 }}'
    small = "gate_width = 8, ensemble = 1, mention_ensemble = 1, mention_epochs = 1"
    variant = f'[[rows]]\nname = "variant"\npreset = "{VARIANT}"\nsettings = {{ {small} }}'
    events = []
    grid = write_grid(recipe_project(tmp_path), f"{own}\n{variant}", head=head)
    report = pipeline.ablate(grid, scheduler=client, on_event=events.append)
    assert sorted(report.results.filter(metric="links")["row"]) == ["own", "variant"]
    assert {event["stage"] for event in events if "losses" in event} == {"tagger", "linker"}


@pytest.mark.parametrize(
    ("old", "new", "corpus", "message"),
    [
        ("def resolve", "def solve", recipes, "OwnModel needs a method resolve"),
        ('task = "links"', 'task = "link"', recipes, "Did you mean 'links'"),
        ("", "", dialogues, "is for links, but the corpus has clusters"),
        ("(pipeline.Resolver.Settings)", "", recipes, "must be a subclass of Resolver.Settings"),
        ("yield [stage(", "yield from [stage(", recipes, "OwnModel.stages must yield lists of stages"),
        ("network=network", "network=nn.Linear(1, 1)", recipes, "network of the tagger is no part of OwnModel"),
        ("lambda: self.f1", "lambda: torch.nan * self.f1", recipes, "dev score of the tagger is not a number"),
        ("(tag_logits, tags)", '(tag_logits, tags, reduction="none")', recipes, "`loss` of the tagger must return"),
        ("strict=True)\n        ]", "strict=True)\n        ][::-1]", recipes, "resolve must return a list of the doc"),
    ],
)
def test_a_mistake_is_named(cache, tmp_path, old, new, corpus, message):
    (tmp_path / "own.py").write_text(OWN_MODEL.replace(old, new))
    with pytest.raises(PipelineError, match=message):
        pipeline.train(corpus(8), cache=cache, preset=OWN, settings=QUICK).predict(corpus(2), cache=cache)


def test_a_failure_in_the_users_file_is_told_with_its_line(cache, tmp_path):
    (tmp_path / "own.py").write_text(OWN_MODEL.replace("self.context(words.T)", "self.context(words)"))
    with pytest.raises(RuntimeError) as raised:
        pipeline.train(recipes(8), cache=cache, preset=OWN, settings=QUICK)
    line = OWN_MODEL.partition("self.context(words.T)")[0].count("\n") + 1
    assert f"own.py:{line}, in forward. RuntimeError" in _explain(raised.value)


def test_a_seed_gives_one_model_here_and_on_workers_although_its_layers_use_torchs_dropout(cache, small, client):
    settings = small | {"word_width": 16, "span_width": 16, "ensemble": 2, "epochs": 1, "mention_epochs": 1}
    options = {"cache": cache, "preset": "others.py:Dialogue", "settings": settings}
    pipeline.train(dialogues(8), out="here", **options)
    pipeline.train(dialogues(8), out="there", scheduler=client, **options)
    assert Path("here/weights.safetensors").read_bytes() == Path("there/weights.safetensors").read_bytes()
