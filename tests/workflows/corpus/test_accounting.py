"""Every file and line that is not used is told, and the user can say what a file is."""

import re
import subprocess
import sys
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pipeline
from pipeline import PipelineError
from storage.formats.decoding import encoding_of
from tests.support.command import run, run_json
from tests.support.corpora import SAMPLES, read_quietly, save, sentence_texts
from tests.support.written import SRT
from workflows.corpus.formats import READERS, Reading
from workflows.corpus.opening import open_string

RECIPE = "Leek Soup\n\nIngredients\n2 leeks\n1 l stock\n\nMethod\nChop the leeks.\nBoil them.\n"
PROTOCOL = "Pipette 5 ml of buffer.\nVortex the tube.\n"
HARMLESS = ["README.md", "LICENSE", ".hidden.vtt", "clip.MP4", "clip.info.json", "still.jpg", "run.py", "Thumbs.db"]
HARMLESS += ["MIT-LICENSE.txt", "00_README.txt", "a.txt.bak"]
LINES = [
    *("Chop the {}.", "{}", "Fry it with {} and serve", "3. Boil the {}", "7. {}", "- 2 cups {}", "# {}", "> {}"),
    *("Ingredients", "Ingredients: {}", "Method", "Tip:", "Tip: {}", "Notes", "Serves 4 {}", "<p>Add {}.</p>", ""),
    *("Ann: {}", "0:0:1.0 --> 0:0:2.500", "00:01.000 --> 00:02.000", "NOTE {}", "[{}]", "<v Bo>{}", ">> {}", "12"),
    *("Ann  0:02", "[Bo] 0:00:09", "[00:01.000 --> 00:02.000] {}", "Add @{}{{1}}", "-- {}", "WEBVTT", "", ""),
]


@pytest.fixture
def folder(tmp_path):
    files = {"soup.txt": RECIPE, "Notice to staff.txt": PROTOCOL, "scan.pdf": b"%PDF\0\1\2", "more.zip": b"PK\3\4\0\0"}
    for name, content in (files | dict.fromkeys(HARMLESS, "Some words.")).items():
        save(tmp_path / "corpus", name, content)
    return tmp_path / "corpus"


def test_every_file_of_a_folder_or_zip_is_accounted_for(folder, tmp_path):
    with zipfile.ZipFile(tmp_path / "corpus.zip", "w") as archive:
        for file in folder.iterdir():
            archive.write(file, file.name)
    for path in (folder, tmp_path / "corpus.zip"):
        with pytest.warns(match="may be documents: 3.*--format"):
            corpus = pipeline.read(path)
        files = {each.file.rpartition("/")[2]: each.may_be_document for each in corpus.skipped if each.line is None}
        assert files == dict.fromkeys(HARMLESS, False) | dict.fromkeys(
            ["Notice to staff.txt", "scan.pdf", "more.zip"], True
        )
        assert [each.line for each in corpus.skipped if each.line] == [1, 4, 5]


def test_a_cache_in_the_corpus_folder_is_no_document(tmp_path):
    save(tmp_path, "soup.txt", RECIPE), save(tmp_path, "cache/cache.json", "{}"), save(tmp_path, "cache/sets/a/b", "x")
    assert not pipeline.read(tmp_path).unread


