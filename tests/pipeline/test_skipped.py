"""Every command that reads a corpus says what it skipped, also where a workflow does the reading."""

import json

import pytest

import pipeline
from tests.support.annotated import recipes
from tests.support.caches import fill_cache
from tests.support.command import run, run_json
from tests.support.encoders import tiny_text_model
from tests.support.grids import HEAD, SETTINGS, write_grid

QUICK = [f"--set={key}={value}" for key, value in SETTINGS.items()]
COMMANDS = {
    "score": ["clean.jsonl", "folder"],
    "report": ["folder", "--out", "report.html"],
    "train": [
        "train.jsonl",
        "--dev",
        "folder",
        "--cache",
        "cache",
        "--out",
        "model",
        "--preset=chop-and-change",
        *QUICK,
    ],
    "cache": ["copy", "cache", "copied", "--corpus", "folder"],
    "ablate": ["grid.toml", "--out", "grid", "--workers", 1],
    "run": ["grid.toml", "--out", "grid", "--workers", 1, "--from", "train"],
    "finetune": ["text", "train.jsonl", "--exclude", "folder", "--model", "encoder", "--out", "tuned", "--epochs", 1],
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project, train, test = tmp_path_factory.mktemp("skipped"), recipes(8), recipes(2, seed=1)
    for name, documents in {"train.jsonl": train, "clean.jsonl": test, "folder/test.jsonl": test}.items():
        pipeline.write(documents, project / name)
    (project / "folder/README.md").write_text("Ours.")
    fill_cache(project / "cache", [*train, *test])
    tiny_text_model(project / "encoder")
    write_grid(project, 'test = "folder"\nseeds = [0]', head=HEAD)
    return project


@pytest.mark.parametrize("command", COMMANDS)
def test_a_skipped_file_is_in_the_summary_and_the_json_once(project, command):
    done = run(command, *COMMANDS[command], "--json", cwd=project)
    [skip] = json.loads(done.stdout)["skipped"]
    assert skip["file"].endswith("folder/README.md") and not skip["may_be_document"]
    assert done.stderr.count("Skipped 1 file") == 1


def test_it_is_shown_though_the_command_then_fails(project):
    assert "README.md: skipped" in run("score", "folder", "missing.jsonl", status=1, cwd=project).stderr


def test_a_check_for_overlap_lists_what_the_other_corpus_skipped(project):
    [skip] = run_json("check", "train.jsonl", "--against", "folder", cwd=project)["skipped"]
    assert skip["file"].endswith("folder/README.md")
