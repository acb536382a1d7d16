"""The examples run as written, on made-up recipes, with tiny encoders in folders named as the default ones are."""

import os
import runpy
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from typer.testing import CliRunner

import pipeline
from features.frames.encoder import DEFAULT_VISION_MODEL
from features.text.encoder import DEFAULT_TEXT_MODEL
from pipeline.cli import build_app
from tests.support.annotated import dialogues, recipes
from tests.support.command import run
from tests.support.encoders import tiny_text_model, tiny_vision_model
from tests.support.grids import cluster_in_this_process
from tests.support.manual import PAGES, ROOT, examples, shell_lines
from tests.support.videos import write_video

FORMAT_1 = ROOT / "tests/fixtures/format-1"
NOT_RUN = {
    "README.md": "installs the package",
    "benchmarks.md": "times real encoders",
    "clusters.md": "needs other machines",
    "dialogue-model.md": "downloads the bundled model's encoder",
    "encoders.md": "downloads other encoders",
    "finetuning.md": "downloads corpora and encoders",
    "model-card.md": "downloads the bundled model's encoder",
    "results.md": "downloads corpora and encoders",
    "workflows.md": "downloads corpora and encoders",
}
RUN = [page for page in PAGES if page not in NOT_RUN and {"sh", "python"} & dict(examples(page)).keys()]

