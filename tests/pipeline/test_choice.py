"""With no model named, each document gets the bundled one that suits it."""

import pickle

import pytest
from typer.testing import CliRunner

import pipeline
from features.text.encoder import TextEncoder
from pipeline.cli import build_app
from tests.support.corpora import save

pytestmark = pytest.mark.pretrained

TEXTS = {
    "a-chat": "Ann: Maria started the new report.\nBo: Did she finish it?",
    "b-soup": "Chop the leek and fry it.",
    "c-lecture": "Marie Curie moved to Paris in 1891. She studied physics there.",
}


@pytest.fixture
def folder(tmp_path):
    for name, text in TEXTS.items():
        save(tmp_path, f"in/{name}.txt", text)
    return tmp_path / "in"


def predict(*arguments):
    return CliRunner().invoke(build_app(), ["predict", *map(str, arguments)], catch_exceptions=False)


def presets(documents):
    return [document.source["preset"] for document in documents]


def test_one_call_mixes_models_in_order_on_one_encoder(monkeypatch, folder, tmp_path):
    loads = []
    load = TextEncoder.load
    monkeypatch.setattr(TextEncoder, "load", lambda *arguments: (loads.append(1), load(*arguments)))
    model = pickle.loads(pickle.dumps(pipeline.load()))
    chat, soup, lecture = documents = model.resolve(list(TEXTS.values()))
    assert (presets(documents), len(loads)) == (["dialogue", "recipe", "dialogue"], 1)
    assert [document.id for document in documents] == ["dialogue-1", "recipe-2", "dialogue-3"]
    assert "She [Marie Curie] studied" in pipeline.resolved_text(lecture)
    assert "fry it [the leek]" in pipeline.resolved_text(soup)

    again = model.predict(documents, gold_mentions=True)
    assert (presets(again), again[0].clusters) == (presets(documents), chat.clusters)
    with pytest.raises(pipeline.PipelineError, match="no mentions for --gold-mentions to use in b-soup"):
        model.stream([chat, folder / "b-soup.txt"], gold_mentions=True)

    with pytest.warns(pipeline.PipelineWarning, match="Not about cooking, and so outside what the recipe model learnt"):
        assert presets([model.resolve("Load the sample onto a column. Centrifuge it.")]) == ["recipe"]


@pytest.mark.filterwarnings("ignore:.* cannot hold")
def test_a_folder_gets_each_document_in_a_format_that_holds_it(folder, tmp_path):
    done = predict(folder, "--out", tmp_path / "out")
    assert "dialogue model for 2 documents and the bundled recipe model for 1 document" in " ".join(done.stderr.split())
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        "a-chat.jsonl",
        "b-soup.vtt",
        "c-lecture.jsonl",
    ]
    chat, soup, lecture = pipeline.read(tmp_path / "out")
    assert chat.clusters and soup.links and lecture.clusters

    with pytest.warns(pipeline.PipelineWarning, match="Written as .jsonl, since svg cannot hold their clusters"):
        predict(folder, "--out", tmp_path / "graphs", "--to", "svg")
    assert sorted(path.suffix for path in (tmp_path / "graphs").iterdir()) == [".jsonl", ".jsonl", ".svg"]


def test_a_folder_takes_a_document_also_where_none_suits_its_format(folder, tmp_path):
    with pytest.warns(pipeline.PipelineWarning, match="Written as .jsonl, since vtt cannot hold their clusters"):
        predict(folder / "c-lecture.txt", "--out", tmp_path / "out", "--to", "vtt")
    assert pipeline.read(tmp_path / "out")[0].clusters


@pytest.mark.parametrize(
    ("given", "out", "cause"),
    [("c-lecture.txt", "a.svg", r"clusters.*c-lecture \(taken for prose\)"), ("", "a.conllua", "links.*b-soup")],
)
def test_a_file_that_cannot_hold_a_document_is_refused(folder, tmp_path, given, out, cause):
    with pytest.raises(pipeline.PipelineError, match=f"cannot hold {cause}"):
        predict(folder / given, "--out", tmp_path / out)
    assert not (tmp_path / out).exists()
