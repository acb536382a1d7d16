import re
from dataclasses import replace

import pytest

from pipeline import Mention, PipelineError, PipelineWarning, read, write
from storage.unlabelled import without_labels
from tests.support.corpora import CONLL2012, CONLLUA, COREFUD, SAMPLES, clustered, phrases, read_quietly, save

pytestmark = pytest.mark.filterwarnings("error")

UNANNOTATED = {
    "chat.conllua": re.sub(r"(?m)^(\d+(?:  \S+){9})  .*", r"\1  _  _  _  _", CONLLUA),
    "chat.conllu": re.sub(
        r"# global.Entity.*\n", "", re.sub(r"\t(Bridge|Entity)=\S+(?<!No)\n", "\t_\n", COREFUD)
    ).replace("Entity=e2)|", ""),
    "chat.conll": re.sub(r"\* \S+\n", "*\n", CONLL2012),
}


def written(folder, name, documents):
    write(documents, folder / "out" / name)
    return (folder / "out" / name).read_text(encoding="utf-8")


def test_conllua_has_speakers_nesting_parts_plurals_and_non_referring_markables(tmp_path):
    (document,) = read(save(tmp_path, "chat.conllua"))
    assert document.id == "chats/café"
    assert [sentence.speaker for sentence in document.sentences] == [None, "Zoé", "Zoé"]
    assert phrases(document) == ["It", "I", "her brother", "her", "We sang , both"]
    assert [mention.referring for mention in document.mentions] == [False, True, True, True, True]
    assert document.mentions[4].parts == ((6, 7), (9, 10))
    assert (document.clusters, document.split_antecedents) == (((1,), (2,), (3,), (4,)), ((3, 0), (3, 1)))


def test_multiword_tokens_and_empty_nodes_do_not_shift_offsets(tmp_path):
    (document,) = read(save(tmp_path, "chat.conllu"))
    assert " ".join(document.words) == "I 'll meet her brother We sing both"
    assert phrases(document) == ["I", "her brother", "her", "We sing both"]
    assert [sentence.speaker for sentence in document.sentences] == ["Zoé", None]
    assert (document.mentions[3].parts, document.split_antecedents) == (((5, 6), (7, 8)), ((3, 0), (3, 1)))


@pytest.mark.parametrize(("name", "id"), [("chat.conll", "(chats/café); part 000"), ("chat.jsonlines", "café")])
def test_conll_2012_and_e2e_have_speakers_and_inclusive_ends(tmp_path, name, id):
    (document,) = read(save(tmp_path, name))
    assert (document.id, phrases(document), document.clusters) == (id, ["Her brother", "Her", "He"], ((0, 2), (1,)))
    assert [sentence.speaker for sentence in document.sentences] == ["Zoé", "Ali"]


@pytest.mark.parametrize("name", UNANNOTATED)
def test_a_file_comes_back_unchanged_even_by_way_of_json_lines(tmp_path, name):
    write(save(tmp_path, name), tmp_path / "between.jsonl")
    expected = re.sub(r"(?m)^café.*", lambda row: row[0].replace(" ", "\t"), SAMPLES[name])
    assert written(tmp_path, name, tmp_path / "between.jsonl") == expected


@pytest.mark.parametrize("name", UNANNOTATED)
def test_a_prediction_keeps_the_other_columns_and_no_trace_of_the_gold_labels(tmp_path, name):
    (gold,), (bare,) = read(save(tmp_path, name)), read(save(tmp_path / "bare", name, UNANNOTATED[name]))
    assert gold.mentions and not bare.mentions
    assert without_labels(gold) == without_labels(bare)
    predicted = replace(without_labels(gold), mentions=[Mention(0, 1), Mention(3, 5)], clusters=[[0, 1]])
    written(tmp_path, name, predicted)
    (again,) = read(tmp_path / "out" / name)
    assert (phrases(again), again.clusters) == (phrases(predicted), ((0, 1),))
    assert without_labels(again) == without_labels(gold)


def test_columns_that_cite_gold_ids_are_not_written_beside_other_mentions(tmp_path):
    (gold,) = read(save(tmp_path, "chat.conllua"))
    predicted = replace(gold, mentions=[Mention(0, 1)], clusters=[[0]], split_antecedents=())
    assert re.findall(r"\(\S*", written(tmp_path, "a.conllua", predicted)) == ["(EntityID=1|MarkableID=markable_1)"]


