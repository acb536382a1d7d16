"""A user's head goes through train, predict and ablate, and a model file never makes its code run."""

import json
import runpy
import shutil
import sys

import polars
import pytest
import torch

import pipeline
from pipeline import PipelineError, PipelineWarning
from tests.support.annotated import dialogues, recipes
from tests.support.command import run, run_json
from tests.support.grids import cluster_in_this_process, recipe_project, write_grid
from tests.support.manual import ROOT

EXAMPLE = ROOT / "examples/own_head.py"
QUICK = {"epochs": 1, "mention_epochs": 1, "hidden": 8}
TINY = """
import torch
from pipeline import Head

class Tiny(Head):
    class Settings(Head.Settings):
        mode: str = "Plain"

    def __init__(self, settings, sizes):
        super().__init__(settings, sizes)
        self.layer = torch.nn.Linear(sizes.word_width, sizes.classes)

    def forward(self, batch):
        spans = batch.means(batch.words)
        return self.layer(spans[batch.anaphors] * spans[batch.antecedents])
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "tiny.py").write_text(TINY)


def test_the_example_is_short_public_and_learns(cache, small):
    lines = EXAMPLE.read_text().splitlines()
    assert len(lines) <= 60
    assert {line.split()[1] for line in lines if line.startswith(("import ", "from "))} == {"torch", "pipeline"}
    state, test = torch.get_rng_state(), recipes(10, seed=1)
    settings = small | {"width": 32, "mention_epochs": 12}
    model = pipeline.train(recipes(80), cache=cache, preset=f"{EXAMPLE}:OwnHead", settings=settings)
    assert torch.equal(state, torch.get_rng_state())
    assert pipeline.score(test, model.predict(test, cache=cache)).to_json()["links"]["f1"] > 0.9


def test_a_class_trains_on_clusters_and_its_seed_repeats(cache, small):
    head, test = runpy.run_path(str(EXAMPLE))["OwnHead"], dialogues(5, seed=1)
    first, second = (pipeline.train(dialogues(24), cache=cache, preset=head, settings=small) for _ in range(2))
    predicted = first.predict(test, cache=cache)
    assert predicted == second.predict(test, cache=cache)
    assert pipeline.score(test, predicted).scores.conll_f1 > 0.6
    for document in first.predict(test, cache=cache, gold_mentions=True, threshold=0.0001):
        for cluster in document.clusters:
            starts = [document.mentions[index].start for index in cluster]
            said_i = [document.sentence_index(start) for start in starts if document.words[start] == "I"]
            assert len({document.sentences[index].speaker for index in said_i}) <= 1


ATTENDING = """
import torch
from pipeline import Head

class Attending(Head):
    class Settings(Head.Settings):
        masked: bool = False
        gate: float = 1.0

    batch_sizes = []

    def __init__(self, settings, sizes):
        super().__init__(settings, sizes)
        self.words = torch.nn.Linear(sizes.word_width, 16)
        self.attention = torch.nn.MultiheadAttention(16, 1)
        self.gate = torch.nn.Parameter(torch.tensor(settings.gate))
        self.score = torch.nn.Bilinear(16, 16, sizes.classes)

    def forward(self, batch):
        if self.training:
            self.batch_sizes.append(len(batch.documents.unique()))
        spans = batch.means(self.words(batch.words))
        hidden = batch.documents[:, None] != batch.documents if self.settings.masked else None
        spans = spans + self.gate * self.attention(spans, spans, spans, attn_mask=hidden)[0]
        return self.score(spans[batch.anaphors], spans[batch.antecedents])
