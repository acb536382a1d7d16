"""Files as people save them read like clean ones."""

import codecs
import os
import re
import unicodedata
import zipfile
from dataclasses import replace

import pytest

from pipeline import PipelineError, read, write
from storage.formats import limits
from storage.formats.decoding import read_text
from tests.support.corpora import RECIPE, SAMPLES, TRANSCRIPT, read_quietly, save
from tests.support.written import WRITTEN

SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16-unmarked": lambda text: text.encode("utf-16-le"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
    "indented": lambda text: re.sub(r"(?m)^", " \t", text),
    "trailing-space": lambda text: text.replace("\n", "  \n"),
    "blank-lines": lambda text: "\n\n" + text.replace("\n\n", "\n\n\n") + "\n\n",
    "no-last-newline": str.rstrip,
}
TYPED_RECIPES = {
    "cue-numbers": lambda text: re.sub(r"(?m)^(.*-->)", r"7\n\1", text),
    "cue-names": lambda text: re.sub(r"(?m)^(.*-->)", r"a step\n\1", text),
    "cue-settings": lambda text: re.sub(r"(-->.*)", r"\1 align:start position:10%", text),
    "notes": lambda text: text.replace("\n\n", "\n\nNOTE check this\nANNOT: an old step\n\n"),
    "commas": lambda text: text.replace(".500", ",500"),
    "double-spaced": lambda text: text.replace("\n", "\n\n"),
    "lower-case": str.lower,
    "spaced-labels": lambda text: text.replace("||", " || ").replace("E1,", "E1, ").replace("ANNOT:", "ANNOT :"),
}


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("how", SAVED)
def test_every_format_however_it_is_saved(tmp_path, how):
    for name, text in SAMPLES.items():
        if name == "chat.txt":  # Raw text keeps its own spacing, and has the next test.
            continue
        # These columns hold too little language for chardet to tell their code page by.
        encoding = "cp1252" if (how, name) == ("windows-1252", "chat.conll") else None
        saved = read(save(tmp_path / how, name, SAVED[how](text)), strict=True, encoding=encoding)
        assert saved == read(save(tmp_path, name)), name


@pytest.mark.parametrize("how", SAVED)
def test_recipe_text_and_captions_however_they_are_saved(tmp_path, how):
    """Only `text` and its `offsets` may differ, since they keep the file's own spacing."""
    for name, text in (WRITTEN | {"chat.txt": TRANSCRIPT}).items():
        (saved,), (clean,) = (read(save(tmp_path, name, each), strict=True) for each in (SAVED[how](text), text))
        assert replace(saved, text=None, offsets=()) == replace(clean, text=None, offsets=()), name
        assert [saved.text[slice(*each)] for each in saved.offsets] == [text[slice(*each)] for each in clean.offsets]


@pytest.mark.parametrize("how", TYPED_RECIPES)
def test_a_recipe_however_it_is_typed(tmp_path, how):
    typed = save(tmp_path / "my récipes [1]", "toast.en.VTT", TYPED_RECIPES[how](RECIPE))
    assert read(typed, strict=True) == read(save(tmp_path, "toast.en.vtt"))


@pytest.mark.parametrize("name", ["chat.conllua", "chat.conllu", "chat.conll"])
def test_a_double_spaced_column_file_keeps_its_sentences(tmp_path, name):
    saved = save(tmp_path / "saved", name, SAMPLES[name].replace("\n", "\n\n"))
    assert read(saved, strict=True) == read(save(tmp_path, name))


def test_speakers_with_decomposed_accents_still_make_a_transcript(tmp_path):
    text = "Zoë: Where is the key?\nRené: I have it.\n"
    saved = save(tmp_path, "saved/chat.txt", SAVED["decomposed"](text))
    assert read(saved) == read(saved.parent) == read(save(tmp_path, "chat.txt", text))


def test_formats_are_told_by_content(tmp_path):
    for name, text in SAMPLES.items():
        misnamed = save(tmp_path, f"{name.rpartition('.')[0]}.dat", text)
        assert read(misnamed) == read(save(tmp_path, name))


