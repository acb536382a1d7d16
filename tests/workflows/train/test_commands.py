"""From a corpus and real video files to scores, through the commands, with tiny encoders."""

import os
import re
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import pipeline
from pipeline import PipelineError
from storage.cache.sets import create_set
from tests.support.annotated import dialogues, picture_recipes, recipes
from tests.support.caches import fill_cache
from tests.support.command import run, run_json
from tests.support.encoders import tiny_text_model, tiny_vision_model
from tests.support.videos import write_video

COLOURS = np.array([[200, 40, 40], [40, 200, 40], [40, 40, 200], [200, 200, 40]])


@pytest.fixture(scope="module")
def job(tmp_path_factory, small):
    """A model trained on a copy of the cache, where there are no videos, no encoders and no network."""
    folder, rng = tmp_path_factory.mktemp("job"), np.random.default_rng(0)
    splits = {"train": picture_recipes(80), "test": picture_recipes(30, seed=1)}
    for name, made in splits.items():
        pipeline.write([document for document, _ in made], folder / f"{name}.jsonl")
        for document, colours in made:
            shown = COLOURS[np.repeat(colours, 3)][:, None, None] + rng.integers(-40, 40, (12, 32, 32, 3))
            write_video(folder / "inputs" / f"{document.video}.mp4", list(shown.astype(np.uint8)), rate=3)
    pipeline.extract(
        [folder / "train.jsonl", folder / "test.jsonl"],
        cache=folder / "first",
        videos=folder / "inputs",
        text_model=str(tiny_text_model(folder / "inputs" / "text")),
        vision_model=str(tiny_vision_model(folder / "inputs" / "vision")),
        workers=1,
    )
    shutil.copytree(folder / "first", folder / "cache")
    (folder / "inputs").rename(folder / "moved")
    offline = {"cwd": folder, "env": {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HOME": str(folder / "no-models")}}
    changes = [
        "--preset=chop-and-change",
        *(f"--set={key}={value}" for key, value in {**small, "spans": "gold"}.items()),
    ]
    trained = run_json("train", "train.jsonl", "--cache", "cache", "--out", "model", *changes, **offline)
    return SimpleNamespace(folder=folder, offline=offline, trained=trained, test=pipeline.read(folder / "test.jsonl"))


def test_heads_learn_what_only_the_picture_tells(job, small):
    assert job.trained["video_coverage"] == [320, 320]
    options = ["--model", "model", "--cache", "cache", "--gold-mentions", "--out", "predicted.jsonl"]
    run("predict", "test.jsonl", *options, **job.offline)
    with_video = run_json("score", "test.jsonl", "predicted.jsonl", **job.offline)["links"]["f1"]

    cache, settings = job.folder / "cache", {**small, "spans": "gold"}
    blind = pipeline.train(
        job.folder / "train.jsonl", cache=cache, preset="chop-and-change", settings=settings, visual_features="none"
    )
    text_only = pipeline.score(job.test, blind.predict(job.test, cache=cache, gold_mentions=True)).to_json()
    assert with_video >= 0.9
    assert with_video - text_only["links"]["f1"] >= 0.2


def test_predict_encodes_what_the_cache_lacks_with_the_right_encoders_only(job, tmp_path):
    model, moved, documents = pipeline.load(job.folder / "model"), job.folder / "moved", job.test[:3]
    with pytest.raises(PipelineError, match="--text-model"):
        model.predict(documents)
    with pytest.raises(PipelineError, match="other weights"):
        model.predict(documents, text_model=str(tiny_text_model(tmp_path / "other", seed=1)))

    live = model.predict(documents, videos=moved, text_model=str(moved / "text"), vision_model=str(moved / "vision"))
    cached = model.predict(documents, cache=job.folder / "cache")
    assert pipeline.score(cached, live).to_json()["relations"]["overall"]["f1"] == 1
    assert [document.source["video_coverage"] for document in live] == [[4, 4]] * 3


def test_predict_fills_the_named_sets_and_a_new_cache_gets_the_sets_of_extract(job, tmp_path):
    model, moved, cache = pipeline.load(job.folder / "model"), job.folder / "moved", tmp_path / "cache"
    origin = model.record.origin
    options = {"videos": moved, "text_model": str(moved / "text"), "vision_model": str(moved / "vision")}
    model.predict(job.test[:1], cache=cache, **options)
    assert set(pipeline.Cache(cache).sets()) == {origin.text, origin.visual}

    deeper = replace(origin.text, layers=(1, 2, 3, 4))
    create_set(cache, deeper)
    model.predict(job.test[:1], cache=cache, text_features=deeper.digest, **options)
    assert deeper != origin.text
    assert pipeline.Cache(cache).has_words(job.test[0], deeper)

    rounded = replace(origin.visual, precision="bf16")
    create_set(cache, rounded)
    with pytest.raises(PipelineError, match="is in bf16"):
        model.predict(job.test[:1], cache=cache, visual_features=rounded.digest, **options)
    assert not pipeline.Cache(cache).segment_mask(job.test[0], rounded).any()


def test_a_transcript_resolves_into_conllua_with_no_cache(job, tmp_path, small):
    encoder, documents = str(job.folder / "moved" / "text"), dialogues(24, turns=4)
    pipeline.extract(documents, cache=tmp_path / "cache", text_model=encoder, workers=1)
    pipeline.train(
        documents, cache=tmp_path / "cache", out=tmp_path / "model", settings={**small, "word_width": 32, "ensemble": 1}
    )
    (tmp_path / "chat.txt").write_text("Ann: I like the leek when it rains\nBo: you like the leek when it rains\n")
    run("predict", "chat.txt", "--model", "model", "--out", "chat.CONLLUA", cwd=tmp_path)
    [chat] = pipeline.read(tmp_path / "chat.CONLLUA")
    clusters = [[(chat.mentions[m].start, chat.mentions[m].end) for m in cluster] for cluster in chat.clusters]
    assert clusters == [[(0, 1), (7, 8)], [(2, 4), (9, 11)]]
    assert [sentence.speaker for sentence in chat.sentences] == ["Ann", "Bo"]


def test_predict_without_the_video_finishes_and_says_so(job, tmp_path):
    pipeline.write(replace(job.test[0], id="unfilmed", video="unfilmed"), tmp_path / "new.jsonl")
    options = ["--model", "model", "--cache", "cache", "--out", tmp_path / "out.jsonl"]
    done = run("predict", tmp_path / "new.jsonl", *options, status=3, **job.offline)
    assert "(unfilmed) have steps without video" in done.stderr
    assert pipeline.read(tmp_path / "out.jsonl")[0].source["video_coverage"] == [0, 4]


def test_a_setting_without_a_value_is_a_usage_error(tmp_path):
    done = run("train", "corpus", "--cache", "cache", "--out", "model", "--set", "spans", status=2, cwd=tmp_path)
    assert "KEY=VALUE" in done.stderr


def test_the_manuals_own_head_learns(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[3] / "docs" / "cache.md").read_text()
    example = re.search(r"## Your own training loop.*?```python\n(.*?)```", manual, re.DOTALL)[1]
    pipeline.write(recipes(20), tmp_path / "data/train/recipes.jsonl")
    fill_cache(tmp_path / "cache", recipes(20), width=768)
    monkeypatch.chdir(tmp_path)
    exec(example, names := {})
    assert len([line for line in example.splitlines() if line]) <= 12
    assert names["loss"].item() < 0.05


@pytest.mark.parametrize("corpus", ["gold.jsonl", "."])
def test_predict_never_writes_over_its_input(tmp_path, corpus):
    pipeline.write(recipes(1), tmp_path / "gold.jsonl")
    done = run("predict", corpus, "--model", "model", "--out", tmp_path / "gold.jsonl", status=1, cwd=tmp_path)
    assert "is part of the input" in done.stderr
    assert pipeline.read(tmp_path / "gold.jsonl") == recipes(1)
