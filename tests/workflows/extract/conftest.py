import random
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

import pipeline
from pipeline import Document, Sentence
from tests.support.clusters import Cluster
from tests.support.encoders import WORDS, tiny_text_model, tiny_vision_model
from tests.support.videos import write_video

VIDEOS = ["-dash", "under_score", *(f"video{number}" for number in range(6))]
TIMES = [(0.0, 1.5), (1.5, 3.0), (1.5, 3.0), (3.5, 5.5)]


@dataclass(frozen=True)
class Kitchen:
    """A corpus with its videos and tiny encoders: 9 documents, and 24 distinct segments of 8 videos."""

    documents: list
    corpus: Path
    videos: Path
    text_model: Path
    vision_model: Path

    def extract(self, cache, documents=None, **options):
        models = {"text_model": self.text_model, "vision_model": self.vision_model}
        options = {"videos": self.videos, "precision": "fp32", **models, **options}
        return pipeline.extract(documents or self.documents, cache=cache, **options)

    def command(self, cache, *options):
        models = ["--text-model", self.text_model, "--vision-model", self.vision_model, "--precision", "fp32"]
        return [*map(str, ["extract", self.corpus, "--cache", cache, "--videos", self.videos, *models, *options])]

    def with_own_videos(self, folder):
        return replace(self, videos=shutil.copytree(self.videos, folder))


def recipe(id, video):
    words = random.Random(id).choices(WORDS, k=5 * len(TIMES))
    sentences = [Sentence(5 * step, 5 * step + 5, time) for step, time in enumerate(TIMES)]
    return Document(id, words, sentences, video=video)


@pytest.fixture(scope="session")
def kitchen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kitchen")
    documents = [*(recipe(f"{video}.en", video) for video in VIDEOS), recipe("video0.de", "video0")]
    pipeline.write(documents, folder / "corpus.jsonl")
    for seed, video in enumerate(VIDEOS):
        write_video(folder / "videos" / "training" / f"{video}.mp4", seed=seed)
    models = tiny_text_model(folder / "text"), tiny_vision_model(folder / "vision")
    return Kitchen(documents, folder / "corpus.jsonl", folder / "videos", *models)


@pytest.fixture(scope="session")
def scheduler(tmp_path_factory):
    """The address of a cluster of two sound workers, for tests that do them no harm."""
    cluster = Cluster(tmp_path_factory.mktemp("shared-cluster"))
    try:
        cluster.add_worker()
        cluster.add_worker(nthreads=2)
        yield cluster.address
    finally:
        cluster.close()


@pytest.fixture
def cluster(tmp_path_factory):
    """A scheduler with no workers yet."""
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    cluster.close()


@pytest.fixture(scope="session")
def undisturbed(kitchen, scheduler, tmp_path_factory):
    """The cache of a run in which nothing went wrong. Not to be written to."""
    cache = tmp_path_factory.mktemp("undisturbed")
    assert not kitchen.extract(cache, scheduler=scheduler).failures
    return cache


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def filled(undisturbed, cache):
    """A copy of the undisturbed cache, with new dates as a plain `cp -r` gives them."""
    return shutil.copytree(undisturbed, cache, copy_function=shutil.copy)
