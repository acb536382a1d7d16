"""Where the work is done, and in what batches, does not change a model or its predictions."""

import tempfile
from dataclasses import replace

import pytest
import torch

import pipeline
from storage.cache.shards import Shard
from tests.support.annotated import dialogues, recipes
from tests.support.encoders import tiny_text_model
from tests.support.grids import cluster_in_this_process, recipe_project, write_grid

NARROW = {"word_width": 16, "span_width": 16, "ensemble": 2, "epochs": 2, "mention_epochs": 2}


def assert_same(found, expected):
    for new, old in zip(found, expected, strict=True):
        assert replace(new, mentions=old.mentions, links=old.links) == old
        for one, other in zip((*new.mentions, *new.links), (*old.mentions, *old.links), strict=True):
            assert one.probability == pytest.approx(other.probability, abs=1e-3)
            assert replace(one, probability=other.probability) == other


@pytest.mark.parametrize("corpus", [recipes(12), dialogues(8)])
def test_threads_and_workers_train_the_same_weights(cache, small, corpus, tmp_path):
    options, threads = {"cache": cache, "settings": small | NARROW}, torch.get_num_threads()
    pipeline.train(corpus, out=tmp_path / "one", **options)
    torch.set_num_threads(3)
    try:
        pipeline.train(corpus, out=tmp_path / "threads", **options)
    finally:
        torch.set_num_threads(threads)
    with cluster_in_this_process() as client:
        pipeline.train(corpus, out=tmp_path / "workers", scheduler=client, **options)
    assert len({path.read_bytes() for path in tmp_path.glob("*/weights.safetensors")}) == 1


def test_predictions_do_not_depend_on_batches_or_workers(cache, small, monkeypatch):
    model, test = pipeline.train(recipes(30), cache=cache, settings=small | NARROW | {"epochs": 4}), recipes(40)
    together = model.predict(test, cache=cache, gold_mentions=True)
    assert all(document.links for document in together)
    monkeypatch.setattr("workflows.resolving.batches._BATCH_WORDS", 1)
    assert_same(model.predict(test, cache=cache, gold_mentions=True), together)
    apart = model.predict(test, cache=cache, gold_mentions=True, workers=2)
    assert_same(apart, together)


def test_a_stream_resolves_only_as_far_as_it_is_read(recipe_model, cache, monkeypatch):
    monkeypatch.setattr("workflows.resolving.batches._BATCH_WORDS", 1)
    done = []
    stream = recipe_model.stream(recipes(10), cache=cache, progress=lambda _, count, __: done.append(count))
    assert (next(stream).id, done) == (recipes(10)[0].id, [1])


def test_a_model_keeps_its_encoder_and_writes_nothing(small, tmp_path, monkeypatch):
    encoder, cache = tiny_text_model(tmp_path / "encoder"), tmp_path / "cache"
    with cluster_in_this_process() as client:
        pipeline.extract(recipes(12), cache=cache, text_model=encoder, scheduler=client)
    model, new = pipeline.train(recipes(12), cache=cache, settings=small | NARROW), recipes(2, seed=5)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "no such folder"))
    first = model.predict(new, gold_mentions=True)
    encoder.rename(tmp_path / "moved")
    assert model.predict(new, gold_mentions=True) == first
    assert_same(model.predict(new, gold_mentions=True, cache=cache), first)


def test_what_does_not_fit_in_memory_is_read_by_slices(cache, small, monkeypatch):
    rows, read = [], Shard.read
    monkeypatch.setattr(Shard, "read", lambda *given, **named: rows.append(given[2]) or read(*given, **named))
    monkeypatch.setattr("workflows.train.training.MOST_KEPT_BYTES", 0)
    monkeypatch.setattr("heads.mentions.training._EXCERPT_WORDS", 5)
    totals, train = [], dialogues(8)
    for epochs in (1, 2):
        settings = small | {"epochs": 1, "mention_epochs": epochs}
        pipeline.train(train, dev=dialogues(1, seed=1), cache=cache, preset="two-stage", settings=settings)
        totals.append(sum(rows))
        rows.clear()
    assert totals[1] - totals[0] == sum(len(each.words) for each in (*train, *dialogues(1, seed=1)))


def test_a_grid_trains_a_shared_stage_once_and_gets_the_model_that_train_makes(tmp_path):
    grid = write_grid(
        recipe_project(tmp_path), 'seeds = [0, 1]\n[axes]\ndistance = ["tokens", "steps"]\ndepth = [1, 2]'
    )
    with cluster_in_this_process() as client:
        results = pipeline.ablate(grid, out=tmp_path / "out", scheduler=client).results
        models = [pipeline.load(tmp_path / "out" / path) for path in results["model"].unique()]
        assert len(models) == 8
        assert len({model.record.stages[0]["epoch_s"] for model in models}) == 4
        for stage in (tmp_path / "out/stages").iterdir():
            stage.write_bytes(stage.read_bytes()[:-1])
        again = write_grid(tmp_path, "settings.negative_pairs = 0.3")
        assert pipeline.ablate(again, out=tmp_path / "out", scheduler=client).failures == []
    for path in results.filter(distance="steps", seed=1)["model"].unique():
        origin = pipeline.load(tmp_path / "out" / path).record.origin
        options = {"preset": origin.preset, "settings": origin.settings, "seed": 1, "out": tmp_path / "alone"}
        pipeline.train(tmp_path / "train.jsonl", cache=tmp_path / "cache", **options)
        weights = (folder / "weights.safetensors" for folder in (tmp_path / "alone", tmp_path / "out" / path))
        assert len({each.read_bytes() for each in weights}) == 1
