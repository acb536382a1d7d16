"""`on_event` and `--log`."""

import json

import pytest
from typer.testing import CliRunner

import pipeline
from pipeline.cli import build_app
from tests.support.annotated import recipes
from tests.support.command import run
from tests.support.encoders import tiny_text_model
from tests.support.grids import SETTINGS, cluster_in_this_process, recipe_project, write_grid


@pytest.fixture(scope="module")
def client():
    with cluster_in_this_process() as client:
        yield client


@pytest.mark.parametrize("on_workers", [False, True])
def test_train_tells_each_epoch_as_the_model_records_it(client, tmp_path, on_workers):
    events, options = (
        [],
        {"preset": "chop-and-change", "settings": SETTINGS, "scheduler": client if on_workers else None},
    )
    cache = recipe_project(tmp_path) / "cache"
    model = pipeline.train(tmp_path / "train.jsonl", cache=cache, on_event=events.append, **options)
    assert len(events) == 2 * len(model.record.stages)
    for stage in model.record.stages:
        told = [(x["epoch"], x["loss"], x["dev_f1"]) for x in events if x["stage"] == stage["name"]]
        assert told == list(zip((1, 2), stage["loss"], stage["dev_f1"], strict=True))
    assert all(event["seconds"] > 0 for event in events)


def test_a_grid_tells_each_cell_and_only_new_epochs(client, tmp_path):
    events = []
    pipeline.ablate(write_grid(recipe_project(tmp_path)), scheduler=client)
    report = pipeline.ablate(write_grid(tmp_path, "seeds = [0, 1]"), scheduler=client, on_event=events.append)
    cells = [event for event in events if event["event"] == "cell"]
    assert [(cell["seed"], cell["status"]) for cell in cells] == [(0, "reused"), (1, "trained")]
    assert all(cell["loss"] > 0 and cell["seconds"] > 0 and 0 <= cell["dev_f1"] <= 1 for cell in cells)
    assert {event["seed"] for event in events if event["event"] == "epoch"} == {1}
    scores = [event["f1"]["links"] for event in events if event["event"] == "score"]
    assert scores == report.results.filter(metric="links")["f1"].to_list()


def test_fine_tuning_tells_each_epoch_and_ends_with_the_same_weights(tmp_path):
    events, options = [], {"model": tiny_text_model(tmp_path / "bert"), "epochs": 2, "precision": "fp32"}
    report = pipeline.finetune_text(recipes(6), out=tmp_path / "told", on_event=events.append, **options)
    pipeline.finetune_text(recipes(6), out=tmp_path / "silent", **options)
    assert [event["epoch"] for event in events] == [1, 2]
    assert events[-1]["dev_loss"] == pytest.approx(report.after["loss"])
    assert len({(tmp_path / name / "model.safetensors").read_bytes() for name in ("told", "silent")}) == 1


def test_the_log_grows_and_never_takes_the_place_of_another_file(tmp_path, monkeypatch):
    monkeypatch.chdir(recipe_project(tmp_path))
    command = ["train", "train.jsonl", "--cache=cache", "--out=model", "--preset=chop-and-change"]
    command += [f"--set={key}={value}" for key, value in SETTINGS.items()]
    counts = []
    for _ in range(2):
        assert CliRunner().invoke(build_app(), [*command, "--log=logs/run.jsonl"]).exit_code == 0
        lines = list(map(json.loads, (tmp_path / "logs/run.jsonl").read_text().splitlines()))
        counts.append(len(lines))
    assert counts[1] == 2 * counts[0]
    assert lines[0].keys() == {"event", "stage", "epoch", "loss", "dev_f1", "seconds", "time"}
    corpus = (tmp_path / "test.jsonl").read_bytes()
    assert "other than a log" in run(*command, "--log=test.jsonl", status=1).stderr
    assert (tmp_path / "test.jsonl").read_bytes() == corpus
