import re

import pytest

from pipeline import PipelineError, read
from tests.support.corpora import read_quietly, save, sentence_texts
from tests.support.written import ROLLING, ROLLING_STEPS, SRT, SRT_STEPS
from workflows.corpus.given import read_texts


def timed(document):
    return list(zip(sentence_texts(document), (each.time for each in document.sentences), strict=True))


def captions(*cues):
    return "WEBVTT\n\n" + "".join(f"00:{start:02}.000 --> 00:{end:02}.000\n{text}\n\n" for start, end, text in cues)


def test_a_step_lasts_from_the_cue_of_its_first_word_to_that_of_its_last(tmp_path):
    (document,) = read(save(tmp_path, "salsa.en.srt", SRT), strict=True)
    assert timed(document) == SRT_STEPS
    assert (document.id, document.video, document.language, document.text) == ("salsa.en", "salsa", "en", SRT)
    assert [SRT[start:end].replace("&amp;", "&") for start, end in document.offsets] == list(document.words)


def test_rolling_lines_are_read_once(tmp_path):
    (document,) = read(save(tmp_path, "a.vtt", ROLLING), strict=True)
    assert (timed(document), document.language) == (ROLLING_STEPS, "en")


@pytest.mark.parametrize(
    ("cues", "steps"),
    [
        ([(1, 2, "chop the"), (2, 3, "chop the leek"), (3, 4, "chop the leek")], [("chop the leek", (1, 4))]),
        ([(1, 2, "stir"), (9, 10, "stir")], [("stir", (1, 2)), ("stir", (9, 10))]),
        ([(1, 2, "heat it to"), (2, 3, "350")], [("heat it to 350", (1, 3))]),
        (
            [(1, 2, "boil eggs"), (5, 6, "in a bowl mash them")],
            [("boil eggs", (1, 2)), ("in a bowl mash them", (5, 6))],
        ),
        ([(1, 2, "♪ [Music] ♪"), (2, 3, ">> CHEF: <b>F</b>ry it&#39;s skin.")], [("Fry it's skin", (2, 3))]),
        ([(1, 2, "Note the smell.")], [("Note the smell", (1, 2))]),
        ([(1, 2, "Step 1: Boil eggs.\n- Peel them.")], [("Boil eggs", (1, 2)), ("Peel them", (1, 2))]),
        ([(1, 2, "Eier kochen"), (2, 3, "abschrecken")], [("Eier kochen", (1, 2)), ("abschrecken", (2, 3))]),
    ],
)
def test_what_is_said_and_when(tmp_path, cues, steps):
    assert timed(read(save(tmp_path, "a.vtt", captions(*cues)), strict=True)[0]) == steps


@pytest.mark.parametrize(
    "typed",
    [
        re.sub(r"(?m)^\d\n", "", SRT),
        re.sub(r"(?m)^\d\n", "a name\n", SRT),
        "webvtt\n\nSTYLE\n::cue { color: red }\n\n" + SRT.replace("\n\n", "\n\nNOTE stir this\nand that\n\n"),
        re.sub(r"(-->.*)", r"\1 X1:10 X2:20", SRT),
        SRT.replace(",000", ".000"),
        SRT.replace("\n\n", "\n"),
        SRT.replace("\n", "\n\n"),
    ],
)
def test_captions_however_they_are_typed(tmp_path, typed):
    assert timed(read(save(tmp_path, "a.SRT", typed), strict=True)[0]) == SRT_STEPS


@pytest.mark.parametrize("times", ["00:00:06,500 --> 00:00:099", "00:00:06,500 -> 00:00:09,000"])
def test_a_broken_time_is_a_fault_and_its_text_is_kept(tmp_path, times):
    corpus = read_quietly(save(tmp_path, "a.srt", SRT.replace("00:00:06,500 --> 00:00:09,000", times)))
    assert [fault.line for fault in corpus.faults] == [11]
    assert timed(corpus[0])[-2:] == [("Stir well", (4, 6.5)), ("add salt & pepper", None)]


def test_captions_with_several_voices_are_a_dialogue(tmp_path):
    text = captions((1, 2, "<v Ann>Take it and don't"), (2, 3, "drop it."), (3, 4, "BO: Thanks."))
    (talk,) = read(save(tmp_path, "a.vtt", text), strict=True)
    assert timed(talk) == [("Take it and do nt drop it .", (1, 3)), ("Thanks .", (3, 4))]
    assert ([each.speaker for each in talk.sentences], talk.mentions) == (["Ann", "BO"], ())
    assert sentence_texts(read_texts(SRT, "dialogue")[0])[0] == "Chop the jalapeños and put them in a pan ."


def test_captions_without_words_are_refused(tmp_path):
    with pytest.raises(PipelineError, match="the captions have no text"):
        read(save(tmp_path, "a.vtt", captions((1, 2, "[Music]"))))
