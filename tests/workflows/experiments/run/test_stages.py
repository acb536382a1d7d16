import re
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import pipeline
from tests.support.annotated import dialogues, recipes
from tests.support.caches import fill_cache
from tests.support.encoders import tiny_text_model
from tests.support.grids import QUICK, recipe_project, write_grid

DOCUMENTS = [*recipes(16), *recipes(6, seed=1)]


def frames(document, index):
    return np.full((5, 4), index)


def test_the_stages_one_at_a_time_with_paths_from_the_files_folder(run, tmp_path):
    pipeline.write(dialogues(3), tmp_path / "corpora/talk.jsonl")
    tiny_text_model(tmp_path / "bert")
    head = f'data = "corpora"\ntrain = "talk.jsonl"\ntext_model = "bert"\nextract.layers = [2]\n{QUICK}'
    workflow, out = write_grid(tmp_path, 'preset = "two-stage"', head=head), tmp_path / "runs/grid"

    extracted = run(workflow, until_stage="extract")
    assert (extracted.extract.text.computed, extracted.extract.text_set.layers, extracted.ablation) == (3, (2,), None)
    fill_cache(out / "cache", dialogues(3))  # another encoder's set, which the later stages must pass over

    with pytest.raises(pipeline.PipelineError, match=r"no current model .* --from train"):
        run(workflow, from_stage="predict")
    assert run(workflow, from_stage="train", until_stage="train").ablation.trained == 1
    with pytest.raises(pipeline.PipelineError, match=r"no current predictions .* --from predict"):
        run(workflow, from_stage="score")
    run(workflow, from_stage="predict", until_stage="predict")
    assert not (out / "results.md").exists()
    scored = run(workflow, from_stage="score").ablation
    assert (scored.reused, set(scored.results["text_features"])) == (1, {extracted.extract.text_set.digest})


@pytest.mark.filterwarnings("error::storage.errors.PipelineWarning")
def test_a_copied_caches_sets_are_found_by_name(run, tmp_path):
    recipe_project(tmp_path, name="other", segment_vectors=frames, seed=1)
    cache = fill_cache(tmp_path / "cache", DOCUMENTS, name="ours", segment_vectors=frames)
    results = run(write_grid(tmp_path, 'extract.name = "ours"'), from_stage="train").ablation.results
    assert results.select("text_features", "visual_features").row(0) == (cache.select("text", "ours").digest, "ours")

    with pytest.raises(pipeline.PipelineError, match="Choose one with --text-features"):
        run(write_grid(tmp_path), from_stage="train")
    chosen = run(write_grid(tmp_path), from_stage="train", text_features="other", visual_features="none")
    assert chosen.ablation.results.select("text_features", "steps_with_video").row(0) == ("other", None)


def test_an_unknown_only_set_is_pointed_out_and_video_of_other_recipes_is_not_used(run, tmp_path):
    recipe_project(tmp_path)
    fill_cache(tmp_path / "cache", recipes(2, seed=7), segment_vectors=frames)
    with pytest.warns(pipeline.PipelineWarning, match="Using those of made-up-text"):
        results = run(write_grid(tmp_path), from_stage="train").ablation.results
    assert set(results["visual_features"]) == {"none"}


@pytest.mark.parametrize(
    ("body", "options", "message"),
    [
        (
            "finetune = { corpus = 'train.jsonl', epoch = 1 }",
            {},
            "finetune: Unknown key 'epoch'. Did you mean 'epochs'",
        ),
        ("extract.layer = [1]", {}, "Did you mean 'layers'?"),
        ("text_modle = 'x'", {}, "Did you mean 'text_model'?"),
        ("finetune.corpus = 'train.jsonl'\nsettings.dropot = 0", {}, "Did you mean 'dropout'?"),
        ("finetune.corpus = 'train.jsonl'\ntest = 'absent'", {}, "lacks absent"),
        ("finetune.corpus = 'train.jsonl'\nvideos = 'absent'", {}, "absent does not exist"),
        ("finetune.corpus = 'train.jsonl'", {"from_stage": "extract"}, "Run with --from finetune"),
        ("", {"from_stage": "train", "videos": "."}, "Only the extract stage reads --videos"),
        ("", {"from_stage": "score", "until_stage": "train"}, "comes after"),
        ("", {"until_stage": "trian"}, "Did you mean 'train'?"),
    ],
)
@pytest.mark.filterwarnings("ignore:--text-model is the model to fine-tune")
def test_faults_are_refused_before_any_work(tmp_path, body, options, message):
    pipeline.write(recipes(2), tmp_path / "train.jsonl")
    workflow = write_grid(tmp_path, body)
    with pytest.raises(pipeline.PipelineError, match=re.escape(message)):
        pipeline.run(workflow, text_model=tmp_path / "never-opened", **options)
    assert {path.name for path in tmp_path.rglob("*") if path.is_file()} == {"train.jsonl", "grid.toml"}


def test_test_and_dev_documents_are_left_out_of_fine_tuning(run, tmp_path):
    recipe_project(tmp_path)
    pipeline.write(recipes(2), tmp_path / "dev.jsonl")
    keys = "test = 'test.jsonl'\ndev = 'dev.jsonl'\nfinetune.epochs = 1\nfinetune.corpus = "
    options = {"text_model": tiny_text_model(tmp_path / "bert"), "until_stage": "finetune"}
    with pytest.raises(pipeline.PipelineError, match="none is left to fine-tune on"):
        run(write_grid(tmp_path, keys + "'test.jsonl'"), **options)
    with pytest.warns(pipeline.PipelineWarning, match="8 documents .* are left out of fine-tuning"):
        report = run(write_grid(tmp_path, keys + "['train.jsonl', 'test.jsonl']"), **options).finetune
    assert (report.excluded, report.trained_on + report.held_out) == (8, 14)


def test_a_second_workflow_does_not_replace_the_results_of_the_first(run, tmp_path):
    first = write_grid(recipe_project(tmp_path), 'out = "out"\ntext_features = "ours"')
    fill_cache(tmp_path / "cache", DOCUMENTS, name="ours")
    run(first, from_stage="train")
    second = shutil.copy(first, tmp_path / "second.toml")
    with pytest.raises(pipeline.PipelineError, match="results of another grid"):
        run(second, text_model=tmp_path / "never-opened")
    assert run(second, from_stage="train", overwrite=True).ablation.reused == 1


def test_why_a_text_item_failed_is_told(run, tmp_path):
    pipeline.write(dialogues(3), tmp_path / "talk.jsonl")
    weights = tiny_text_model(tmp_path / "bert") / "model.safetensors"
    save_file({name: each * np.nan for name, each in load_file(weights).items()}, weights)
    with pytest.raises(pipeline.PipelineError, match=r"extraction failed for document .*(finite|NaN)"):
        run(write_grid(tmp_path, head='train = "talk.jsonl"\ntext_model = "bert"'))
