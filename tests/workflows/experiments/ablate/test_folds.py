"""`folds` scores every video once, with a model that has not seen it."""

import shutil
from dataclasses import replace

import polars as pl
import pytest

import pipeline
from tests.support.annotated import recipes
from tests.support.grids import write_grid


def test_each_video_is_scored_once_and_the_counts_are_pooled(ablate, project):
    translated = [replace(each, id=f"{each.id}.de") for each in recipes(3)]
    pipeline.write([*recipes(16), *translated], project / "train.jsonl")
    grid = write_grid(project, 'folds = 3\ntest = "test.jsonl"\naxes.distance = ["steps", "tokens"]')
    report, out = ablate(grid), project / "runs/grid"
    assert (report.trained, report.failures) == (6, [])

    folds = report.folds.filter(metric="links", row="distance=steps")
    for corpus, file in (("cross-validation", "train.jsonl"), ("test.jsonl", "test.jsonl")):
        scored = []
        for model, predictions in folds.filter(corpus=corpus).select("model", "predictions").rows():
            predicted = pipeline.read(out / predictions)
            assert {each.group for each in predicted}.isdisjoint(pipeline.load(out / model).record.origin.seen)
            scored += predicted
        gold = pipeline.read(project / file)
        assert sorted(each.id for each in scored) == sorted(each.id for each in gold)
        [pooled] = report.results.filter(metric="links", row="distance=steps", corpus=corpus).to_dicts()
        assert pooled["f1"] == pytest.approx(pipeline.score(gold, scored).to_json()["links"]["f1"])
        assert pooled["gold"] == folds.filter(corpus=corpus)["gold"].sum() > 0
        assert len(pipeline.read(out / pooled["predictions"])) == len(gold)

    [line] = report.differences.filter(metric="links", corpus="cross-validation").to_dicts()
    assert line["low"] <= line["difference"] <= line["high"]
    assert pl.read_parquet(out / "folds.parquet").equals(report.folds)
    assert ablate(grid).trained == 0
    ablate(write_grid(project))
    assert not (out / "folds.parquet").exists()


def test_a_failed_fold_leaves_no_pooled_figure(ablate, project):
    grid = write_grid(project, "folds = 2")
    model = project / "runs/grid" / ablate(grid).folds.filter(fold=1)["model"][0]
    shutil.rmtree(model)
    model.write_text("in the way")
    report = ablate(grid)
    assert [failure.fold for failure in report.failures] == [1]
    assert report.results["f1"].to_list() == [None]
    assert report.results["error"][0].startswith("Fold 1: ")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("folds = 1", "folds cannot be 1"),
        ("folds = 17", "16 annotated videos or documents, too few for 17 folds"),
        ('folds = 2\ntest = "test.jsonl"\ntest_fraction = 0.2', "rules out `test_fraction`"),
    ],
)
def test_folds_that_cannot_be_made_are_refused(project, keys, message):
    with pytest.raises(pipeline.PipelineError, match=message):
        pipeline.ablate(write_grid(project, keys))


def test_a_reused_cell_never_has_an_older_record_of_what_it_saw(ablate, project):
    grid = write_grid(project, 'dev = "test.jsonl"')
    ablate(grid)
    pipeline.write([replace(each, video=f"new-{each.video}") for each in recipes(16)], project / "train.jsonl")
    model = pipeline.load(project / "runs/grid" / ablate(grid).results["model"][0])
    assert "new-recipe-0-0" in model.record.origin.seen
