"""`text_model`, `vision_model` and `layers` as axes."""

import json
from dataclasses import replace

import pytest

import pipeline
from tests.support.annotated import recipes
from tests.support.encoders import tiny_text_model, tiny_vision_model
from tests.support.grids import HEAD, write_grid
from tests.support.videos import write_video

pytestmark = pytest.mark.filterwarnings("error::storage.errors.PipelineWarning")


@pytest.fixture
def project(tmp_path):
    pipeline.write(recipes(4), tmp_path / "train.jsonl")
    for seed, name in enumerate("abc"):
        tiny_text_model(tmp_path / name, seed, width=16 + 8 * seed, depth=4 + 2 * seed)
    return tmp_path


def work(report):
    assert not report.ablation.failures
    return report.extract.text.computed + report.extract.visual.computed, report.ablation.trained


def test_each_text_model_is_extracted_once_and_only_a_changed_one_again(run, project):
    grid = write_grid(project, 'folds = 2\naxes.text_model = ["a", "b", "a+b"]')
    report = run(grid)
    assert work(report) == (8, 6)
    links = report.ablation.results.filter(metric="links")
    a, b, both = links["text_features"]
    assert (links["text_model"].to_list(), both) == (["a", "b", "a+b"], f"{a}+{b}")
    assert report.ablation.differences.filter(metric="links")["low"].is_not_null().to_list() == [True, True]
    assert work(run(grid)) == (0, 0)
    assert pipeline.ablate(grid).results.equals(report.ablation.results)
    assert run(grid, from_stage="score").ablation.results.equals(report.ablation.results)

    grid = write_grid(project, 'folds = 2\naxes.text_model = ["a", "c"]')
    for without_extracting in (lambda: run(grid, from_stage="train"), lambda: pipeline.ablate(grid)):
        with pytest.raises(pipeline.PipelineError, match=r"no text features of .*/c"):
            without_extracting()
    assert work(run(grid)) == (4, 2)


def test_layers_that_are_stored_anyway_need_no_set_of_their_own(run, project):
    grid = write_grid(project, 'text_model = "a"\naxes.layers = [[1], [4], "stored"]')
    report = run(grid)
    assert work(report) == (8, 3)
    models = (project / "runs/grid" / each for each in report.ablation.results.filter(metric="links")["model"])
    assert [pipeline.load(each).record.origin.layers for each in models] == [(1,), (4,), (2, 3, 4)]
    assert run(grid, from_stage="score").ablation.reused == pipeline.ablate(grid).reused == 3


def test_layers_of_joined_encoders_and_of_an_earlier_grid(run, project):
    axes = 'axes.text_model = ["a+b"]\naxes.layers = [[1], [2]]'
    assert work(run(write_grid(project, 'text_model = "a"\nextract.layers = [1, 2]'))) == (4, 1)
    assert work(run(write_grid(project, axes))) == (8, 2)
    assert run(write_grid(project, axes), from_stage="score").ablation.reused == 2


def test_vision_models_beside_text_alone(run, project):
    for number, document in enumerate(recipes(4)):
        write_video(project / "videos" / f"{document.video}.mp4", seconds=4, rate=2, seed=number)
    for seed, name in enumerate(("vit", "dino")):
        tiny_vision_model(project / name, seed, width=16)
    report = run(
        write_grid(project, 'text_model = "a"\nvideos = "videos"\naxes.vision_model = ["none", "vit", "dino"]')
    )
    assert work(report) == (4 + 2 * 16, 3)
    assert [len(extraction.visual_sets) for extraction in report.extractions] == [0, 2]
    links = report.ablation.results.filter(metric="links")
    assert links.select("vision_model", "steps_with_video").rows() == [("none", None), ("vit", 4), ("dino", 4)]


def test_each_model_is_fine_tuned_and_on_no_video_of_the_folds(run, project):
    pipeline.write([*recipes(4), *recipes(3, seed=1)], project / "captions.jsonl")
    body = 'folds = 2\naxes.text_model = ["a", "b"]\nfinetune = {{ corpus = "{}.jsonl", epochs = 1 }}'
    with pytest.raises(pipeline.PipelineError, match="none is left to fine-tune on"):
        run(write_grid(project, body.format("train")))
    report = run(write_grid(project, body.format("captions")), until_stage="extract")
    assert [each.text_set.encoder.model for each in report.extractions] == [str(x.out) for x in report.finetunes]
    for tuned, name in zip(report.finetunes, "ab", strict=True):
        assert (json.loads((tuned.out / "finetuning.json").read_text())["model"], tuned.excluded) == (
            str(project / name),
            4,
        )


@pytest.mark.parametrize(
    ("keys", "options", "message"),
    [("text_features = 'x'", {}, "both choose its vectors"), ("", {"text_model": "c"}, "would change nothing")],
)
def test_an_axis_that_would_change_nothing_is_refused(project, keys, options, message):
    with pytest.raises(pipeline.PipelineError, match=message):
        pipeline.run(write_grid(project, 'axes.text_model = ["a", "b"]', head=f"{HEAD}\n{keys}"), **options)


def test_train_says_when_the_encoder_has_learnt_the_labels_of_its_dev_data(run, project):
    pipeline.write(recipes(2, seed=1), project / "dev.jsonl")
    body = 'text_model = "a"\nfinetune = { corpus = "train.jsonl", dev = "dev.jsonl", objective = "task", epochs = 1 }'
    run(write_grid(project, body), until_stage="extract")
    (project / "runs").rename(project / "gone")
    with pytest.warns(pipeline.PipelineWarning, match="fine-tuned on the labels of 1 dev videos"):
        renamed = [replace(recipe, id=f"copy-{recipe.id}", video=None) for recipe in recipes(4)]
        model = pipeline.train(renamed, cache=project / "cache", preset="chop-and-change", settings={"epochs": 1})
    assert {stage["leaked_dev"] for stage in model.record.stages} == {1}
