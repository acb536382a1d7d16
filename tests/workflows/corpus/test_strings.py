"""A string is either text or a path, by the function that gets it. Offsets index the caller's own string."""

import html
import json
import unicodedata

import pytest

from pipeline import PipelineError
from tests.support.corpora import save, sentence_texts
from tests.support.written import RECIPE_TEXT, ROLLING, SRT
from workflows.corpus.given import read_given, read_texts

SEGMENTS = [{"start": 0.0, "end": 2.0, "text": " Start the crème."}, {"start": 2.0, "end": 4.5, "text": "End it."}]
TEXTS = {
    "recipe": RECIPE_TEXT,
    "entities": "<p>Add salt &amp; cr&egrave;me.</p>\n<p>Stir the 한국 purée.</p>\n",
    "transcript": "[00:01] **Zoé:** I don't know\n   René's café.\n\n  Bo (host): It's well-known!\nZOÉ: Good.",
    "turns": "Zoé  0:02\nIs the café open?\n\nBo  0:05\nIt is.\n",
    "captions": SRT,
    "rolling": ROLLING,
    "voices": "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Zoé>Café &amp; tea?\n\n00:02.000 --> 00:03.000\nBO: Yes.\n",
    "cooklang": "Slice the @jalapeños{2}.\n\nFry them in a #pan{}.\n",
    "json": json.dumps({"segments": SEGMENTS}, indent=1),
    "table": "start\tend\ttext\n0\t4000\tRinse the açaí.\n4000\t6000\tDry them.\n",
}
SAVED = {
    "plain": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: f"\ufeff{text}",
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
    "all": lambda text: "\ufeff" + unicodedata.normalize("NFD", text).replace("\n", "\r\n"),
}


def as_word(written):
    unescaped = html.unescape(json.loads(f'"{written}"') if "\\u" in written else written)
    return unicodedata.normalize("NFC", unescaped).replace("'", "")


@pytest.mark.filterwarnings("ignore:The model resolves recipes")
@pytest.mark.parametrize("expected", ["recipe", "dialogue", "document"])
@pytest.mark.parametrize("kind", TEXTS)
def test_offsets_index_the_callers_own_string(kind, expected):
    [plain] = read_texts(TEXTS[kind], expected)
    for how, saved in SAVED.items():
        string = saved(TEXTS[kind])
        [document] = read_texts(string, expected)
        assert (document.text, document.words) == (string, plain.words), how
        assert [as_word(string[start:end]) for start, end in document.offsets] == list(map(as_word, plain.words)), how
        assert list(document.offsets) == sorted(document.offsets), how


@pytest.mark.parametrize("text", ["note.txt", "Stir", "Heat the oven to 240 C / Gas 9", "Stir the soup. " * 400])
def test_a_text_is_never_opened_as_a_file(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    save(tmp_path, "note.txt", "Peel the secret.")
    [document] = read_texts(text, "recipe")
    assert document.text == text
    assert "secret" not in document.words


@pytest.mark.parametrize("path", ["recpie.txt", "Boil the eggs.", "Boil eggs.\nPeel them.\n", "~nobody/a b c"])
def test_a_path_is_never_read_as_text(path):
    with pytest.raises(PipelineError, match="does not exist"):
        read_given(path, "recipe")


def test_each_string_of_a_list_is_one_document():
    documents = read_texts(["Boil eggs.", SRT], "recipe")
    assert [(document.id, sentence_texts(document)[0]) for document in documents] == [
        ("recipe-1", "Boil eggs"),
        ("recipe-2", "Chop the jalapeños"),
    ]
    with pytest.raises(PipelineError, match="holds 2 documents"):
        read_texts("title,steps\nPie,Bake it.\nSoup,Boil it.\n", "recipe")
