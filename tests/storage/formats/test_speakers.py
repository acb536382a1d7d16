"""Captions and transcripts keep their speakers and times, wherever a tool writes them, and say each thing once."""

from itertools import product
from pathlib import Path

import pytest

from pipeline import read
from tests.support.corpora import save, sentence_texts

SAVED = Path(__file__).parents[2] / "fixtures" / "saved"
HALL = ["Is the hall free ?", "It is free on Friday .", "Then book it ."]
NAMES = ["Nadia Frey", "Felix Oduya", "Nadia Frey"]
CUE_TIMES = [(1, 3), (4, 6), (7, 9)]
MEET_TIMES = [(0, 65), (0, 65), (65, 80)]


def turns(document):
    speakers = [sentence.speaker for sentence in document.sentences]
    return list(zip(speakers, sentence_texts(document), strict=True))


def read_cues(tmp_path, texts, ids=None):
    """Each cue starts as the one before it ends."""
    blocks = ["WEBVTT"]
    for second, text in enumerate(texts):
        above = f"{ids[second]}\n" if ids else ""
        blocks.append(f"{above}00:{second:02}.000 --> 00:{second + 1:02}.000\n{text}")
    (document,) = read(save(tmp_path, "a.vtt", "\n\n".join(blocks)), strict=True)
    return turns(document)


