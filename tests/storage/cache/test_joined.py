"""`a+b` reads sets side by side."""

import numpy as np
import pytest

import pipeline
from tests.support.annotated import recipes
from tests.support.caches import fill_cache
from tests.support.grids import SETTINGS

DOCUMENTS = recipes(4)


@pytest.fixture
def cache(tmp_path):
    fill_cache(tmp_path, DOCUMENTS, name="a", width=8, segment_vectors=lambda _, step: np.arange(10) + step)
    options = {"name": "b", "width": 4, "seed": 1, "depth": 6, "layers": (5, 6)}
    return fill_cache(tmp_path, DOCUMENTS, segment_vectors=lambda _, step: -np.ones(15) if step else None, **options)


def test_words_and_frames_lie_side_by_side(cache):
    document = DOCUMENTS[0]
    np.testing.assert_array_equal(cache.words(document, "a+b"), np.hstack([cache.words(document, x) for x in "ab"]))
    vectors, mask = cache.segments(document, "a+b")
    assert mask.tolist() == [False, True, True, True]
    assert vectors[1, :10].tolist() == [1, 2, -1, -1, -1, 3, 4, -1, -1, -1]


def test_an_exact_name_wins_and_an_unknown_part_is_named(cache):
    with pytest.raises(pipeline.PipelineError, match="no text feature set 'c'"):
        cache.select("text", "a+c")
    assert fill_cache(cache.path, DOCUMENTS, name="a+b", width=6, seed=2).words(DOCUMENTS[0], "a+b").shape[1] == 6


@pytest.mark.filterwarnings("ignore::storage.errors.PipelineWarning")
def test_a_saved_model_finds_its_sets_again(cache, tmp_path_factory):
    sets, out = {"text_features": "a+b", "visual_features": "b+a"}, tmp_path_factory.mktemp("model")
    model = pipeline.train(DOCUMENTS, cache=cache, out=out, settings=SETTINGS, missing_video="mask", **sets)
    assert (model.record.origin.text.encoder.width, model.record.origin.visual.encoder.width) == (12, 5)
    named = model.predict(DOCUMENTS, cache=cache, **sets)
    assert [x.links for x in pipeline.load(out).predict(DOCUMENTS, cache=cache.path)] == [x.links for x in named]
