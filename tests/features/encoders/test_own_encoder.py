"""A user's encoder comes by `FILE.py:Class` or an entry point, and never by a name that a stored file holds."""

import numpy as np
import pytest

import pipeline
from pipeline import Document, PipelineError, Sentence
from tests.support.clusters import Cluster
from tests.support.grids import recipe_project, write_grid
from tests.support.videos import write_video
from workflows.bundled import DEMO_RECIPES

CODE = """
from pathlib import Path
from string import ascii_lowercase

import numpy as np

import pipeline

Path(__file__).with_name("ran").touch()


class Letters(pipeline.Encoder):
    modality = "text"
    width = 26

    def encode(self, documents):
        return [self.count(words) for words in documents]

    def count(self, words):
        counts = [[word.lower().count(letter) for letter in ascii_lowercase] for word in words]
        return np.array(counts, np.float32).reshape(len(words), 1, 26)


class Pinned(Letters):
    tracks_code = False
    settings = {"letters": 1}


class Weighted(Letters):
    files = [Path(__file__).with_name("weights")]


class Misshapen(Letters):
    width = 25


class Sizeless(pipeline.Encoder):
    modality = "visual"
    width = 3

    def encode(self, frames):
        return [frame.shape for frame in frames]


class Sizes(Sizeless):
    geometry = pipeline.Geometry(resize=(8, 12))


class Unrelated:
    pass
"""

CORPUS = [Document("toast", ["Abba", "cab"], [Sentence(0, 2, (0.0, 1.0))], video="toast")]


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        cluster.add_worker()
        yield cluster.address
    finally:
        cluster.close()


@pytest.fixture
def extract(tmp_path, monkeypatch, scheduler):
    """The file is named from the current folder, which is not that of the worker."""
    (tmp_path / "own.py").write_text(CODE)
    monkeypatch.chdir(tmp_path)

    def call(text_model, corpus=CORPUS, **options):
        return pipeline.extract(corpus, cache=tmp_path / "cache", text_model=text_model, scheduler=scheduler, **options)

    return call


def test_own_encoders_of_words_and_frames_fill_a_cache(extract, tmp_path):
    write_video(tmp_path / "videos" / "toast.mp4")
    report = extract("own.py:Letters", vision_model="own.py:Sizes", videos=tmp_path / "videos")
    assert not report.failures
    cache = pipeline.Cache(tmp_path / "cache")
    assert cache.words(CORPUS[0])[:, :3].tolist() == [[2, 2, 0], [1, 1, 1]]
    vectors, _ = cache.segments(CORPUS[0])
    assert np.unique(vectors.reshape(-1, 3), axis=0).tolist() == [[8, 12, 3]]


def test_an_entry_point_is_the_same_encoder(extract, tmp_path, monkeypatch):
    installed = tmp_path / "letters-1.0.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Name: letters\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text("[anaphora_pipeline.encoders]\nletters = own:Letters\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert extract("own.py:Letters").text_set == extract("letters").text_set


@pytest.mark.parametrize(
    ("name", "changed", "computed"),
    [("Letters", "own.py", 1), ("Pinned", "own.py", 0), ("Weighted", "weights", 1), ("Letters", "weights", 0)],
)
def test_what_may_change_the_vectors_makes_a_new_set(extract, tmp_path, name, changed, computed):
    (tmp_path / "weights").touch()
    extract(f"own.py:{name}")
    with (tmp_path / changed).open("a") as file:
        file.write("# edited\n")
    assert extract(f"own.py:{name}").text.computed == computed


def test_a_model_runs_its_encoders_code_only_when_the_user_names_it(extract, tmp_path):
    recipes = pipeline.read(DEMO_RECIPES / "train")
    extract("own.py:Pinned", recipes)
    pipeline.train(recipes, cache="cache", out="model", preset="chop-and-change", settings={"epochs": 1})
    (tmp_path / "own.py").write_text(CODE + "# Edited, so that loading it would run it again.\n")
    (tmp_path / "ran").unlink()

    model = pipeline.load("model")
    from_cache = model.predict(recipes[:2], cache="cache")
    with pytest.raises(PipelineError, match=r"(?s)run only if you name it.*--text-model"):
        model.predict(recipes[:2])
    assert not (tmp_path / "ran").exists()
    live = model.predict(recipes[:2], text_model="own.py:Pinned")
    assert [document.mentions for document in live] == [document.mentions for document in from_cache]


def test_a_grid_names_an_encoder_beside_it_and_notices_an_edit(extract, tmp_path, scheduler, monkeypatch):
    recipe_project(tmp_path)
    extract("own.py:Letters", tmp_path / "train.jsonl")
    grid = write_grid(tmp_path, 'text_model = "own.py:Letters"')
    monkeypatch.chdir(tmp_path.parent)
    report = pipeline.ablate(grid, scheduler=scheduler)
    assert len(report.results) > 0
    (tmp_path / "own.py").write_text(CODE + "# edited\n")
    with pytest.raises(PipelineError, match=r"has no text features of .*own\.py:Letters"):
        pipeline.ablate(grid, scheduler=scheduler)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("own.py", "Say which class"),
        ("gone.py:Letters", "does not exist"),
        ("own.py:Unrelated", "subclass of pipeline.Encoder"),
        ("own.py:Sizes", "a text encoder is needed"),
        ("own.py:Weighted", "cannot be built: FileNotFoundError"),
        ("own.py:Misshapen", r"shape \(2, 1, 26\), not \(2, 1, 25\)"),
    ],
)
def test_a_faulty_encoder_is_refused_and_stores_nothing(extract, tmp_path, model, message):
    with pytest.raises(PipelineError, match=message):
        extract(model)
    assert not list(tmp_path.rglob("*.h5"))


def test_an_encoder_of_frames_must_say_their_size(extract, tmp_path):
    with pytest.raises(PipelineError, match="how large its frames are"):
        extract(None, vision_model="own.py:Sizeless", videos=tmp_path)
