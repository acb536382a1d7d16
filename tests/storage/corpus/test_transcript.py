import pytest

from storage.corpus.reading import read
from tests.support.corpora import TRANSCRIPT, save


def sentences(document):
    return [(each.speaker, " ".join(document.words[each.start : each.end])) for each in document.sentences]


def test_turns_become_sentences_with_contractions_split(tmp_path):
    (document,) = read(save(tmp_path, "chat.txt"))
    assert sentences(document) == [
        ("Zoé", "I do nt know Dr . Ali s café ."),
        ("Zoé", "It s well - known !"),
        ("Ali Khan", "We re gon na go ."),
    ]
    assert document.text == TRANSCRIPT
    assert [document.text[start:end].replace("'", "") for start, end in document.offsets] == list(document.words)


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("I can’t, won't and cannot", ["I ca nt , wo nt and can not"]),
        ("shouldn't've, dont want", ["should nt ve , do nt want"]),
        ('He said "no." Why?! So do I. Fine', ['He said " no . "', "Why ? !", "So do I .", "Fine"]),
        ("Give $2.50 at 10:30 in the U.S. today", ["Give $ 2.50 at 10:30 in the U . S . today"]),
    ],
)
def test_words_and_sentences(tmp_path, said, expected):
    (document,) = read(save(tmp_path, "chat.txt", f"A: {said}"))
    assert [text for _, text in sentences(document)] == expected


def test_wrapping_time_stamps_and_the_case_of_a_name_change_nothing(tmp_path):
    typed = "[00:01] Ann: We met\n   at 10:30.\n\nBo:\nYes.\nANN : Good."
    clean = "Ann: We met at 10:30.\nBo: Yes.\nAnn: Good."
    assert read(save(tmp_path, "a/chat.txt", typed)) == read(save(tmp_path, "b/chat.txt", clean))
