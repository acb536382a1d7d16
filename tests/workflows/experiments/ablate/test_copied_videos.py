"""A copy of a video under another id is the same document, though its words differ, wherever a cache knows both."""

from dataclasses import replace

import numpy as np
import pytest

import pipeline
from storage.cache.revised_videos import filed_digest
from storage.cache.video_ids import read_video_ids, record_video_ids
from tests.support.annotated import recipes
from tests.support.caches import fill_cache
from tests.support.grids import SETTINGS, write_grid
from workflows.splits import hold_out
from workflows.train.plan import plan_training

ORIGINALS = recipes(16)
COPIES = [
    replace(recipe, id=f"copy-{recipe.id}", video=f"copy-{recipe.video}", words=["grab", *recipe.words[1:]])
    for recipe in ORIGINALS
]


def with_videos(folder):
    return fill_cache(folder, ORIGINALS, segment_vectors=lambda document, step: np.full(20, step))


def add_copies(cache, digest_of_copy=lambda digest: digest):
    digests = read_video_ids(cache.path)
    record_video_ids(cache.path, {f"copy-{video}": digest_of_copy(digest) for video, digest in digests.items()})
    return fill_cache(cache.path, COPIES)


def originals_of(documents):
    return {document.id.removeprefix("copy-") for document in documents}


@pytest.fixture
def cache(project):
    return add_copies(with_videos(project / "cache"))


@pytest.mark.parametrize("is_revised", [False, True])
def test_dev_data_and_exclusion_take_the_copies_along(tmp_path, is_revised):
    cache = add_copies(with_videos(tmp_path), lambda digest: filed_digest(digest, is_revised=is_revised))
    plan = plan_training([*ORIGINALS, *COPIES], cache=cache, exclude=COPIES[:4], visual_features="none")
    assert originals_of(plan.train).isdisjoint(originals_of(plan.dev))
    assert originals_of(plan.documents) == originals_of(ORIGINALS[4:])


def test_a_corpus_without_copies_is_split_as_if_the_cache_had_no_videos(cache):
    plan = plan_training(ORIGINALS, cache=cache)
    _, dev = hold_out(ORIGINALS, fraction=plan.settings.dev_fraction, fold=0)
    assert originals_of(plan.dev) == originals_of(dev)


def test_a_model_knows_a_copy_in_a_cache_that_lacks_the_original_ids(tmp_path):
    cache = with_videos(tmp_path / "first")
    model = pipeline.train(
        ORIGINALS[:8], cache=cache, preset="chop-and-change", settings=SETTINGS, visual_features="none"
    )
    other = fill_cache(tmp_path / "other", COPIES)
    record_video_ids(other.path, {f"copy-{video}": digest for video, digest in read_video_ids(cache.path).items()})
    predicted = model.predict(COPIES, cache=other)
    assert [recipe.source["seen_by"] for recipe in predicted] == [["model"]] * 8 + [[]] * 8


@pytest.mark.parametrize("keys", ["folds = 2", 'test = "train.jsonl"\ntest_fraction = 0.25'])
def test_a_grid_holds_the_copies_out_together(ablate, project, cache, keys):
    pipeline.write([*ORIGINALS, *COPIES], project / "train.jsonl", overwrite=True)
    report = ablate(write_grid(project, f'{keys}\nvisual_features = "none"'))
    lines = (report.results if report.folds.is_empty() else report.folds).filter(metric="links")
    for file in lines["predictions"]:
        scored = pipeline.read(report.out / file)
        assert len(scored) == 2 * len(originals_of(scored))
        assert not any(recipe.source["seen_by"] for recipe in scored)


def test_a_grid_leaves_the_originals_of_its_test_documents_out(ablate, project, cache):
    pipeline.write(COPIES[:3], project / "copies.jsonl")
    with pytest.warns(pipeline.PipelineWarning, match="3 documents .* the video of a test document"):
        report = ablate(write_grid(project, 'test = "copies.jsonl"\nvisual_features = "none"'))
    seen = pipeline.load(report.out / report.results["model"][0]).record.origin.seen
    assert [recipe.video in seen for recipe in ORIGINALS] == [False] * 3 + [True] * 13
