"""`predict` on a video file, with the bundled models and a real Whisper."""

import shutil

import pytest

import pipeline
from pipeline import PipelineError, PipelineWarning
from storage.cache.copying import copy_cache
from storage.formats.textfile import EITHER
from tests.support.command import run, run_json
from tests.support.corpora import sentence_texts
from tests.support.pages import parse
from tests.support.videos import write_video
from tests.support.voices import music, silence, spoken, write_clip
from workflows.corpus.given import read_given
from workflows.corpus.videos import video_files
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
    return read_given(source, EITHER, listener=hearing), stages


def test_english_captions_inside_the_file_are_read(tmp_path):
    path = write_clip(tmp_path / "my soup.mkv", silence(7), captions={"ger": [(1, 3, "Lauch hacken.")], "eng": CUES})
    [document], _ = read(path)
    assert (document.id, document.video, sentence_texts(document)) == ("my soup", "my soup", STEPS)
    assert [step.time for step in document.sentences] == [
        pytest.approx((1, 3), abs=0.1),
        pytest.approx((4, 6), abs=0.1),
    ]


@pytest.mark.parametrize(
    "name",
    [
        *("soup.vtt", "soup.en.vtt", "soup.en-GB.srt", "soup.eng.srt", "soup.en-orig.vtt"),
        *("soup.en_US.srt", "soup.English.srt", "soup.eng.sdh.srt", "soup.mkv.srt"),
    ],
)
def test_captions_beside_the_file_go_before_those_inside_and_are_read_once(tmp_path, name):
    video = write_clip(tmp_path / "soup.mkv", silence(7), captions={"eng": CUES})
    (tmp_path / name).write_text(BESIDE)
    for source in (tmp_path, sorted(tmp_path.iterdir())):
        assert [sentence_texts(document) for document in read(source)[0]] == [STEPS_BESIDE]
    (tmp_path / "soup.de.vtt").write_text(BESIDE.replace("Peel the pears", "Birnen schälen"))
    for source in (video, tmp_path):
        [document], _ = read(source)
        assert (document.video, sentence_texts(document)) == ("soup", STEPS_BESIDE)


def test_each_video_of_a_folder_is_one_document(tmp_path):
    write_clip(tmp_path / "other" / "soup.mkv", silence(7), captions={"eng": CUES})
    write_video(tmp_path / "soup.mp4")
    (tmp_path / "soup.en.vtt").write_text(BESIDE)
    (tmp_path / "soup.en-orig.vtt").write_text(BESIDE.replace("pears", "bears"))
    corpus, _ = read(tmp_path)
    assert [sentence_texts(document) for document in corpus] == [STEPS_BESIDE, STEPS]
    assert [skip.file for skip in corpus.skipped] == [str(tmp_path / "soup.en-orig.vtt")]


@pytest.mark.filterwarnings("ignore:Skipped files", "ignore:1 annotation fault")
@pytest.mark.parametrize(
    ("name", "text"), [("soup.de.vtt", "Birnen schälen."), ("soup.en.vtt", "[Music]")], ids=["translated", "wordless"]
)
def test_captions_that_are_of_no_use_do_not_hide_the_video(tmp_path, name, text):
    video = write_clip(tmp_path / "soup.mkv", silence(7), captions={"eng": CUES})
    (tmp_path / name).write_text(f"WEBVTT\n\n00:01.000 --> 00:03.000\n{text}\n")
    for source in (video, tmp_path):
        assert [sentence_texts(document) for document in read(source)[0]] == [STEPS]


def test_a_multilingual_model_gets_the_captions_of_a_folder_in_every_language(tmp_path):
    write_video(tmp_path / "soup.mp4")
    for name in ("soup.de.vtt", "soup.fr.vtt"):
        (tmp_path / name).write_text(BESIDE)
    corpus, _ = read(tmp_path, english_only=False)
    assert [document.id for document in corpus] == ["soup.de", "soup.fr"]


def test_a_folder_gives_each_video_and_names_those_without_words(tmp_path):
    write_clip(tmp_path / "soup.mkv", silence(7), captions={"eng": CUES})
    write_video(tmp_path / "pears.mp4")
    (tmp_path / "pears.en.vtt").write_text(BESIDE)
    write_video(tmp_path / "mute.mp4")
    (tmp_path / "broken.mp4").write_bytes(b"no video")
    with pytest.warns(PipelineWarning, match=r"Skipped videos that gave no words: 2\. .*resolve\)\.$"):
        corpus, _ = read(tmp_path)
    assert [document.video for document in corpus] == ["pears", "soup"]
    assert [skip.reason[:15] for skip in corpus.unread] == ["not a video, or", "it has no sound"]


def test_the_videos_that_lie_with_a_corpus_are_not_transcribed_but_those_with_mere_captions_are(tmp_path):
    for name in ("pears", "soup"):
        write_clip(tmp_path / "videos" / f"{name}.mkv", silence(7), captions={"eng": CUES})
    for name in ("pears", "deleted"):
        (tmp_path / f"{name}.en.vtt").write_text(BESIDE)
    captioned, _ = read(tmp_path)
    assert [document.video for document in captioned] == ["deleted", "pears", "soup"]

    pipeline.write(captioned[:2], tmp_path / "videos" / "corpus.jsonl")
    corpus, _ = read(tmp_path / "videos")
    assert [document.video for document in corpus] == ["deleted", "pears"]


def test_a_page_shows_no_video_whose_name_another_has(tmp_path):
    for name in ("soup/video.mp4", "pears/video.mp4", "pears/tart.mp4", "pears/tart.webm"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    with pytest.warns(PipelineWarning, match="Several videos are named video,"):
        assert video_files([tmp_path], ["video", "tart"]) == {"tart": tmp_path / "pears/tart.mp4"}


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
@pytest.mark.filterwarnings("ignore:Skipped videos")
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