pytestmark = pytest.mark.filterwarnings("ignore::storage.errors.PipelineWarning")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Every input that an example names."""
    folder, train, test, dev = tmp_path_factory.mktemp("manual"), recipes(6), recipes(2, seed=1), recipes(2, seed=2)
    corpora = {"train": train, "test": test, "dev": dev, "extra": test, "mmar/en_train": train + test}
    for name, documents in (corpora | {"chop-and-change/train": train, "chop-and-change/test": test}).items():
        pipeline.write(documents, folder / "data" / name, format="vtt")
    for document in (*train, *test, *dev):
        write_video(folder / "videos" / f"{document.video}.mp4", seconds=4, rate=2)
    shutil.make_archive(folder / "recipes", "zip", folder / "data/train")
    pipeline.write(dialogues(1), folder / "dialogues.CONLLUA")
    for name in ("predicted.jsonl", "baseline.jsonl"):
        pipeline.write(pipeline.read(folder / "data/test"), folder / name)
    (folder / "recipe.txt").write_text("Chop the leek and fry it.\n")
    (folder / "meeting.txt").write_text("Ann: I like the leek\nBo: you like it\n")
    with cluster_in_this_process() as client:
        pipeline.extract(
            folder / "data",
            cache=folder / "cache",
            videos=folder / "videos",
            text_model=tiny_text_model(folder / DEFAULT_TEXT_MODEL, width=16, depth=12),
            vision_model=tiny_vision_model(folder / DEFAULT_VISION_MODEL, width=16),
            scheduler=client,
        )
    return folder


def run_command(words, text):
    if words[:4] == ["pipeline", "predict", "meeting.txt", "--model"]:  # This example supposes a dialogue model.
        shutil.copytree(FORMAT_1 / "models/dialogue", words[4], dirs_exist_ok=True)
        shutil.copytree(FORMAT_1 / "encoders", "encoders", dirs_exist_ok=True)
    match words:
        case ["pipeline", "fetch", *_]:
            return  # The project holds what this would download.
        case ["pipeline", "predict", *options] if "--model" not in options:
            return  # The bundled model needs a real encoder; the wheel's tests run it.
        case ["pipeline", *arguments]:
            if arguments[:2] == ["run", "encoders"]:
                for seed, name in enumerate(("FacebookAI/roberta-base", "distilbert/distilbert-base-uncased"), 1):
                    tiny_text_model(name, seed, width=16, depth=2)
                arguments += ["--preset", "chop-and-change"]  # A tenth of the default's time.
            # In this process, which has torch loaded already.
            done = CliRunner().invoke(build_app(), arguments, input=text, catch_exceptions=False)
            assert done.exit_code == 0, (words, done.output)
        case ["cat", file]:
            assert Path(file).read_text("utf-8")
        case _:
            pytest.fail(f"{words} cannot be run here")


@pytest.mark.parametrize("page", RUN)
def test_the_examples_run(page, project, tmp_path, monkeypatch):
    starts_afresh = shutil.ignore_patterns("cache", "*.jsonl") if page == "tutorial.md" else None
    monkeypatch.chdir(shutil.copytree(project, tmp_path / "project", ignore=starts_afresh))
    for language, code in examples(page):
        if language == "toml":
            Path("grid.toml").write_text(code, "utf-8")
        elif language == "py" and "class Mine" in code:
            Path("mine.py").write_text(code, "utf-8")
        elif language == "python" and "pipeline.load()" not in code:
            exec(code, {})
        elif language == "sh":
            for words, text in shell_lines(code):
                run_command(words, text)


@pytest.mark.pretrained
def test_the_bundled_models_example(capsys):
    [code] = [code for _, code in examples("python.md") if "pipeline.load()" in code]
    exec(code, {})
    assert "('it',)" in capsys.readouterr().out


def test_the_example_learns_its_own_labels(tmp_path, capsys, monkeypatch):
    quick = {"ensemble": 1, "mention_ensemble": 1, "batch_words": 100}
    with cluster_in_this_process() as client:
        monkeypatch.setitem(vars(pipeline), "extract", partial(pipeline.extract, scheduler=client))
        monkeypatch.setitem(vars(pipeline), "train", partial(pipeline.train, settings=quick))
        runpy.run_path(str(ROOT / "examples/own_labels.py"))["main"](
            tmp_path, tiny_text_model(tmp_path / "encoder", width=64)
        )
    scores = dict(line.split(": F1 ") for line in capsys.readouterr().out.splitlines())
    assert scores.keys() == {"part of", "same as", "used on", "overall"}
    assert min(map(float, scores.values())) > 80


def copy_of_the_packages(folder):
    for package in ("pipeline", "workflows", "features", "heads", "storage"):
        shutil.copytree(ROOT / package, folder / package, ignore=shutil.ignore_patterns("*.safetensors"))
    return os.environ | {"PYTHONPATH": str(folder)}


def test_an_encoder_is_added_in_one_file(tmp_path):
    [code] = [code for _, code in examples("architecture.md") if "Backbone(" in code]
    copy = copy_of_the_packages(tmp_path)
    (tmp_path / "features/text/letters_spec.py").write_text(code, "utf-8")
    pipeline.write(document := pipeline.Document("d", ["Abba"], [pipeline.Sentence(0, 1)]), tmp_path / "d.jsonl")
    run("extract", "d.jsonl", "--cache", "cache", "--text-model", "letters", cwd=tmp_path, env=copy)
    assert pipeline.Cache(tmp_path / "cache").words(document).tolist() == [[2, 2] + [0] * 24]


def test_a_format_is_added_in_one_file(tmp_path):
    [code] = [code for _, code in examples("architecture.md") if "FORMAT = " in code]
    copy = copy_of_the_packages(tmp_path)
    (tmp_path / "storage/formats/steps.py").write_text(code, "utf-8")
    (tmp_path / "soup.steps").write_text("#steps\nchop the leek\n#steps\nfry\n", "utf-16")
    done = run("convert", "soup.steps", "--out", "out", "--to", "steps", cwd=tmp_path, env=copy)
    assert "soup.steps:3: a second header" in done.stderr
    assert (tmp_path / "out/soup.steps").read_text("utf-8") == "#steps\nchop the leek\nfry\n"


def test_a_whole_model_is_added_in_one_file(project, tmp_path):
    [code] = [code for _, code in examples("architecture.md") if "PRESET = " in code]
    copy = copy_of_the_packages(tmp_path)
    (tmp_path / "heads/previous_preset.py").write_text(code, "utf-8")
    script = f"""import pipeline
pipeline.train("data/train", cache="cache", preset="previous", out={str(tmp_path / "model")!r})
[first, _] = pipeline.load({str(tmp_path / "model")!r}).predict("data/test", cache="cache", gold_mentions=True)
assert [(link.anaphor, link.antecedent) for link in first.links] == [(1, 0), (2, 1), (3, 2)]"""
    subprocess.run([sys.executable, "-c", script], cwd=project, env=copy, check=True)