def test_predicted_corefud_entities_have_heads_and_ids_of_their_own(tmp_path):
    (gold,) = read(save(tmp_path, "chat.conllu"))
    first = replace(without_labels(gold), mentions=[Mention(3, 5)], clusters=[[0]])
    text = written(tmp_path, "a.conllu", [first, replace(first, id="second")])
    assert re.findall(r"Entity=([^|\s]+)", text) == ["(e1--2", "e1)", "(e2--2", "e2)"]


def test_edited_words_and_speakers_win_over_carried_columns(tmp_path):
    for name in UNANNOTATED:
        (document,) = read(save(tmp_path, name))
        sentences = [
            replace(each, speaker=speaker)
            for each, speaker in zip(document.sentences, ["Bo", None, "Bo"], strict=False)
        ]
        written(tmp_path, name, replace(document, words=("Look", *document.words[1:]), sentences=sentences))
        (again,) = read(tmp_path / "out" / name)
        assert (again.words[0], [each.speaker for each in again.sentences[:2]]) == ("Look", ["Bo", None])


def test_of_two_crossing_mentions_conllua_keeps_the_more_probable(tmp_path):
    document = clustered([[(0, 3)], [(1, 5)]], split_antecedents=[(1, 0)])
    mentions = [replace(each, probability=chance) for each, chance in zip(document.mentions, (0.6, 0.9), strict=True)]
    with pytest.warns(PipelineWarning, match=r"cross another \(1\), split antecedents \(1\)"):
        written(tmp_path, "a.conllua", replace(document, mentions=mentions))
    assert phrases(read(tmp_path / "out/a.conllua")[0]) == ["w1 w2 w3 w4"]


def test_a_cycle_of_plurals_is_broken(tmp_path):
    with pytest.warns(PipelineWarning, match=r"split antecedents \(1\)"):
        text = written(tmp_path, "a.conllua", clustered([[0], [1]], split_antecedents=[(0, 1), (1, 0)]))
    assert text.count("ElementOf") == 1


@pytest.mark.parametrize(
    ("source", "target", "lost"),
    [
        ("toast.en.vtt", "a.conllua", r"links \(3\), step and null mentions \(4\), segment times \(3\)"),
        ("chat.conllua", "a.conll", r"non-referring mentions \(1\), discontinuous mentions \(1\), split antec"),
        ("chat.conllua", "a.conllu", r"non-referring mentions \(1\).*another format"),
    ],
)
def test_a_writer_says_what_it_cannot_hold(tmp_path, source, target, lost):
    with pytest.warns(PipelineWarning, match=lost):
        written(tmp_path, target, save(tmp_path, source))


@pytest.mark.parametrize(
    ("name", "old", "new", "line", "cause", "mentions"),
    [
        ("chat.conllua", "expletive)", "expletive", 6, "never closed", 4),
        ("chat.conllua", "_  )  _", "_  ))  _", 16, "never opened", 5),
        ("chat.conllua", "m2|ElementOf=4", "m2|ElementOf=77", 13, "member of 77", 5),
        ("chat.conllu", "3:conj\t_", "3:conj\tEntity=(e9-event-1", 10, "never closed", 4),
        ("chat.conll", "* (4)", "* (4)|(5)", 6, "marked twice", 4),
        ("chat.conll", "* 4)\n", "* 4)\nx 0 2 and CC * - - - Zoé * (9) junk\n", 4, "other columns", 3),
        ("chat.conll", "#end document\n", "", 1, "cut short", 3),
        ("chat.jsonlines", "[3, 3]", "[3, 5]", 1, "not a range", 2),
    ],
)
def test_faulty_brackets_are_reported_by_line(tmp_path, name, old, new, line, cause, mentions):
    corpus = read_quietly(save(tmp_path, name, SAMPLES[name].replace(old, new)))
    (fault,) = corpus.faults
    assert (fault.line, cause in fault.message, len(corpus[0].mentions)) == (line, True, mentions)


def test_a_broken_row_is_an_error_since_it_would_shift_the_words(tmp_path):
    with pytest.raises(PipelineError, match=r"chat\.conllua:14: a row needs"):
        read(save(tmp_path, "chat.conllua", CONLLUA.replace("meet  _  _  _  _  _  _  _  _  _", "")))
