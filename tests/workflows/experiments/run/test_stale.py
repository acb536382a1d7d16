"""Whatever key changes and wherever a run starts, it makes its results again or says what differs."""

import json
import shutil
import warnings
from dataclasses import replace

import pytest

import pipeline
from tests.support.annotated import recipes
from tests.support.encoders import tiny_text_model, tiny_vision_model
from tests.support.grids import SETTINGS
from tests.support.videos import write_video
from workflows.experiments.workflow.keys import Extract, Finetune, Workflow

FILE = {
    "cache": "cache",
    "train": "train.jsonl",
    "test": "test.jsonl",
    "preset": "chop-and-change",
    "missing_video": "mask",
    "videos": "videos",
    "text_model": "bert",
    "vision_model": "vit",
    "extract.name": "ours",
    "extract.precision": "fp32",
    "finetune.corpus": "captions.jsonl",
    "finetune.epochs": 1,
    "finetune.precision": "fp32",
    **{f"settings.{key}": value for key, value in SETTINGS.items()},
}
CHANGES = {
    "train": "fewer.jsonl",
    "dev": "one.jsonl",
    "test": "one.jsonl",
    "pretrain": "one.jsonl",
    "optional_test.more": "one.jsonl",
    "exclude": "one.jsonl",
    "data": "other-data",
    "preset": "recipe",
    "settings.hidden": 4,
    "axes.dropout": [0.1],
    "seeds": [1],
    "init": "recipe",
    "control": "shuffled",
    "train_fraction": 0.5,
    "folds": 2,
    "test_fraction": 0.5,
    "test_fold": 1,
    "gold_mentions": True,
    "missing_video": "drop",
    "text_features": "absent",
    "visual_features": "none",
    "cache": "another",
    "text_model": "other-bert",
    "vision_model": "other-vit",
    "videos": "other-videos",
    "extract.layers": [1, 4],
    "extract.precision": "bf16",
    "extract.sampling": "keyframes",
    "extract.sampling_seed": 1,
    "extract.frame_rate": 2.0,
    "finetune.corpus": "train.jsonl",
    "finetune.dev": "one.jsonl",
    "finetune.exclude": "one-caption.jsonl",
    "finetune.objective": "task",
    "finetune.epochs": 2,
    "finetune.batch_size": 1,
    "finetune.learning_rate": 0.001,
    "finetune.top_layers": 1,
    "finetune.held_out": 0.5,
    "finetune.seed": 1,
    "finetune.precision": "bf16",
}
DECIDE_NO_NUMBER = {"out", "sources", "baseline", "rows", "extract.name", "extract.decoder"}
DECIDE_NO_NUMBER |= {"extract.device", "finetune.device"}


def write_workflow(folder, keys):
    (folder / "grid.toml").write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items()))
    return folder / "grid.toml"


def attempt(run, workflow, stage):
    """(the files of its predictions, all that it said)."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", pipeline.PipelineWarning)
        try:
            files = set(run(workflow, from_stage=stage).ablation.results["predictions"])
        except pipeline.PipelineError as error:
            return None, str(error)
    return files, " ".join(str(each.message) for each in caught)


@pytest.fixture(scope="module")
def finished(run, tmp_path_factory):
    folder, train, test, captions = (
        tmp_path_factory.mktemp("stale") / "project",
        recipes(4),
        recipes(2, 1),
        recipes(4, 2),
    )
    corpora = {"train": train, "test": test, "fewer": train[1:], "one": train[:1]}
    corpora |= {"captions": captions, "one-caption": captions[:1]}
    corpora |= {"other-data/train": train[1:], "other-data/test": test, "other-data/captions": captions}
    for name, documents in corpora.items():
        pipeline.write(documents, folder / f"{name}.jsonl")
    for seed, prefix in enumerate(("", "other-")):
        tiny_text_model(folder / f"{prefix}bert", seed)
        tiny_vision_model(folder / f"{prefix}vit", seed, width=16)
        for number, document in enumerate((*train[1:], *test), 100 * seed):
            write_video(folder / f"{prefix}videos/{document.video}.mp4", seconds=4, rate=2, seed=number)
    files, _ = attempt(run, write_workflow(folder, FILE), "finetune")
    assert files
    return folder, shutil.copytree(folder, folder.with_name("kept")), files


@pytest.fixture
def project(finished):
    """In the same place each time, since a set records its encoder's folder."""
    folder, kept, _ = finished
    shutil.rmtree(folder)
    return shutil.copytree(kept, folder)


