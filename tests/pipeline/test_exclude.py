"""The corpus of --exclude or --against is found whether or not --format and --encoding describe it too."""

import json
import warnings
from dataclasses import replace

import pytest

import pipeline
from tests.support.annotated import recipes
from tests.support.caches import fill_cache
from tests.support.command import run, run_json
from tests.support.encoders import tiny_text_model

# Among English words, one Cyrillic letter is too little to recognise this code page by.
STATED = ["--format", "jsonl", "--encoding", "koi8-r"]


def write_koi8(documents, path):
    pipeline.write(documents, path)
    records = [json.loads(line) for line in path.read_bytes().splitlines()]
    path.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), "koi8-r")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Half of the training corpus is in `alike.jsonl`, and half in `unlike`, both under other ids."""
    project = tmp_path_factory.mktemp("exclude")
    train = [replace(recipe, words=[f"{word}ж" for word in recipe.words]) for recipe in recipes(4)]
    copies = [replace(recipe, id=f"copy-{recipe.id}", video=None) for recipe in train]
    write_koi8(train, project / "train.jsonl")
    write_koi8(copies[:2], project / "alike.jsonl")
    with warnings.catch_warnings(action="ignore", category=pipeline.PipelineWarning):  # brat holds no times.
        pipeline.write(copies[2:], project / "unlike", format="brat")
    fill_cache(project / "cache", train)
    tiny_text_model(project / "encoder")
    return project


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["train", "--cache", "cache", "--preset", "chop-and-change", "--out", "model"], "left after --exclude"),
        (["finetune", "text", "--model", "encoder", "--out", "tuned"], "but has 0"),
    ],
)
def test_both_corpora_are_excluded(project, command, message):
    excluded = ["--exclude", "alike.jsonl", "--exclude", "unlike"]
    done = run(*command, "train.jsonl", *STATED, *excluded, status=1, cwd=project)
    assert message in done.stderr and "warning" not in done.stderr


def test_both_corpora_are_compared(project):
    report = run_json("check", "train.jsonl", *STATED, "--against", "alike.jsonl", "--against", "unlike", cwd=project)
    assert [shared["others"] for shared in report["shared"]] == [[f"copy-{recipe.id}"] for recipe in recipes(4)]


def test_a_corpus_that_cannot_be_read_either_way_is_an_error(project):
    with pytest.raises(pipeline.PipelineError, match=r"missing\.jsonl"):
        pipeline.check(project / "train.jsonl", against=project / "missing.jsonl", encoding="koi8-r")