"""


def trained_with_attention(cache, **settings):
    exec(ATTENDING, names := {})
    settings = QUICK | {"epochs": 2, "learning_rate": 0.02} | settings
    model = pipeline.train(recipes(40), cache=cache, preset=names["Attending"], settings=settings)
    return model, names["Attending"].batch_sizes


def test_a_head_that_mixes_documents_is_trained_and_run_on_one_at_a_time(cache):
    model, batch_sizes = trained_with_attention(cache)
    assert set(batch_sizes) == {1}
    test, options = recipes(10, seed=1), {"cache": cache, "gold_mentions": True, "threshold": 0.05}
    together = model.predict(test, **options)
    assert all(document.links for document in together)
    assert together == [model.predict([document], **options)[0] for document in test]


def test_a_head_that_keeps_documents_apart_is_trained_on_batches(cache):
    _, batch_sizes = trained_with_attention(cache, masked=True)
    assert batch_sizes.count(1) <= 2 < len(batch_sizes)  # An epoch's last batch may hold one.


def test_mixing_is_noticed_when_a_shut_gate_opens(cache):
    _, batch_sizes = trained_with_attention(cache, gate=0.0)
    assert batch_sizes[0] > 1
    assert set(batch_sizes[-35:]) == {1}


def test_a_model_needs_its_head_named_again_and_notices_a_change(cache, tmp_path):
    model = pipeline.train(recipes(8), cache=cache, preset="tiny.py:Tiny", settings=QUICK, out="model")
    pipeline.write(recipes(2), "two.jsonl")
    expected = model.predict(recipes(2), cache=cache)
    assert pipeline.load("model", preset="tiny.py:Tiny").predict(recipes(2), cache=cache) == expected

    (tmp_path / "tiny.py").write_text(f"{TINY}\nopen('ran', 'w').close()\n")
    refusal = run("predict", "two.jsonl", "--model", "model", "--cache", cache, status=1).stderr
    assert "--preset tiny.py:Tiny" in " ".join(refusal.split())
    record = json.loads((tmp_path / "model/model.json").read_text())
    for name in ("tiny:Tiny", str(tmp_path / "tiny.py:Tiny")):
        shutil.copytree("model", "forged", dirs_exist_ok=True)
        forged = record | {"origin": record["origin"] | {"preset": name, "code": None}}
        (tmp_path / "forged/model.json").write_text(json.dumps(forged))
        with pytest.raises(PipelineError, match="never makes code run"):
            pipeline.load("forged")
    assert not (tmp_path / "ran").exists()

    with pytest.warns(PipelineWarning, match="not the same as when"):
        pipeline.load("model", preset="tiny.py:Tiny")
    with pytest.raises(PipelineError, match=r"does not fit own_head\.py:OwnHead"):
        pipeline.load("model", preset=f"{EXAMPLE}:OwnHead")
    with pytest.raises(PipelineError, match=r"trained with the preset tiny\.py:Tiny, not recipe"):
        pipeline.load("model", preset="recipe")


@pytest.mark.parametrize("preset", ["my-tiny", "packaged_tiny:Tiny"])
def test_a_registered_head_loads_without_being_named(cache, tmp_path, monkeypatch, preset):
    (site := tmp_path / "site/mine-1.dist-info").mkdir(parents=True)
    (site / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (site / "entry_points.txt").write_text("[anaphora_pipeline.presets]\nmy-tiny = packaged_tiny:Tiny\n")
    (site.parent / "packaged_tiny.py").write_text(TINY)
    monkeypatch.syspath_prepend(site.parent)
    model = pipeline.train(recipes(8), cache=cache, preset=preset, settings=QUICK, out="model")
    assert pipeline.load("model").predict(recipes(2), cache=cache) == model.predict(recipes(2), cache=cache)


@pytest.mark.parametrize(
    ("old", "new", "preset", "message"),
    [
        ("", "", "gone.py:Tiny", r"gone\.py does not exist"),
        ("", "", "tiny.py", r"as tiny\.py:Class"),
        ("", "", "tiny.py:Tinny", "Tiny"),
        ("", "", "no_such_module:Tiny", "ModuleNotFoundError"),
        ("import torch", "1 / 0", "tiny.py:Tiny", r"ZeroDivisionError at .*tiny\.py:2"),
        ("def forward", "def backward", "tiny.py:Tiny", "needs a method forward"),
        ("sizes.classes)", "1)", "tiny.py:Tiny", r"returned \[\d+, 1\], but must return"),
        ("(Head.Settings)", "", "tiny.py:Tiny", "must be a subclass of Head.Settings"),
        (' = "Plain"', "", "tiny.py:Tiny", "mode of tiny.py:Tiny needs a default"),
        ("spans = batch", "spans = 1 / 0 + batch", "tiny.py:Tiny", r"tiny\.py:14, in forward. ZeroDivisionError"),
        ("Linear(sizes.word_width, ", "LazyLinear(", "tiny.py:Tiny", "has a lazy layer"),
        ("", "", "tiny.py:torch", "not a subclass of pipeline.Head"),
    ],
)
def test_a_mistake_is_named(cache, tmp_path, old, new, preset, message):
    (tmp_path / "tiny.py").write_text(TINY.replace(old, new))
    with pytest.raises(PipelineError, match=message):
        pipeline.train(recipes(8), cache=cache, preset=preset, settings=QUICK)


def test_it_is_a_row_of_a_grid_on_worker_processes_and_an_edit_trains_it_again(tmp_path):
    folder = recipe_project(tmp_path / "study")
    (folder / "Heads.py").write_text("from sibling import Tiny as Base\nclass Mine(Base): pass\n")
    (folder / "sibling.py").write_text(TINY)
    rows = '[[rows]]\nname = "paper"\n[[rows]]\nname = "own"\npreset = "Heads.py:Mine"\nsettings.mode = "Mixed Case"'
    grid = write_grid(folder, rows)
    report = run_json("ablate", grid, "--workers", 1)
    assert (report["cells"]["trained"], report["failures"]) == (2, [])
    own = polars.read_parquet(folder / "runs/grid/results.parquet").filter(row="own").row(0, named=True)
    assert (own["preset"], json.loads(own["settings"])["mode"]) == ("Heads.py:Mine", "Mixed Case")

    (folder / "sibling.py").write_text(TINY.replace("] * spans", "] + spans"))
    with cluster_in_this_process() as client:
        again = pipeline.ablate(grid, scheduler=client)
    assert (again.trained, again.reused) == (1, 1)
