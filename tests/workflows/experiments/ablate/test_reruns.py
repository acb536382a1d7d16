"""A finished cell is never run again, and one that is out of date always is."""

import shutil
from dataclasses import replace

import pytest
from polars.testing import assert_frame_equal

import pipeline
from tests.support.annotated import recipes
from tests.support.caches import file_states, fill_cache, flip_byte
from tests.support.grids import write_grid


def counts(report):
    assert not report.failures
    return report.trained, report.reused


def scores(report):
    return report.results.select("row", "seed", "metric", "precision", "recall", "f1")


def test_a_grid_may_grow_be_reordered_and_move(ablate, project):
    assert counts(ablate(write_grid(project, 'axes.spans = ["gold"]\naxes.distance = ["steps"]'))) == (1, 0)
    first = file_states(next((project / "runs/grid/cells").iterdir()))
    grown = write_grid(project, 'seeds = [1, 0]\naxes.distance = ["tokens", "steps"]\naxes.spans = ["gold"]')
    report = ablate(grown)
    assert counts(report) == (3, 1)
    assert first.items() <= file_states(project / "runs").items()

    moved = project.rename(project.with_name("elsewhere"))
    again = ablate(moved / "grid.toml")
    assert counts(again) == (0, 4)
    assert_frame_equal(again.results, report.results)
    assert_frame_equal(again.differences, report.differences)


def test_another_test_corpus_needs_no_training(ablate, project):
    on_dev = ablate(write_grid(project))
    model = file_states(project / "runs/grid" / on_dev.results["model"][0])
    on_test = ablate(write_grid(project, 'test = "test.jsonl"'))
    assert [set(report.results["corpus"]) for report in (on_dev, on_test)] == [{"dev"}, {"test.jsonl"}]
    assert counts(on_test) == (0, 1)
    assert file_states(project / "runs/grid" / on_test.results["model"][0]) == model


def test_rows_that_are_scored_differently_share_a_model(ablate, project):
    report = ablate(write_grid(project, "axes.gold_mentions = [true, false]"))
    assert counts(report) == (1, 0)
    assert (report.results["model"].n_unique(), report.results["predictions"].n_unique()) == (1, 2)


def test_other_settings_labels_or_vectors_train_again(ablate, project):
    grid = write_grid(project)
    ablate(grid)
    fill_cache(project / "cache", [replace(recipes(1)[0], words=["unrelated"] * 14)])
    assert counts(ablate(grid)) == (0, 1)

    assert counts(ablate(write_grid(project, "axes.dropout = [0.1]"))) == (1, 0)

    first, *others = recipes(16)
    pipeline.write([replace(first, links=first.links[:1]), *others], project / "train.jsonl")
    assert counts(ablate(grid)) == (1, 0)

    shutil.rmtree(project / "cache")
    fill_cache(project / "cache", recipes(16), word_vectors=lambda d: [[len(word)] * 32 for word in d.words])
    assert counts(ablate(grid)) == (1, 0)


def test_relabelled_test_data_is_scored_afresh(ablate, project):
    grid = write_grid(project, 'test = "test.jsonl"\naxes.spans = ["gold"]')
    before = ablate(grid)
    pipeline.write([replace(each, links=each.links[:1]) for each in recipes(6, seed=1)], project / "test.jsonl")
    after = ablate(grid)
    assert counts(after) == (0, 1)
    assert not scores(after).equals(scores(before))


@pytest.mark.parametrize(("pattern", "trained"), [("*/model/weights.safetensors", 1), ("*/*.jsonl", 0)])
def test_a_damaged_file_is_made_again(ablate, project, pattern, trained):
    before = ablate(write_grid(project))
    flip_byte(next((before.out / "cells").glob(pattern)), -2)
    after = ablate(project / "grid.toml")
    assert after.trained == trained
    assert_frame_equal(scores(after), scores(before))


def test_interrupted_equals_uninterrupted(ablate, project):
    def interrupt(stage, done, total):
        if (stage, done) == ("cells", 1):
            raise KeyboardInterrupt

    grid = write_grid(project, "seeds = [0, 1, 2]")
    with pytest.raises(KeyboardInterrupt):
        ablate(grid, progress=interrupt)
    resumed = ablate(grid)
    assert counts(resumed) == (2, 1)
    assert_frame_equal(scores(resumed), scores(ablate(grid, out=project / "whole")))
