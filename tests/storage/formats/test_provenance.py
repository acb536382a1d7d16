"""A prediction's mark of whether its model saw it, and its video, survive every format that is read back."""

import warnings
from dataclasses import replace
from pathlib import Path

import pytest

import pipeline
from tests.support.corpora import read_quietly, save

FORMATS = ["jsonl", "links", "vtt", "brat", "conllua", "corefud", "conll2012"]
WRITTEN = Path(__file__).parents[2] / "fixtures" / "provenance"
SEEN = {"model": "a --> b", "seen_by": ["model", "encoder"], "video_coverage": [1, 3]}
UNSEEN = {"model": "5f1c", "seen_by": []}


def provenance(documents):
    return {document.id: (document.video, document.language, dict(document.source)) for document in documents}


def predictions(folder, sample="toast.en.vtt"):
    [document] = pipeline.read(save(folder, sample))
    return [
        replace(document, id="seen.en", video="seen", language="en", source=SEEN),
        replace(document, id="unseen", video="other video", language=None, source=UNSEEN),
        replace(document, id="gold", video=None, language=None),
    ]


def write_quietly(documents, path, format):
    with warnings.catch_warnings(action="ignore"):
        pipeline.write(documents, path, format=format)
    return path


@pytest.mark.parametrize("sample", ["toast.en.vtt", "chat.conllua", "chat.conllu", "chat.conll"])
@pytest.mark.parametrize("format", FORMATS)
def test_the_mark_and_the_video_survive(tmp_path, format, sample):
    documents = predictions(tmp_path, sample)
    read_back = read_quietly(write_quietly(documents, tmp_path / "out", format))
    assert provenance(read_back) == provenance(documents)


@pytest.mark.parametrize("format", FORMATS)
def test_a_new_prediction_does_not_keep_the_mark_of_the_file_that_it_read(tmp_path, format):
    first = read_quietly(write_quietly(predictions(tmp_path), tmp_path / "first", format))
    again = [replace(document, source={}) for document in first]
    assert not any(document.source for document in read_quietly(write_quietly(again, tmp_path / "again", format)))


@pytest.mark.parametrize("format", FORMATS)
def test_stored_files_keep_their_marks(tmp_path, format):
    assert provenance(read_quietly(WRITTEN / format)) == provenance(predictions(tmp_path))


def test_brat_keeps_the_mark_after_its_text_was_edited(tmp_path):
    text = write_quietly(predictions(tmp_path)[:1], tmp_path / "out", "brat") / "seen.en.txt"
    text.write_text(text.read_text("utf-8") + "[9] Enjoy ∅\n", "utf-8")
    assert read_quietly(text.parent)[0].source == SEEN


def test_a_damaged_mark_is_not_read_as_unseen(tmp_path):
    path = write_quietly(predictions(tmp_path), tmp_path / "out", "conllua")
    path.write_text(path.read_text("utf-8").replace('"seen_by"', "seen_by"), "utf-8")
    with pytest.raises(pipeline.PipelineError, match=r"'seen\.en' is damaged"):
        pipeline.read(path)
