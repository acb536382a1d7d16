"""`predict` on a video file, with the bundled models and a real Whisper."""

import shutil

import pytest

import pipeline
from pipeline import PipelineError
from storage.cache.copying import copy_cache
from storage.formats.textfile import EITHER
from tests.support.command import run, run_json
from tests.support.corpora import sentence_texts
from tests.support.pages import parse
from tests.support.videos import write_video
from tests.support.voices import music, silence, spoken, write_clip
from workflows.corpus.given import read_given
from workflows.speech.hearing import Hearing

WHISPER = "openai/whisper-base"
CUES = [(1, 3, "Chop the <i>leeks</i> & onions."), (4, 6, "Fry them in butter.")]
STEPS = ["Chop the leeks & onions", "Fry them in butter"]
BESIDE = "WEBVTT\n\n00:01.000 --> 00:03.000\nPeel the pears.\n\n00:03.000 --> 00:05.000\nBake them in the oven.\n"
STEPS_BESIDE = ["Peel the pears", "Bake them in the oven"]


def read(source, *, cache=None, speech_model="no speech model is needed", english_only=True, workers=None):
    """The documents that a model would get, and the stages that were reported."""
    stages = set()
    hearing = Hearing(
        english_only=english_only,
        speech_model=speech_model,
        cache=cache,
        device="cpu",
        workers=workers,
        scheduler=None,
        progress=lambda stage, done, total: stages.add(stage),
    )
    return read_given(source, EITHER, hear=hearing.hear), stages


def test_english_captions_inside_the_file_are_read(tmp_path):
    path = write_clip(tmp_path / "my soup.mkv", silence(7), captions={"ger": [(1, 3, "Lauch hacken.")], "eng": CUES})
    [document], _ = read(path)
    assert (document.id, document.video, sentence_texts(document)) == ("my soup", "my soup", STEPS)
    assert [step.time for step in document.sentences] == [
        pytest.approx((1, 3), abs=0.1),
        pytest.approx((4, 6), abs=0.1),
    ]


@pytest.mark.parametrize("name", ["soup.vtt", "soup.en.vtt", "soup.en-GB.srt", "soup.eng.srt", "soup.en-orig.vtt"])
def test_captions_beside_the_file_go_before_those_inside_and_are_read_once(tmp_path, name):
    video = write_clip(tmp_path / "soup.mkv", silence(7), captions={"eng": CUES})
    (tmp_path / name).write_text(BESIDE)
    for source in (tmp_path, sorted(tmp_path.iterdir())):
        assert [sentence_texts(document) for document in read(source)[0]] == [STEPS_BESIDE]
    (tmp_path / "soup.de.vtt").write_text(BESIDE.replace("Peel the pears", "Birnen schälen"))
    [document], _ = read(video)
    assert (document.id, sentence_texts(document)) == ("soup", STEPS_BESIDE)


@pytest.mark.filterwarnings("ignore:Skipped files")
def test_a_folder_gives_each_video_and_names_those_without_words(tmp_path):
    write_clip(tmp_path / "soup.mkv", silence(7), captions={"eng": CUES})
    write_video(tmp_path / "pears.mp4")
    (tmp_path / "pears.en.vtt").write_text(BESIDE)
    write_video(tmp_path / "mute.mp4")
    (tmp_path / "broken.mp4").write_bytes(b"no video")
    corpus, _ = read(tmp_path)
    assert [document.video for document in corpus] == ["pears", "soup"]
    assert [skip.reason[:15] for skip in corpus.unread] == ["not a video, or", "it has no sound"]


def test_the_videos_that_lie_with_a_corpus_are_not_transcribed(tmp_path):
    write_clip(tmp_path / "videos" / "soup.mkv", silence(7), captions={"eng": CUES})
    (tmp_path / "pears.en.vtt").write_text(BESIDE)
    corpus, _ = read(tmp_path)
    assert [document.video for document in corpus] == ["pears"]


def test_a_video_without_sound_says_so(tmp_path):
    done = run("predict", write_video(tmp_path / "mute.mp4"), status=1)
    assert "mute.mp4: it has no sound and no English captions" in " ".join(done.stderr.split())


@pytest.fixture(scope="module")
def omelette(tmp_path_factory):
    """Its second window begins in the pause before the eggs."""
    greeting = spoken("Hello everyone, and welcome back to my kitchen. First, slice the mushrooms.")
    rest = spoken("Now add the eggs to the mushrooms. Thanks for watching, and please subscribe to my channel.")
    return write_clip(tmp_path_factory.mktemp("spoken") / "omelette.mp4", music(16), greeting, silence(3), rest)


@pytest.mark.pretrained
def test_a_voice_gives_its_steps_and_the_cache_keeps_the_transcript(omelette, tmp_path):
    report = run_json(
        "predict", omelette, "--speech-model", WHISPER, "--cache", tmp_path / "cache", "--out", tmp_path / "out.jsonl"
    )
    assert report["documents"] == 1
    [document] = pipeline.read(tmp_path / "out.jsonl")
    said = {" ".join(document.words[step.start : step.end]).lower(): step for step in document.sentences}
    [slicing] = [step for words, step in said.items() if "slice the mushrooms" in words]
    [adding] = [step for words, step in said.items() if "add the eggs" in words]
    assert document.words[0] == "Hello"  # The music gave no words.
    assert 20 < slicing.time[1] <= adding.time[0] < 26  # The pause is from 22 s to 25 s.

    moved = shutil.copy(omelette, tmp_path / "moved.mp4")
    copy_cache(tmp_path / "cache", tmp_path / "copy")
    [again], stages = read(moved, cache=tmp_path / "copy", speech_model=WHISPER)
    assert (again.words, stages) == (document.words, set())


@pytest.mark.pretrained
@pytest.mark.filterwarnings("ignore:Skipped files")
def test_silence_music_and_another_language_are_each_named(tmp_path):
    german = spoken("Zuerst schneiden wir die Zwiebeln, und dann braten wir sie in der Pfanne mit Butter an.", "de")
    for name, sound in {"german": german, "music": music(12), "silence": silence(12)}.items():
        write_clip(tmp_path / f"{name}.mp4", sound)
    write_clip(tmp_path / "soup.mkv", silence(7), captions={"eng": CUES})
    corpus, stages = read(tmp_path, speech_model=WHISPER, workers=1)
    assert [skip.reason[:38] for skip in corpus.unread] == [
        "its speech is in another language ('de",
        "no speech was heard in it",
        "its sound is silent, so there is no sp",
    ]
    assert stages == {"listening to videos", "transcribing"}
    [document], _ = read(tmp_path / "german.mp4", speech_model=WHISPER, english_only=False)
    assert (document.language, document.words[0].lower()) == ("de", "zuerst")


@pytest.mark.pretrained
def test_a_speech_model_must_be_whisper(tmp_path):
    with pytest.raises(PipelineError, match="not a Whisper model"):
        read(write_clip(tmp_path / "music.mp4", music(2)), speech_model="google-bert/bert-base-uncased")


@pytest.mark.pretrained
def test_the_page_has_frames_and_points_to_the_video(tmp_path):
    video = write_clip(tmp_path / "videos" / "soup #1.mkv", silence(7), captions={"eng": CUES})
    run("predict", video, "--out", tmp_path / "pages" / "soup.html")
    page = parse((tmp_path / "pages" / "soup.html").read_text())
    assert [player["src"] for player in page.find("video")] == ["../videos/soup%20%231.mkv"]
    assert len(page.find("image")) == 10
