"""The programs of `examples/` that take a cache to other tools and other tasks."""

import json
import runpy
from functools import partial

import numpy as np
import pytest
from PIL import Image

import pipeline
from tests.support.annotated import recipes
from tests.support.encoders import tiny_text_model, tiny_vision_model
from tests.support.grids import cluster_in_this_process, recipe_project, write_grid
from tests.support.manual import ROOT

COLOURS = {"tomato": (220, 30, 30), "butter": (230, 220, 60), "water": (40, 60, 220)}


def example(name):
    return runpy.run_path(str(ROOT / "examples" / name))["main"]


@pytest.fixture(scope="module")
def client():
    with cluster_in_this_process() as client:
        yield client


def save_picture(path, food, rng):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray((COLOURS[food] + rng.integers(-20, 20, (32, 32, 3))).astype(np.uint8)).save(path)


def test_tensorboard_holds_each_epoch_and_score(client, tmp_path, monkeypatch):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    monkeypatch.setitem(vars(pipeline), "ablate", partial(pipeline.ablate, scheduler=client))
    grid = write_grid(recipe_project(tmp_path))
    example("track.py")(grid, tmp_path / "logs")
    logged = EventAccumulator(str(tmp_path / "logs/chop-and-change/seed 0")).Reload()
    [links] = pipeline.ablate(grid).results.filter(metric="links").to_dicts()
    for stage in pipeline.load(tmp_path / "runs/grid" / links["model"]).record.stages:
        assert [each.value for each in logged.Scalars(f"{stage['name']}/loss")] == pytest.approx(stage["loss"])
    assert [each.value for each in logged.Scalars("dev/links")] == pytest.approx([links["f1"]])


def test_polars_and_datasets_read_the_caches_numbers(tmp_path):
    documents = pipeline.read(recipe_project(tmp_path) / "train.jsonl")
    of_the, batch = example("other_tools.py")(documents, tmp_path / "cache", tmp_path / "tables")
    vectors = np.concatenate([pipeline.Cache(tmp_path / "cache").words(each) for each in documents])
    is_the = np.array([word == "the" for each in documents for word in each.words])
    assert is_the.any()
    np.testing.assert_array_equal(of_the, vectors[is_the])
    np.testing.assert_array_equal(batch, vectors[:32])


@pytest.mark.filterwarnings("ignore::storage.errors.PipelineWarning")
def test_steps_are_matched_to_stills_that_show_their_food(client, tmp_path):
    rng, videos = np.random.default_rng(0), {}
    for video in (f"video{number}" for number in range(10)):
        foods = [*rng.permutation(list(COLOURS))]
        foods.insert(1, "rice")  # A step without a still.
        steps = [{"id": n, "segment": [n, n + 1], "sentence": f"add the {food}"} for n, food in enumerate(foods)]
        videos[video] = {"duration": 4, "subset": "training", "annotations": steps}
        for number in (0, 2, 3):
            save_picture(tmp_path / f"stills/{video}/segment-{number}.jpg", foods[number], rng)
    (tmp_path / "captions.json").write_text(json.dumps({"database": videos}))
    model, options = tiny_vision_model(tmp_path / "vit"), {"text_model": tiny_text_model(tmp_path / "bert")}
    places = (tmp_path / name for name in ("captions.json", "stills", "work"))
    assert example("match_stills.py")(*places, model, scheduler=client, **options)[model].mean() > 90


def test_speech_is_compared_with_text_alone_and_with_its_control(client, tmp_path):
    documents = recipes(8)
    steps = [{"id": number, "segment": [number, number + 1], "sentence": "stir"} for number in range(4)]
    videos = {document.video: {"duration": 4, "subset": "training", "annotations": steps} for document in documents}
    (tmp_path / "captions.json").write_text(json.dumps({"database": videos}))
    said = {f"{document.video}_{number}": [document.words[2]] for document in documents[1:] for number in (0, 2)}
    (tmp_path / "speech.json").write_text(json.dumps(said))

    program = runpy.run_path(str(ROOT / "examples/speech_channel.py"))
    grid = program["GRID"].replace("[0, 1, 2]", "[0]").replace("settings = {", "settings = { ensemble = 1, epochs = 1,")
    encoder = tiny_text_model(tmp_path / "bert")
    places = (tmp_path / name for name in ("captions.json", "speech.json", "work"))
    with pytest.warns(pipeline.PipelineWarning, match=r"1 of 8 documents \(recipe-0-0\) have no row"):
        report = program["main"](documents, *places, encoder=encoder, text_model=encoder, grid=grid, scheduler=client)
    rows = report.results.filter(metric="links").select("row", "channel", "control").rows()
    assert rows == [
        ("text alone", None, "none"),
        ("speech", "speech", "none"),
        ("shuffled speech", "speech", "shuffled"),
    ]
    assert not report.failures


def test_the_probe_tells_colours_apart(client, tmp_path):
    rng = np.random.default_rng(0)
    for name in ("train/{}/1.jpg", "train/{}/2.jpg", "test/{}/1.jpg"):
        for food in COLOURS:
            save_picture(tmp_path / name.format(food), food, rng)
    places = (tmp_path / name for name in ("train", "test", "work"))
    assert example("linear_probe.py")(*places, tiny_vision_model(tmp_path / "vit"), scheduler=client) == 1
