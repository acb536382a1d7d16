"""The manual's examples run as written, on made-up recipes. So programs that follow the manual keep working."""

import runpy
import shutil
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import pipeline
from features.frames.encoder import DEFAULT_VISION_MODEL
from features.text.encoder import DEFAULT_TEXT_MODEL
from pipeline.cli import build_app
from tests.support.annotated import recipes
from tests.support.encoders import tiny_text_model, tiny_vision_model
from tests.support.grids import cluster_in_this_process
from tests.support.manual import PAGES, ROOT, examples, shell_lines
from tests.support.videos import write_video

WITH_REAL_ENCODERS = ["README.md", "resolving.md"]
"""They use the bundled models, and so the output that they show is compared too."""
WITH_TINY_ENCODERS = [
    page
    for page in PAGES
    if page not in WITH_REAL_ENCODERS and any(example.language in ("sh", "python") for example in examples(page))
]

pytestmark = pytest.mark.filterwarnings("ignore::storage.errors.PipelineWarning")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Every corpus, video and array that an example names."""
    folder = tmp_path_factory.mktemp("manual")
    train, test, dev, extra = recipes(6), recipes(2, seed=1), recipes(2, seed=2), recipes(2, seed=3)
    corpora = {
        "train": train,
        "test": test,
        "dev": dev,
        "extra": extra,
        "mmar/en_train": train + test,
        "chop-and-change/train": train,
        "chop-and-change/test": test,
    }
    for name, documents in corpora.items():
        pipeline.write(documents, folder / "data" / name, format="vtt")
    (folder / "features").mkdir()
    for seed, document in enumerate((*train, *test, *dev, *extra)):
        write_video(folder / "videos" / f"{document.video}.mp4", seconds=4, rate=2, seed=seed)
        np.save(folder / "features" / f"{document.video}_resnet.npy", np.full((8, 4), seed, np.float32))
    shutil.make_archive(folder / "recipes", "zip", folder / "data/train")
    (folder / "recipe.txt").write_text("Chop the leek and fry it.\n")
    return folder


@pytest.fixture(scope="module")
def project(inputs, tmp_path_factory):
    """Those inputs with their cache, and tiny encoders in folders that are named as the real ones are."""
    folder = shutil.copytree(inputs, tmp_path_factory.mktemp("manual") / "project")
    tiny_text_model(folder / "FacebookAI/roberta-base", 1, width=16, depth=12)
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


def run_command(words, standard_input):
    """What it prints."""
    match words:
        case ["pipeline", "fetch", *_]:
            return ""  # The inputs hold what this would download.
        case ["pipeline", *arguments]:
            done = CliRunner().invoke(build_app(), arguments, input=standard_input, catch_exceptions=False)
            assert done.exit_code == 0, (words, done.output)
            return done.stdout
        case ["cat", file]:
            return Path(file).read_text("utf-8")
        case ["make", target]:
            # `.ci/run` runs the tests and the demo themselves.
            subprocess.run(["make", "--dry-run", target], cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
            return ""
        case _:
            pytest.fail(f"{words} cannot be run here")


def run_page(page, capsys):
    """Follow the page from top to bottom, and return (shown, printed) for each example that shows its output."""
    outputs = []
    for example in examples(page):
        if example.saved_as:
            Path(example.saved_as).write_text(example.code, "utf-8")
            continue
        if example.language == "python":
            capsys.readouterr()
            exec(example.code, {})
            printed = capsys.readouterr().out
        elif example.language == "sh":
            printed = "".join(run_command(*line) for line in shell_lines(example.code))
        else:
            continue
        if example.output:
            outputs.append((example.output, printed))
    return outputs


@pytest.mark.parametrize("page", WITH_TINY_ENCODERS)
def test_the_examples_run(page, project, tmp_path, monkeypatch, capsys):
    fills_its_own_cache = page in ("tutorial.md", "extracting.md")
    left_out = shutil.ignore_patterns("cache") if fills_its_own_cache else None
    monkeypatch.chdir(shutil.copytree(project, tmp_path / "project", ignore=left_out))
    if page == "scoring.md":
        for name in ("predicted.jsonl", "baseline.jsonl"):
            pipeline.write(pipeline.read("data/test"), name)
    assert all(printed for _, printed in run_page(page, capsys))


@pytest.mark.pretrained
@pytest.mark.parametrize("page", WITH_REAL_ENCODERS)
def test_the_bundled_models_print_what_is_shown(page, inputs, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "project"))
    outputs = run_page(page, capsys)
    assert outputs
    for shown, printed in outputs:
        assert printed == shown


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
