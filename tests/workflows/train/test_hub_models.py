"""`--model ORG/NAME`, with the real client against a hub on loopback."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub import constants

import pipeline
from pipeline import PipelineError
from tests.support.annotated import recipes
from tests.support.hub import COMMIT, serving

TRAP = b"open('ran', 'w')\n"


@pytest.fixture
def hub(recipe_model, tmp_path, monkeypatch):
    """It serves the model, and this process's client asks it."""
    monkeypatch.chdir(tmp_path)
    recipe_model.save("saved")
    files = {path.name: path.read_bytes() for path in Path("saved").iterdir()} | {"own.py": TRAP}
    with serving(files, tmp_path / "home") as server:
        endpoint = server.environment["HF_ENDPOINT"]
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "home/hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        yield server


def change_origin(hub, **changes):
    record = json.loads(hub.files["model.json"])
    record["origin"] |= changes
    hub.files["model.json"] = json.dumps(record).encode()
    hub.commit = "b" * 40


def test_the_command_predicts_as_with_the_folder(hub, recipe_model, cache):
    pipeline.write(recipes(3), "test.jsonl")
    command = ["predict", "test.jsonl", "--model", "cook/tiny", "--cache", str(cache), "--out", "out.jsonl"]
    subprocess.run([sys.executable, "-m", "pipeline", *command], env=hub.environment, check=True)
    assert list(pipeline.read("out.jsonl")) == recipe_model.predict(recipes(3), cache=cache)
    assert {path.name for path in hub.snapshot.iterdir()} == {"model.json", "weights.safetensors"}


def test_training_starts_from_it(hub, cache):
    options = {"cache": cache, "settings": {"epochs": 1, "mention_epochs": 1}}
    pipeline.train(recipes(8), init="cook/tiny", out="from-hub", **options)
    pipeline.train(recipes(8), init="saved", out="from-folder", **options)
    assert Path("from-hub/weights.safetensors").read_bytes() == Path("from-folder/weights.safetensors").read_bytes()


def test_a_new_commit_is_taken_unless_one_is_named_or_the_hub_is_away(hub, monkeypatch):
    assert pipeline.load("cook/tiny").record.origin.seed == 0
    change_origin(hub, seed=7)
    assert pipeline.load("cook/tiny").record.origin.seed == 7
    hub.requests.clear()
    assert pipeline.load(f"cook/tiny@{COMMIT}").record.origin.seed == 0
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert pipeline.load("cook/tiny").record.origin.seed == 7
    assert hub.requests == []


def test_a_local_folder_wins_and_a_mistyped_one_is_not_asked_for(hub, recipe_model):
    change_origin(hub, seed=7)
    recipe_model.save("cook/tiny")
    assert pipeline.load("cook/tiny").record.origin.seed == 0
    Path("cook/tiny").rename("cook/tinny")
    with pytest.raises(PipelineError, match=r"cook/tiny does not exist\. Did you mean cook/tinny\?"):
        pipeline.load("cook/tiny")
    for path in ("./cook/tiny", Path("cook/tiny"), "runs/cook/tiny", "tiny"):
        with pytest.raises(PipelineError, match="tiny does not exist"):
            pipeline.load(path)
    assert hub.requests == []
    assert pipeline.load("cook/tiny@main").record.origin.seed == 7


def test_what_is_not_there_or_is_no_model_is_named(hub):
    with pytest.raises(PipelineError, match="'runs/best': it is not a folder, and the hub does not serve it"):
        pipeline.load("runs/best")
    del hub.files["weights.safetensors"]
    with pytest.raises(PipelineError, match=r"has no weights\.safetensors\. Give a model saved by `pipeline train`"):
        pipeline.load("cook/tiny")


@pytest.mark.parametrize("part", ["preset", "encoder"])
def test_a_model_never_makes_code_run(hub, part):
    Path("own.py").write_bytes(TRAP)
    text = json.loads(hub.files["model.json"])["origin"]["text"]
    text["encoder"] |= {"model": "own.py:Own", "revision": None}
    change_origin(hub, **({"preset": "own.py:Own"} if part == "preset" else {"text": text}))
    with pytest.raises(PipelineError, match=r"never makes code run|run only if you name it"):
        pipeline.load("cook/tiny").predict(recipes(1))
    assert not Path("ran").exists()
    assert not any("own.py" in request for request in hub.requests)
