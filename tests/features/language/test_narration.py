"""What a cook says is cut into clauses, whatever its stops and cues."""

import textwrap

import pytest

import pipeline
from features.language.genres import genre_of
from storage.formats.textfile import EITHER
from workflows.corpus.given import read_given

SAID = [
    "hi guys",
    "today we're making a leek soup",
    "i've got three leeks here",
    "we're going to go ahead and slice them",
    "now melt the butter in a pan",
    "once it foams add the leeks we sliced",
    "let them cook until they soften and turn golden",
    "season with salt and pepper",
    "that's it",
    "thanks for watching",
]


def read_captions(folder, cues, *, pause_s=0):
    blocks = [f"00:{4 * n:02}.000 --> 00:{4 * n + 4 - pause_s:02}.000\n{cue}\n" for n, cue in enumerate(cues)]
    path = folder / "soup.vtt"
    path.write_text("\n".join(["WEBVTT\n", *blocks]))
    return pipeline.read(path)[0]


def sentences_of(document):
    return [" ".join(document.words[sentence.start : sentence.end]) for sentence in document.sentences]


@pytest.mark.parametrize("width", [24, 37, 60, 500])
def test_cues_have_no_say_in_where_unpunctuated_speech_is_cut(tmp_path, width):
    assert sentences_of(read_captions(tmp_path, textwrap.wrap(" ".join(SAID), width))) == SAID


def test_cues_that_were_cut_by_their_sense_stay_apart(tmp_path):
    cues = ["hey guys", "we fry the rice", "pan's nice and hot", "now the eggs", "stir them", "bit of soy", "add salt"]
    assert sentences_of(read_captions(tmp_path, cues)) == cues


def test_a_clause_lasts_from_the_cue_of_its_first_word_to_that_of_its_last(tmp_path):
    cues = ["i'll grate two potatoes and put", "them on a tray", "now we fry them"]
    document = read_captions(tmp_path, cues)
    assert sentences_of(document) == ["i'll grate two potatoes", "put them on a tray", "now we fry them"]
    assert [sentence.time for sentence in document.sentences] == [(0, 4), (0, 8), (8, 12)]


def test_a_long_pause_ends_a_sentence_unless_its_last_word_needs_another(tmp_path):
    document = read_captions(tmp_path, ["we fry the leeks with", "some butter", "lovely stuff", "stir it"], pause_s=3)
    assert sentences_of(document) == ["we fry the leeks with some butter", "lovely stuff", "stir it"]


def test_fillers_are_no_words_and_a_loose_ending_joins_its_stem(tmp_path):
    document = read_captions(
        tmp_path, ["Okay, so, um, we 're going to chop the, uh, leeks.", "Add oil.", "Do n't fry them."]
    )
    assert sentences_of(document) == ["we're going to chop the leeks", "Add oil", "Don't fry them"]
    assert "um" in document.text


def test_captions_that_are_steps_keep_a_step_a_cue_and_are_no_narration(tmp_path):
    steps = ["slice the leeks", "Melt some butter if you like", "fry the leeks until they are soft"]
    document = read_captions(tmp_path, steps)
    assert sentences_of(document) == steps
    assert genre_of(document) == "recipe"
    with_we = ["We peel the potatoes.", "We boil them.", "We serve with salad."]
    assert genre_of(read_captions(tmp_path, with_we)) == "recipe"
    assert genre_of(read_captions(tmp_path, SAID)) == "spoken recipe"


def test_a_transcript_in_plain_text_is_speech_and_a_recipe_in_the_first_person_is_not(tmp_path):
    (tmp_path / "said.txt").write_text(" ".join(SAID))
    (tmp_path / "written.txt").write_text("I love this soup.\n\n1. Slice the leeks.\n2. Fry them. I use butter.\n")
    said, written = read_given(tmp_path / "said.txt", EITHER)[0], read_given(tmp_path / "written.txt", EITHER)[0]
    assert sentences_of(said) == SAID
    assert (genre_of(said), genre_of(written)) == ("spoken recipe", "recipe")


def test_a_voice_over_is_a_narration_and_steps_in_the_passive_are_not(tmp_path):
    steps = ["Slice the leeks.", "When the butter is hot, add them.", "Pour in the stock."]
    voice_over = ["This soup is a winter classic.", *steps, "The secret is a low flame."]
    passive = ["The leeks are sliced.", "They are fried in butter.", "The stock is then added.", *steps]
    assert genre_of(read_captions(tmp_path, voice_over)) == "spoken recipe"
    assert genre_of(read_captions(tmp_path, passive)) == "recipe"
