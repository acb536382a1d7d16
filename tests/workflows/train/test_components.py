"""Heads that read the principal components of the cached word vectors."""

from itertools import count

import pytest
import safetensors.torch
import torch

import pipeline
from heads.layers.standardising import PrincipalComponents
from heads.layers.words import WordLayer
from pipeline.presets import Recipe
from tests.support.annotated import recipes
from tests.support.grids import cluster_in_this_process

COMPONENTS = 20
NARROW = {"word_components": COMPONENTS, "word_width": 16, "span_width": 16, "ensemble": 1, "mention_ensemble": 1}
BRIEF = NARROW | {"epochs": 1, "mention_epochs": 1}


def weights_in(folder):
    return safetensors.torch.load_file(folder / "weights.safetensors")


@pytest.fixture
def another_cpu_after_the_first_fit(monkeypatch):
    """Each later fit finds the components with other signs, as other rounding may."""
    fit, fits = PrincipalComponents.fit, count()

    def fit_with_own_signs(components, sample):
        fit(components, sample)
        components.basis[:, : next(fits)] *= -1

    monkeypatch.setattr(PrincipalComponents, "fit", fit_with_own_signs)


def test_the_strong_directions_are_kept_and_spread_evenly():
    generator = torch.Generator().manual_seed(1)
    axes = torch.linalg.qr(torch.randn(200, 200, generator=generator)).Q
    deviations = torch.cat([torch.linspace(10, 2, 40), torch.full([160], 0.1)])
    sample = (torch.randn(3000, 200, generator=generator) * deviations) @ axes
    components = PrincipalComponents(200, 40)
    components.fit(sample)

    lengths = components(axes).norm(dim=1)
    assert lengths[:40].min() > 0.99 * lengths.max()
    assert lengths[40:].max() < 0.01 * lengths.max()
    variances = components(sample).var(0)
    assert variances.mean() == pytest.approx(1, abs=0.01)
    assert 0.5 < variances.min() < variances.max() < 1.5


@pytest.mark.parametrize("sample", [torch.zeros(5, 30), torch.eye(2, 30)], ids=["constant", "two words"])
def test_a_sample_with_fewer_directions_than_components_loses_none(sample):
    components = PrincipalComponents(30, 8)
    components.fit(sample)
    assert torch.linalg.matrix_rank(components.basis) == 8
    assert torch.linalg.matrix_rank(components(sample)) == torch.linalg.matrix_rank(sample)


def test_a_model_learns_from_them_and_predicts_the_same_after_loading(cache, small, tmp_path):
    model = pipeline.train(recipes(80), cache=cache, settings=small | NARROW, out=tmp_path / "model")
    assert weights_in(tmp_path / "model")["mentions.0.words.projection.weight"].shape == (16, COMPONENTS)
    test = recipes(10, seed=1)
    predicted = model.predict(test, cache=cache)
    assert pipeline.score(test, predicted).to_json()["links"]["f1"] == 1
    assert pipeline.load(tmp_path / "model").predict(test, cache=cache) == predicted


@pytest.mark.parametrize("components", [0, 10_000])
def test_none_or_more_than_the_width_leave_the_vectors_as_they_are(cache, tmp_path, components):
    pipeline.train(recipes(8), cache=cache, settings=BRIEF | {"word_components": components}, out=tmp_path / "model")
    weights = weights_in(tmp_path / "model")
    assert "word_components.basis" not in weights
    assert weights["mentions.0.words.projection.weight"].shape[1] == len(weights["standard_words.mean"])


def test_they_come_from_the_training_data_alone_and_stay_in_a_warm_start(cache, tmp_path):
    def basis(name, train, dev, **options):
        pipeline.train(train, dev=dev, cache=cache, out=tmp_path / name, **options)
        return weights_in(tmp_path / name)["word_components.basis"]

    documents = recipes(30)
    first = basis("first", documents[:10], documents[20:25], settings=BRIEF)
    assert torch.equal(basis("other dev", documents[:10], documents[25:], settings=BRIEF), first)
    assert not torch.equal(basis("other train", documents[10:20], documents[25:], settings=BRIEF), first)
    assert torch.equal(basis("warm", documents[10:20], documents[25:], init=tmp_path / "first"), first)


def test_a_subclass_is_told_their_width(cache):
    class OwnWords(Recipe):
        def __init__(self, settings, inputs):
            super().__init__(settings, inputs)
            self.mentions[0].words = WordLayer(inputs.word_width, settings)

    model = pipeline.train(recipes(8), cache=cache, preset=OwnWords, settings=BRIEF)
    assert model.record.stages[0]["loss"][0] > 0


def test_threads_and_workers_on_another_cpu_train_the_same_weights(cache, tmp_path, request):
    threads = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        pipeline.train(recipes(40), cache=cache, settings=BRIEF, out=tmp_path / "threads")
    finally:
        torch.set_num_threads(threads)
    request.getfixturevalue("another_cpu_after_the_first_fit")
    with cluster_in_this_process() as client:
        pipeline.train(recipes(40), cache=cache, settings=BRIEF, out=tmp_path / "workers", scheduler=client)
    assert len({path.read_bytes() for path in tmp_path.glob("*/weights.safetensors")}) == 1


@pytest.mark.parametrize(("on_two_cpus", "mention_heads"), [(False, 1), (True, 2)])
def test_cells_share_a_stage_only_if_they_found_the_same(cache, tmp_path, request, on_two_cpus, mention_heads):
    if on_two_cpus:
        request.getfixturevalue("another_cpu_after_the_first_fit")
    pipeline.write(recipes(16), tmp_path / "train.jsonl")
    settings = "\n".join(f"settings.{key} = {value}" for key, value in BRIEF.items())
    grid = tmp_path / "grid.toml"
    grid.write_text(f'cache = "{cache}"\ntrain = "train.jsonl"\n{settings}\n[axes]\nrecurrent = [true, false]')
    with cluster_in_this_process() as client:
        results = pipeline.ablate(grid, out=tmp_path / "out", scheduler=client).results
    models = [pipeline.load(tmp_path / "out" / path) for path in results["model"].unique()]
    assert len({model.record.stages[0]["epoch_s"] for model in models}) == mention_heads
