"""The bundled dialogue model on real BERT, by the command and in spaCy."""

import pytest
import spacy
from spacy.tokens import Doc
from typer.testing import CliRunner

import pipeline
from pipeline.cli import build_app
from tests.support.corpora import save

pytestmark = pytest.mark.pretrained

MEETING = """WEBVTT

00:01.000 --> 00:04.000
<v Ann>I met Maria yesterday, and she showed me the new report.

00:05.000 --> 00:08.000
<v Bo>Did she finish it?
"""


def predict(*arguments):
    done = CliRunner().invoke(build_app(), ["predict", "-", *arguments], input=MEETING, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


def test_a_meeting_gets_it():
    done = predict()
    assert "bundled dialogue model" in done.stderr
    assert "Bo: Did [she ← Maria (1)] finish [it ← the new report (1)]?" in done.stdout
    assert "- Maria (1); she (1, 2)" in done.stdout
    assert "Did she [Maria] finish it [the new report]?" in predict("--model", "dialogue", "--to", "text").stdout
    with pytest.warns(pipeline.PipelineWarning, match="there are several speakers|Not about cooking"):
        assert "dialogue model" not in predict("--model", "recipe").stderr


def test_a_folder_wins_over_a_bundled_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert pipeline.load("dialogue").record.origin.preset == "dialogue"
    pipeline.load("recipe").save("dialogue")
    assert pipeline.load("dialogue").record.origin.preset == "recipe"


def test_spacy_gets_clusters_of_its_own_tokens(tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("anaphora")
    texts = ["Maria  wrote the report.\n\nShe didn't like it.", "", " ", "Rain fell."]
    docs = list(nlp.pipe(texts, batch_size=3))
    clusters = {key: [span.text for span in spans] for key, spans in docs[0].spans.items()}
    assert clusters == {"coref_clusters_1": ["Maria", "She"], "coref_clusters_2": ["the report", "it"]}
    assert [(doc.text, len(doc.spans)) for doc in docs[1:]] == [(text, 0) for text in texts[1:]]
    nlp.to_disk(tmp_path / "nlp")
    again = Doc(nlp.vocab).from_bytes(spacy.load(tmp_path / "nlp")(texts[0]).to_bytes())
    assert {key: [span.text for span in spans] for key, spans in again.spans.items()} == clusters
    with pytest.raises(pipeline.PipelineError, match="predicts links"):
        nlp.add_pipe("anaphora", "other", config={"model": "recipe"})


def test_several_paths_account_for_what_does_not_fit(tmp_path):
    files = {"a.vtt": MEETING, "b/a.vtt": MEETING, "soup.txt": "Chop the leek.", "none.html": "<!doctype html><p>Hi"}
    paths = [str(save(tmp_path, name, text)) for name, text in files.items()]
    with pytest.warns(pipeline.PipelineWarning) as caught:
        done = CliRunner().invoke(build_app(), ["predict", *paths, "--to", "text"], catch_exceptions=False)
    assert (done.exit_code, done.stdout.count("she [Maria] finish")) == (3, 2)
    said = " ".join(str(each.message) for each in caught)
    assert all(part in said for part in ("have the id a,", "none.html (it has no schema.org"))
