import random
import warnings

import numpy as np
import pytest

import pipeline
from tests.support.annotated import FOODS, build_recipe, recipes
from tests.support.caches import fill_cache
from tests.support.grids import cluster_in_this_process

NARROW = {"word_width": 32, "span_width": 32, "ensemble": 1, "mention_ensemble": 1, "mention_epochs": 1, "epochs": 6}


def noise(document, step):
    return np.random.default_rng([step, *document.id.encode()]).standard_normal((5, 16))


def link_f1(gold, predicted):
    return pipeline.score(gold, predicted).to_json()["links"]["f1"]


def test_an_anaphor_finds_its_food_in_one_of_its_own_frames(tmp_path, small):
    rng, documents, frames = random.Random(0), [], {}
    for number in range(180):
        foods, meant = rng.sample(FOODS, 2), rng.randrange(2)
        steps = [f"take [a {foods[0]}] out", f"take [a {foods[1]}] out", f"chop [it] {number}"]
        documents.append(build_recipe(f"recipe-{number}", steps, [(2, meant, "phrase", "coreference")]))
        shown = np.zeros((5, len(FOODS)))
        shown[rng.randrange(5), FOODS.index(foods[meant])] = 1
        frames[documents[-1].id] = shown
    cache = fill_cache(
        tmp_path / "cache", documents, segment_vectors=lambda document, step: frames[document.id] if step == 2 else None
    )
    train, test = documents[:150], documents[150:]
    with pytest.warns(pipeline.PipelineWarning, match="masked"):
        pipeline.train(train, cache=cache, settings=small | NARROW, missing_video="mask", out=tmp_path / "model")
    model = pipeline.load(tmp_path / "model")
    assert not model.record.has_dropped_channel
    with pytest.warns(pipeline.PipelineWarning, match="steps without video"):
        assert link_f1(test, model.predict(test, cache=cache, gold_mentions=True)) >= 0.95
    assert link_f1(test, model.predict(test, cache=cache, gold_mentions=True, visual_features="none")) <= 0.75


def test_a_channel_of_noise_leaves_exactly_the_text_model(tmp_path, small):
    train, test = recipes(40), recipes(6, seed=1)
    fill_cache(tmp_path, train, segment_vectors=noise)
    cache = fill_cache(tmp_path, test)  # The test recipes have no frames, and need none.
    with_noise = pipeline.train(train, cache=cache, settings=small | NARROW)
    of_text = pipeline.train(train, cache=cache, settings=small | NARROW, visual_features="none")
    assert with_noise.record.has_dropped_channel
    with warnings.catch_warnings():
        warnings.simplefilter("error", pipeline.PipelineWarning)
        ours, theirs = (model.predict(test, cache=cache, gold_mentions=True) for model in (with_noise, of_text))
    assert any(document.links for document in ours)
    assert [document.links for document in ours] == [document.links for document in theirs]


def test_rows_with_and_without_a_channel_share_their_text_stages(tmp_path):
    pipeline.write(recipes(16), tmp_path / "train.jsonl")
    fill_cache(tmp_path / "cache", recipes(16), segment_vectors=noise, name="noise")
    (tmp_path / "grid.toml").write_text(
        'cache = "cache"\ntrain = "train.jsonl"\ncontrol = "shuffled"\naxes.visual_features = ["none", "noise"]\n'
        "settings = { ensemble = 1, mention_ensemble = 1, epochs = 1, mention_epochs = 1 }\n"
    )
    with cluster_in_this_process() as client:
        report = pipeline.ablate(tmp_path / "grid.toml", scheduler=client)
    assert report.trained == 3
    assert len([path for path in (report.out / "stages").iterdir() if not path.suffix]) == 2
    assert "8 of 8, shuffled, kept by 0%" in (report.out / "results.md").read_text()
