"""Files that an earlier commit wrote open whole, and give what they gave then."""

import hashlib
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import pipeline
from pipeline import Document, Link, Mention, Sentence
from storage.cache.summary import summarise
from storage.cache.verification import verify_cache
from tests.support.caches import assert_same_contents, file_states
from tests.support.grids import cluster_in_this_process

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"
CORPORA = {"chop-and-change": "recipes.jsonl", "recipe": "recipes.jsonl", "dialogue": "dialogues.jsonl"}
ENCODERS = {"text_model": "encoders/text", "vision_model": "encoders/vision"}

pytestmark = pytest.mark.filterwarnings("ignore::storage.errors.PipelineWarning")


@pytest.fixture(autouse=True)
def inside_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES, tmp_path / "copy", copy_function=shutil.copyfile))


@pytest.fixture
def documents():
    return pipeline.read(["recipes.jsonl", "dialogues.jsonl"], strict=True)


def test_a_document_keeps_every_key():
    [document] = pipeline.read("every-key.jsonl", strict=True)
    assert document == Document(
        id="every-key",
        words=["Zoë", "picked", "it", "up", ".", "They", "ate", "."],
        sentences=[Sentence(0, 5, time=(1.5, 4.0), speaker="Ann", meta={"id": "s1"}), Sentence(5, 8)],
        mentions=[
            Mention(0, 1, probability=0.75, meta={"id": "m1"}),
            Mention(1, 4, parts=((1, 2), (3, 4))),
            Mention(2, 3, referring=False),
            Mention(5, 6),
            Mention(0, 5, "step"),
            Mention(5, 8, "null"),
        ],
        links=[Link(5, 4, "bridging", subtype="BR1", probability=0.5)],
        clusters=[[0], [1], [3]],
        video="picnic",
        language="en",
        split_antecedents=[(2, 0), (2, 1)],
        text="Zoë picked it up. They ate.",
        offsets=[(0, 3), (4, 10), (11, 13), (14, 16), (16, 17), (18, 22), (23, 26), (26, 27)],
        source={"model": "0123456789abcdef", "seen_by": []},
        meta={"note": "kept"},
    )
    pipeline.write([document], "again.jsonl")
    migrated = json.loads(Path("every-key.jsonl").read_bytes()) | {"source": document.source}
    assert json.loads(Path("again.jsonl").read_bytes()) == migrated


def test_the_cache_opens_whole(documents):
    def digest(vectors):
        return hashlib.sha256(vectors.astype("<f4").tobytes()).hexdigest()[:16]

    verification = verify_cache("cache")
    assert (verification.shards, verification.damage) == (3, {})
    assert {each.features.digest: (each.names, each.items, each.failed) for each in summarise("cache")} == {
        "56e9799758cae7d9": (("tiny",), 5, 0),
        "4dbe05ab4113ed48": (("tiny",), 8, 4),
    }
    cache = pipeline.Cache("cache")
    assert json.loads(Path("vectors.json").read_bytes()) == {
        document.id: {
            "words": digest(cache.words(document, "tiny", layers=[2, 3, 4])),
            "segments": digest(cache.segments(document, "tiny")[0]),
            "mask": cache.segments(document)[1].tolist(),
            "frame_times_s": cache.frame_times(document),
        }
        for document in documents
    }


@pytest.mark.parametrize("release", ["format-1", "format-2"])
def test_extract_continues_the_cache_and_still_computes_its_numbers(documents, release):
    shutil.rmtree("cache")
    shutil.copytree(FIXTURES.with_name(release) / "cache", "cache", copy_function=shutil.copyfile)
    options = {"videos": "videos", "precision": "fp32", **ENCODERS}
    with cluster_in_this_process() as client:
        report = pipeline.extract(documents, cache="cache", scheduler=client, **options)
        pipeline.extract(documents, cache="fresh", scheduler=client, **options)
    assert [(each.computed, each.cached) for each in (report.text, report.visual)] == [(0, 5), (0, 8)]
    assert_same_contents("fresh", "cache")


@pytest.mark.parametrize("mentions", ["found", "given"])
@pytest.mark.parametrize("preset", CORPORA)
def test_a_model_predicts_the_same(preset, mentions):
    before, model = file_states("."), pipeline.load(f"models/{preset}")
    predicted = model.predict(CORPORA[preset], cache="cache", gold_mentions=mentions == "given")
    expected = pipeline.read(f"predicted/{preset}.{mentions}.jsonl", strict=True)
    assert file_states(".") == before
    assert all(document.links or document.clusters for document in expected)

    # Processors round differently, so probabilities are close and all else is equal.
    for new, old in zip(predicted, expected, strict=True):
        assert old.source.items() <= new.source.items()
        assert replace(new, mentions=old.mentions, links=old.links, source=old.source) == old
        for found, wanted in zip((*new.mentions, *new.links), (*old.mentions, *old.links), strict=True):
            assert found.probability == pytest.approx(wanted.probability, abs=1e-3)
            assert replace(found, probability=wanted.probability) == wanted


@pytest.mark.parametrize("preset", CORPORA)
def test_a_model_keeps_its_whole_record_and_needs_each_threshold(preset):
    def holds(new, old):
        """Later releases may add keys."""
        return all(holds(new[key], value) for key, value in old.items()) if isinstance(old, dict) else new == old

    path = Path("models", preset, "model.json")
    record = json.loads(path.read_bytes())
    pipeline.load(path.parent).save("again")
    task = "clusters" if preset == "dialogue" else "links"
    record["origin"]["text"]["encoder"]["english_only"] = False  # It was not recorded, and is judged on load.
    kept = {"origin": record["origin"] | {"task": task}, "thresholds": record["thresholds"]}
    assert holds(json.loads(Path("again/model.json").read_bytes()), kept)
    again, first = (pipeline.load(folder).predict(CORPORA[preset], cache="cache") for folder in ("again", path.parent))
    assert again == first

    for name, value in record["thresholds"].items():
        others = {key: value for key, value in record["thresholds"].items() if key != name}
        for thresholds in (others, others | {name: value * float("nan")}):
            path.write_text(json.dumps(record | {"thresholds": thresholds}))
            with pytest.raises(pipeline.PipelineError, match=f"model.json is damaged: it has no threshold for {name}"):
                pipeline.load(path.parent)