def test_commands_give_each_place_and_reason(folder, tmp_path):
    listed = run("check", folder).stdout
    assert "soup.txt:4-5: skipped: among the ingredients" in listed
    assert "scan.pdf: skipped: binary" in listed
    assert "Skipped 14 files" in run("convert", folder, "--out", tmp_path / "a.jsonl").stderr
    skipped = run_json("convert", folder, "--out", tmp_path / "a.jsonl", "--format", "recipe")["skipped"]
    assert sorted(each["file"][-3:] for each in skipped if each["may_be_document"]) == ["pdf", "zip"]


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from(LINES), min_size=1, max_size=12), st.sampled_from([None, "recipe", "dialogue"]))
def test_no_word_vanishes_unreported(lines, expected):
    words = {f"word{chr(97 + at)}x": at + 1 for at, line in enumerate(lines) if "{}" in line}
    text = "".join(line.format(f"word{chr(97 + at)}x") + "\n" for at, line in enumerate(lines))
    for format in (None, "recipe", "transcript", "captions", "turns", "cooklang"):
        try:
            corpus = open_string(text, Reading(format, None, expected), stem="a").corpus(expected)
        except PipelineError:
            continue
        if not corpus:
            assert corpus.unread
            continue
        [document] = corpus
        kept = {*document.words, *(word for each in document.sentences for word in (each.speaker or "").split())}
        told = {each.line for each in (*corpus.skipped, *corpus.faults)}
        assert not [word for word, line in words.items() if word not in kept and line not in told], (format, text)


def test_a_format_is_named_by_itself_or_its_extension(tmp_path):
    protocol = save(tmp_path, "a.txt", PROTOCOL)
    with pytest.raises(PipelineError, match=r"no known corpus format\. Say what it is with --format"):
        pipeline.read(protocol)
    assert sentence_texts(pipeline.read(protocol, format="recipe")[0])[1] == "Vortex the tube"
    assert pipeline.read(save(tmp_path, "b.vtt", SRT), format="vtt") == pipeline.read(tmp_path / "b.vtt", format="SRT")
    with pytest.raises(PipelineError, match="Did you mean 'captions'"):
        pipeline.read(protocol, format="caption")


def test_a_guessed_code_page_is_told_and_can_be_overruled(tmp_path):
    path = save(tmp_path, "soup.ru.txt", "Нарежьте лук.\n".encode("cp1251"))
    with pytest.warns(match=r"soup.ru.txt as cp125\d.*--encoding"):
        pipeline.read(path)
    corpus = pipeline.read(path, encoding="cp1251")
    assert (corpus[0].words, corpus.guessed_encodings) == (("Нарежьте", "лук"), {})
    for encoding, cause in (("utf-8", r"txt:1: these bytes are not utf-8.*--encoding"), ("rot13", "Unknown encoding")):
        with pytest.raises(PipelineError, match=cause):
            pipeline.read(path, encoding=encoding, format="recipe")


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\ufeff")))
def test_utf_8_is_always_read_as_that(text):
    data = f"Chop {text}".encode()
    assert data.decode(encoding_of(data)) == f"Chop {text}"


def test_every_command_that_reads_a_corpus_has_both_flags():
    from typer.main import get_command

    from pipeline.cli import build_app

    commands = get_command(build_app()).commands
    readers = [each for name, each in commands.items() if name not in ("demo", "fetch", "cache", "finetune")]
    for command in (*readers, commands["cache"].commands["copy"], commands["finetune"].commands["text"]):
        assert {"format", "encoding"} <= {each.name for each in command.params}, command.name


def test_blank_lines_take_no_memory(tmp_path):
    texts = {**SAMPLES, "a.srt": SRT, "soup.txt": RECIPE}
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, text in texts.items():
            archive.writestr(name, "\n" * 100_000 + text + "\n" * 5_000_000)
    script = "import pipeline, sys; print(len(pipeline.read(sys.argv[1]))); print(open('/proc/self/status').read())"
    said = subprocess.run([sys.executable, "-c", script, tmp_path / "a.zip"], capture_output=True, text=True).stdout
    assert int(said.split()[0]) == len(texts)
    assert int(re.search(r"VmHWM:\s*(\d+)", said)[1]) < 200_000


@pytest.mark.parametrize("format", [reader.name for reader in READERS if reader.one_document and not reader.companions])
def test_signs_past_the_limit_are_refused_before_they_are_parsed(tmp_path, monkeypatch, format):
    monkeypatch.setattr("storage.formats.limits.DOCUMENT_WORDS", 10)
    with pytest.raises(PipelineError, match="over 10 words"):
        read_quietly(pipeline.read(save(tmp_path, "a.txt", "-\n" * 40), format=format))