def test_a_folder_and_its_zip_agree_and_clutter_is_passed_over(tmp_path):
    clutter = {
        ".DS_Store": b"\0\0\0\1Bud1",
        "__MACOSX/._toast.en.vtt": b"\0\5\x16\7",
        "toast.en.vtt~": RECIPE,
        "LICENSE.txt": "A licence\n\nCopyright: nobody\nUse it as\nyou like.\n",
        "settings.yaml": "name: a\nsize: 2\n",
        "scores.json": '{"mentions": {"f1": 1}}',
        "clip.mp4": bytes(range(256)),
    }
    members = {f"a b/{name}": text for name, text in SAMPLES.items()} | {"cre\u0300me.fr.vtt": RECIPE} | clutter
    for name, content in members.items():
        save(tmp_path / "folder", name, content)
    (tmp_path / "folder/loop").symlink_to(tmp_path / "folder")
    corpus = read(tmp_path / "folder", strict=True)
    assert (len(corpus), corpus[-1].video) == (len(SAMPLES) + 1, "crème")
    assert read(zipped(tmp_path / "corpus.zip", members), strict=True) == corpus


def test_an_unreadable_corpus_file_in_a_folder_is_a_fault(tmp_path):
    save(tmp_path, "toast.en.vtt"), save(tmp_path, "empty.en.vtt", "")
    (fault,) = read_quietly(tmp_path).faults
    assert fault.file.endswith("empty.en.vtt")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"Some prose.\nMore of it.\n", "in no known corpus format"),
        (b"\x89PNG\r\n\x1a\n\0\0", "in no known corpus format"),
        (b"PK\3\4 cut short", "damaged zip"),
        (RECIPE.encode() + "é".encode()[:1], r"a\.vtt:23: these bytes are not utf-8"),
    ],
)
def test_a_file_that_is_no_corpus_is_named(tmp_path, content, cause):
    with pytest.raises(PipelineError, match=cause):
        read(save(tmp_path, "a.vtt", content))


def test_damaged_utf_8_is_never_read_in_silence(tmp_path):
    path = save(tmp_path, "a.vtt", RECIPE.encode() + b"\xff")
    with pytest.warns(match=r"Not valid Unicode.*a\.vtt as cp1252.*--encoding"):
        read(path)
    with pytest.raises(PipelineError, match=r"a\.vtt:23: these bytes are not utf-8"):
        read(path, encoding="utf-8")


def test_a_missing_path_an_empty_folder_and_a_pipe_are_named(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path, cause in (("gone", "does not exist"), ("", "holds no documents"), ("pipe", "is a pipe")):
        with pytest.raises(PipelineError, match=cause):
            read(tmp_path / path)


@pytest.mark.parametrize(
    ("limit", "cause"),
    [("FILE_BYTES", "Split it into"), ("UNPACKED_ZIP_BYTES", "unpacks to over"), ("DOCUMENT_WORDS", "over 10 words")],
)
def test_input_past_a_limit_is_refused(tmp_path, monkeypatch, limit, cause):
    monkeypatch.setattr(limits, limit, 10)
    with pytest.raises(PipelineError, match=cause):
        read(zipped(tmp_path / "a.zip", {"toast.en.vtt": RECIPE}))


def test_windows_1252_that_is_partly_valid_utf_8_by_chance(tmp_path):
    assert read_text(save(tmp_path, "a.txt", "„süß“".encode("cp1252"))) == "„süß“"


def test_settings_files_are_decoded_in_the_same_way(tmp_path):
    assert read_text(save(tmp_path, "a.toml", 'name = "cafe\u0301"\r\n'.encode("utf-16"))) == 'name = "café"\n'


@pytest.mark.parametrize(
    ("name", "format", "cause"),
    [("a.xlsx", None, "Use one of .jsonl"), ("a", "conlua", "Did you mean 'conllua'"), ("", None, "is a folder")],
)
def test_a_bad_target_is_refused_and_nothing_is_written(tmp_path, name, format, cause):
    with pytest.raises(PipelineError, match=cause):
        write([], tmp_path / name, format=format)
    assert not list(tmp_path.iterdir())
