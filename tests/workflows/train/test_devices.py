"""Heads on a GPU, and on a stand-in for one."""

from functools import partial

import pytest
import torch

import pipeline
from heads.trainer import _Run
from tests.support.annotated import dialogues, recipes
from tests.support.caches import fill_cache
from tests.support.devices import OtherDevice
from tests.support.encoders import needs_gpu
from tests.support.manual import ROOT

TINY = {"hidden": 4, "word_width": 4, "epochs": 1, "mention_epochs": 1, "learning_rate": 0.05}
RECIPE = {"ensemble": 1, "mention_ensemble": 1, "readings": 2}
MODELS = {
    "recipe": ("recipe", recipes(3), RECIPE),
    "recipe by muon": ("recipe", recipes(3), RECIPE | {"optimiser": "muon", "span_activation": "gelu"}),
    "chop-and-change": ("chop-and-change", recipes(3), {}),
    "own head": (f"{ROOT}/examples/own_head.py:OwnHead", recipes(3), {"width": 4}),
    "dialogue": ("dialogue", dialogues(3, turns=2), {"ensemble": 1}),
    "end-to-end": ("end-to-end", dialogues(3, turns=2), {}),
}


@pytest.fixture(params=["meta", pytest.param("cuda", marks=needs_gpu())])
def device(request, monkeypatch):
    if request.param == "cuda":
        yield "cuda"
        return
    adamw, learn = torch.optim.AdamW, _Run.epoch

    def epoch(run):
        with OtherDevice():
            return learn(run)

    monkeypatch.setattr(_Run, "epoch", epoch)
    monkeypatch.setattr(torch.optim, "AdamW", lambda *given, fused, **options: adamw(*given, **options))
    monkeypatch.setattr("workflows.train.train.check_device", lambda device: None)
    monkeypatch.setattr("features.hardware.try_device", lambda device: (device.replace("auto", "cpu"), None))
    monkeypatch.setattr("workflows.train.training.supports_bf16", lambda device: False)
    monkeypatch.setattr("workflows.executor.options.require_working", lambda device: None)
    with OtherDevice():
        yield "meta"


@pytest.mark.parametrize("model", MODELS)
def test_a_model_trains_on_one_device_and_predicts_the_same_on_another(device, model, tmp_path):
    preset, corpus, settings = MODELS[model]
    cache = fill_cache(tmp_path / "cache", corpus, width=4, segment_vectors=lambda _, step: torch.arange(20.0) * step)
    pipeline.train(corpus, cache=cache, out=tmp_path / "m", preset=preset, settings=TINY | settings, device=device)
    load = partial(pipeline.load, tmp_path / "m", preset=preset)
    for given in (True, False):
        there, here = (
            load(device=each).predict(corpus[:1], cache=cache, gold_mentions=given) for each in (device, "cpu")
        )
        assert [(m.start, m.end) for m in there[0].mentions] == [(m.start, m.end) for m in here[0].mentions]
        assert there[0].clusters == here[0].clusters
        assert [x.probability for x in there[0].links] == pytest.approx(
            [x.probability for x in here[0].links], abs=1e-3
        )