def test_every_key_is_tried():
    keys = {*Workflow.model_fields, *(f"extract.{key}" for key in Extract.model_fields)}
    keys |= {f"finetune.{key}" for key in Finetune.model_fields}
    assert keys <= {*CHANGES, *(key.partition(".")[0] for key in CHANGES), *DECIDE_NO_NUMBER}


@pytest.mark.parametrize("stage", ["finetune", "extract", "train", "score"])
def test_with_no_change_all_is_reused(run, finished, project, stage):
    files, said = attempt(run, project / "grid.toml", stage)
    assert files == finished[2]
    assert "changed" not in said


@pytest.mark.parametrize("key", CHANGES)
def test_a_changed_key_is_never_served_the_old_result_in_silence(run, finished, project, key):
    workflow = write_workflow(project, FILE | {key: CHANGES[key]})
    is_of_features = key.startswith(("extract.", "finetune.")) or key.endswith(("_model", "videos"))
    for stage in ("score", "extract", "finetune") if key.startswith(("finetune.", "text_model")) else ("score",):
        files, said = attempt(run, workflow, stage)
        if key == "videos":
            assert "other videos of the same ids" in said
        else:
            assert files != finished[2]
        if is_of_features and stage != "finetune" and key != "videos":
            assert key.replace("exclude", "corpus") in said


@pytest.mark.parametrize(
    ("gone", "said"), [("videos", "No videos are given"), ("finetune.", "[finetune] was set, and is now not set")]
)
def test_a_removed_key_is_noticed(run, project, gone, said):
    workflow = write_workflow(project, {key: value for key, value in FILE.items() if not key.startswith(gone)})
    assert said in attempt(run, workflow, "train")[1]


@pytest.mark.parametrize("stage", ["finetune", "train"])
def test_removed_videos_are_named(run, project, stage):
    (project / "videos/recipe-0-2.mp4").unlink()
    assert "1 of the videos (recipe-0-2) are no longer in" in attempt(run, project / "grid.toml", stage)[1]


@pytest.mark.parametrize("name", ["bert", "vit", "captions.jsonl"])
def test_other_content_under_the_same_name_is_noticed(run, project, name):
    if name == "captions.jsonl":
        pipeline.write([replace(each, words=each.words[::-1]) for each in recipes(4, 2)], project / name)
    else:
        shutil.copytree(project / f"other-{name}", project / name, dirs_exist_ok=True)
    files, said = attempt(run, project / "grid.toml", "train")
    assert files is None
    assert "has changed" in said


@pytest.mark.parametrize("stage", ["extract", "train"])
def test_an_absent_corpus_under_another_name_is_told(run, project, stage):
    workflow = write_workflow(project, FILE | {"finetune.corpus": "absent.jsonl"})
    assert "finetune.corpus was" in attempt(run, workflow, stage)[1]


def test_an_encoder_that_was_tuned_from_another_model_is_told(run, project):
    shutil.rmtree(next(project.rglob("finetuning.json")).parent)
    run(project / "grid.toml", text_model=project / "other-bert", until_stage="finetune")
    for stage in ("extract", "train"):
        assert (
            "was tuned from --text-model"
            in attempt(run, write_workflow(project, FILE | {"extract.name": "b"}), stage)[1]
        )
