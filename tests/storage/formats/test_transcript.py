import pytest

from pipeline import PipelineWarning, read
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
    assert sentences(read(save(tmp_path, "a.txt", typed))[0]) == sentences(read(save(tmp_path, "b.txt", clean))[0])


@pytest.mark.parametrize(
    "form",
    [
        "{} (00:01): ",
        "{} [laughing]: ",
        "00:01 - {}: ",
        "[10:02 AM] {}: ",
        "12/03/2024, 10:02 - {}: ",
        "**{}:** ",
        "[{}]: ",
        "- {}: ",
        "00:01:02\n{}:",
    ],
)
def test_ways_to_write_a_speaker(tmp_path, form):
    turns = [("Ann", "a --> b"), ("Smith, John", "12 of them"), ("Bo & Cy", "no"), ("Jo/Host", "yes")]
    (document,) = read(save(tmp_path, "chat.txt", "\n".join(form.format(name) + said for name, said in turns)))
    assert [each.speaker for each in document.sentences] == [name for name, _ in turns]
    spoken = [document.text[document.offsets[s.start][0] : document.offsets[s.end - 1][1]] for s in document.sentences]
    assert spoken == [said for _, said in turns]


def test_a_wrapped_line_with_a_colon_is_no_speaker(tmp_path):
    with pytest.warns(PipelineWarning, match="chat.txt:2: 'the plan is' is read as part of the turn above"):
        (document,) = read(save(tmp_path, "chat.txt", "Ann: So\nthe plan is: go\nBo: Yes"))
    assert sentences(document) == [("Ann", "So the plan is : go"), ("Bo", "Yes")]


def test_a_speakers_name_may_hold_combining_marks(tmp_path):
    (document,) = read(save(tmp_path, "chat.txt", "सीता: Where is the key?\nỌ̀ṣun: I have it.\n"))
    assert [speaker for speaker, _ in sentences(document)] == ["सीता", "Ọ̀ṣun"]