@pytest.mark.parametrize(
    ("name", "texts", "speakers", "times"),
    [
        (
            "highlighted-words.srt",
            ["Has Ruth called ?", "She called twice ."],
            ["SPEAKER_00", "SPEAKER_01"],
            [(1, 2.4), (4, 5.4)],
        ),
        ("name-on-own-line.srt", HALL, NAMES, CUE_TIMES),
        (
            "meet-captions.vtt",
            ["Is the hall free on Friday ?", "It is free .", "Then book it ."],
            NAMES,
            [(0, 8), (4, 8), (8, 12)],
        ),
        ("speaker-as-cue-id.vtt", HALL, ["Speaker 1", "Speaker 2", "Speaker 1"], CUE_TIMES),
        ("meet-transcript.txt", HALL, NAMES, MEET_TIMES),
        ("meet-transcript-markdown.md", HALL, NAMES, MEET_TIMES),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_saved_file_alone_and_in_a_folder(tmp_path, name, texts, speakers, times, newline):
    path = tmp_path / name
    path.write_text((SAVED / name).read_text("utf-8"), "utf-8", newline=newline)
    for source in (path, tmp_path):
        (document,) = read(source, strict=True)
        assert turns(document) == list(zip(speakers, texts, strict=True))
        assert [sentence.time for sentence in document.sentences] == times
        assert [document.text[start:end] for start, end in document.offsets] == list(document.words)


@pytest.mark.parametrize("mark", ["<u>{}</u>", '<font color="#00ff00">{}</font>', "<b>{}</b>"])
def test_highlighted_words_that_are_said_twice_are_read_twice(tmp_path, mark):
    once = [f"Ann: {mark.format('Go')}\non.", "Ann: Go\non.", f"Ann: Go\n{mark.format('on.')}"]
    said = read_cues(tmp_path, [*once, *once, f"Bo: {mark.format('No.')}"])
    assert said == [("Ann", "Go on ."), ("Ann", "Go on ."), ("Bo", "No .")]


@pytest.mark.parametrize(
    ("form", "names"),
    [
        *product(
            ["{}:", "<b>{}:</b>", "- {}:", ">> {}:", "({})", "[{}]", "{} (host):"],
            [NAMES, ["ANN", "BO", "ANN"], ["Mark", "Speaker 2", "Mark"]],
        ),
        *product(["{}:", "({})"], [["jo", "Bo Li", "jo"]]),
    ],
)
def test_a_name_alone_on_its_line(tmp_path, form, names):
    texts = [f"{form.format(name)}\n{text}" for name, text in zip(names, HALL, strict=True)]
    assert read_cues(tmp_path, texts) == list(zip(names, HALL, strict=True))


def test_names_within_a_cue_and_only_where_the_speaker_changes(tmp_path):
    said = read_cues(tmp_path, ["Ann:\nIs it", "free?\nBo:\n(laughs)\nYes.", "It is.", "Ann: Good."])
    assert said == [("Ann", "Is it free ?"), ("Bo", "Yes ."), ("Bo", "It is ."), ("Ann", "Good .")]


@pytest.mark.parametrize("line", ["Remember:", "Here is the trick:", "(Upbeat Music)", "[Applause]", "(door slams)"])
def test_other_lines_are_no_speakers(tmp_path, line):
    said = read_cues(tmp_path, [f"{line}\nChop the leek.", "(Laughter)\nFry it."])
    assert {speaker for speaker, _ in said} == {None}


def test_meets_captions_do_not_roll_and_may_lack_a_name(tmp_path):
    said = read_cues(tmp_path, ["(Ann Lee (she/her))\nYes.", "(Ann Lee (she/her))\nYes.", "()\n-", "(bo)\nSorry: no."])
    assert said == [("Ann Lee", "Yes ."), ("Ann Lee", "Yes ."), ("bo", "Sorry : no .")]


@pytest.mark.parametrize(
    ("ids", "speakers"),
    [
        (NAMES, NAMES),
        (["SPEAKER_00", "SPEAKER_01", "SPEAKER_02"], ["SPEAKER_00", "SPEAKER_01", "SPEAKER_02"]),
        (["1\nAnn", "2\nBo", "3\nAnn"], ["Ann", "Bo", "Ann"]),
        (["1 - Ann", "2 - Bo", "3 - Ann"], ["Ann", "Bo", "Ann"]),
        (['1 "Ann" (71)', '2 "Bo" (72)', '3 "Cy" (73)'], ["Ann", "Bo", "Cy"]),
        (["Chapter 1", "Chapter 1", "Chapter 2"], [None] * 3),
        (["Opening Words", "Main Part", "The End"], [None] * 3),
        (["cue-1", "cue-2", "cue-3"], [None] * 3),
    ],
)
def test_a_cues_id_is_its_speaker_only_if_it_names_one(tmp_path, ids, speakers):
    assert [speaker for speaker, _ in read_cues(tmp_path, HALL, ids)] == speakers


def test_meets_older_transcript_has_attendees_and_no_first_time(tmp_path):
    text = (
        "Fair: plans (2023-05-04 10:00 GMT+1) - Transcript\nAttendees\nAnn Lee, bo\nTranscript\n"
        "This editable transcript was computer generated and might contain errors.\n"
        "Ann Lee (she/her): We meet\nat ten, and the plan is: go.\n"
        "00:05:00\nbo: Yes.\nMeeting ended after 00:06:00 👋\n"
    )
    (document,) = read(save(tmp_path, "a.txt", text), strict=True)
    assert turns(document) == [("Ann Lee", "We meet at ten , and the plan is : go ."), ("bo", "Yes .")]
    assert [sentence.time for sentence in document.sentences] == [(0, 300), (300, 360)]


def test_notes_above_meets_transcript_are_no_speech(tmp_path):
    notes = "Notes\n" + "Summary: they spoke of the hall.\n" * 15
    (document,) = read(save(tmp_path, "a.txt", notes + (SAVED / "meet-transcript.txt").read_text("utf-8")), strict=True)
    assert turns(document) == list(zip(NAMES, HALL, strict=True))


def test_markdowns_escapes_and_anchors_are_no_words(tmp_path):
    text = "## Fair \\- Transcript\n\n### 00:00:00 {#00:00:00}\n\n**Ann:** Room 4\\. Go\\!  \n**Bo**: Yes.\n"
    (document,) = read(save(tmp_path, "a.md", text), strict=True)
    assert turns(document) == [("Ann", "Room 4 ."), ("Ann", "Go !"), ("Bo", "Yes .")]
