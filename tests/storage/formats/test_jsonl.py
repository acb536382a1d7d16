import json
from dataclasses import replace

import numpy as np
import pytest

from pipeline import Action, Document, Link, Mention, PipelineError, PipelineWarning, Sentence, Transfer, read, write
from storage.unlabelled import without_labels
from tests.support.corpora import JSONL, SAMPLES, clustered, read_quietly, save


def test_optional_keys_are_left_out_when_empty(tmp_path):
    write(save(tmp_path, "chat.jsonl"), tmp_path / "copy.jsonl")
    assert (tmp_path / "copy.jsonl").read_text(encoding="utf-8") == JSONL


@pytest.mark.parametrize("name", SAMPLES)
def test_it_holds_all_that_any_format_does(tmp_path, name):
    corpus = read(save(tmp_path, name))
    write(corpus, tmp_path / "copy.jsonl")
    assert read(tmp_path / "copy.jsonl", strict=True) == corpus


def test_a_prediction_survives_with_zero_probabilities_and_numpy_numbers(tmp_path):
    document = replace(
        clustered([[0]]),
        mentions=[Mention(np.int64(0), 1, probability=np.float32(0.5)), Mention(2, 3, referring=False, probability=0)],
        links=[Link(1, 0, "bridging", "BR1", 0.0)],
        source={"model": "a\u2028b"},
    )
    write(document, tmp_path / "a.jsonl")
    assert len((tmp_path / "a.jsonl").read_text(encoding="utf-8").splitlines()) == 1
    assert read(tmp_path / "a.jsonl") == [document]


def test_an_indented_array_reads_like_lines(tmp_path):
    indented = save(tmp_path, "a.json", json.dumps([json.loads(JSONL)] * 2, indent=2, sort_keys=True))
    assert read(indented) == read(save(tmp_path, "a.jsonl", JSONL * 2))


def test_offsets_follow_accents_that_are_composed(tmp_path):
    record = {"id": "a", "words": ["e\u0301", "b"], "sentences": [{"start": 0, "end": 2}]}
    (document,) = read(
        save(tmp_path, "a.jsonl", json.dumps(record | {"text": "e\u0301 b", "offsets": [[0, 2], [3, 4]]}))
    )
    assert [document.text[start:end] for start, end in document.offsets] == list(document.words) == ["é", "b"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('{"id"', '{"version": 2, "id"', "format version 2"),
        ('"end": 3, "kind"', '"end": 9, "kind"', "mention 0 covers 1:9"),
        ('"start": 1', '"start": "1"', "mentions.0.start"),
        ("near-identity", " ", "which is no label"),
        ('"words"', '"tokens"', "words: Field required"),
        ("4.5", "NaN", "not a finite number"),
        ("crush", "\\ud800", "half of a character"),
        ("[]}", "[", "broken or cut short"),
    ],
)
def test_a_bad_document_is_refused_by_line(tmp_path, old, new, cause):
    with pytest.raises(PipelineError, match=rf"a\.jsonl:3: .*{cause}"):
        read(save(tmp_path, "a.jsonl", f"{JSONL}\n{JSONL.replace(old, new)}"))


def test_a_misspelt_key_is_a_fault(tmp_path):
    (fault,) = read_quietly(save(tmp_path, "a.jsonl", JSONL.replace('"links"', '"link"'))).faults
    assert fault.message == "unknown keys are ignored: link"


def test_youcook2_captions_are_timed_steps_without_annotation(tmp_path):
    (document,) = read(save(tmp_path, "captions.json"))
    assert (document.id, document.video, document.links) == ("-a_1.en", "-a_1", ())
    assert document.words == ("whisk", "the", "crème", ",", "gently", "chill")
    assert [(each.start, each.end, each.time) for each in document.sentences] == [(0, 5, (3, 9)), (5, 6, (10, 14))]
    assert [mention.kind for mention in document.mentions] == ["step", "step"]


def test_a_bad_youcook2_caption_costs_only_itself(tmp_path):
    corpus = read_quietly(save(tmp_path, "a.json", SAMPLES["captions.json"].replace("[3, 9]", "[3, null]")))
    assert ([each.time for each in corpus[0].sentences], len(corpus.faults)) == ([None, (10, 14)], 1)
    with pytest.raises(PipelineError, match=r"no documents.*'a' has no captions"):
        read(save(tmp_path, "a.json", '{"database": {"a": {"annotations": []}}}'))


MELON = Document("melon", ["seed", "it", "serve"], [Sentence(0, 2), Sentence(2, 3)])


def test_the_flow_is_kept_counted_where_it_is_lost_and_hidden_from_prediction(tmp_path):
    flow = [Transfer(0, 1, 0.75), Transfer(0, "discarded"), Transfer(1, "dish")]
    document = replace(MELON, flow=flow, actions=[Action(0, (1,)), Action(2)])
    write(document, tmp_path / "a.jsonl")
    assert read(tmp_path / "a.jsonl", strict=True) == [document]
    assert without_labels(document) == MELON
    with pytest.warns(PipelineWarning, match="transfers of the flow"):
        write(document, tmp_path / "a.conllua")


@pytest.mark.parametrize("transfer", [Transfer(1, 0), Transfer(0, 0), Transfer(0, 2), Transfer(0, "bin")])
def test_a_result_goes_to_a_later_step_or_to_an_end(transfer):
    with pytest.raises(PipelineError, match="not to a later step"):
        replace(MELON, flow=[transfer])
