"""From a recipe as it is written to a corrected file that trains, with a tiny encoder."""

import json
from itertools import product

import pytest

import pipeline
from tests.support.annotated import dialogues, recipes
from tests.support.command import run
from tests.support.encoders import tiny_text_model

SMALL = {"hidden": 32, "learning_rate": 0.01, "batch_words": 60, "epochs": 12, "mention_epochs": 6}
RECIPE = "Leek Bake\n\n1. Take a leek out, and take a carrot out.\n2. Chop the leek now, then bake slowly!\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("predict")
    cache, encoder = folder / "cache", str(tiny_text_model(folder / "encoder"))
    pipeline.extract([*recipes(80), *dialogues(6, turns=2)], cache=cache, text_model=encoder, workers=1)
    pipeline.train(recipes(80), cache=cache, out=folder / "model", preset="chop-and-change", settings=SMALL)
    (folder / "leek.txt").write_text(RECIPE)
    return folder


def test_without_out_the_recipe_is_printed_as_it_was_spelt(folder):
    lines = run("predict", "leek.txt", "--model", "model", cwd=folder).stdout.splitlines()
    assert [line.strip() for line in lines[:3]] == ["leek", "1. Take a leek out,", "2. and take a carrot out."]
    assert lines[3].startswith("  3. Chop [the leek ← a ")
    assert lines[4] == "  4. then bake slowly [∅ ← step 3]!  (bridging)"


def test_a_skipped_file_that_may_be_a_document_gives_status_3(folder, tmp_path):
    for name, text in {"leek.txt": RECIPE, "README.md": "Ours.", "odd.txt": "Some prose."}.items():
        (tmp_path / name).write_text(text)
    done = run("predict", tmp_path, "--model", folder / "model", "--json", status=3)
    assert [each["may_be_document"] for each in json.loads(done.stdout)["skipped"]] == [False, False, True]
    assert "leek.txt:1: skipped: taken for a title" in done.stderr

    (tmp_path / "odd.txt").unlink()
    pipeline.write(recipes(80), tmp_path / "known.jsonl")
    (tmp_path / "leek.txt").write_text("More prose.")
    extract = "extract", tmp_path, "--cache", folder / "cache", "--text-model", folder / "encoder"
    assert "leek.txt (in no known corpus format)" in run(*extract, status=3).stderr
    (tmp_path / "leek.txt").unlink()
    run(*extract)


def test_standard_input_and_a_string_give_the_same_document(folder, tmp_path):
    printed = json.loads(run("predict", "-", "--model", folder / "model", "--json", input=RECIPE).stdout)
    (tmp_path / "printed.jsonl").write_text(json.dumps(printed["documents"]))
    recipe = pipeline.load(folder / "model").resolve(RECIPE)
    assert pipeline.read(tmp_path / "printed.jsonl") == [recipe]
    assert (recipe.text, recipe.text[slice(*recipe.offsets[0])]) == (RECIPE, "Take")
    assert recipe.links and all(0 < link.probability <= 1 for link in recipe.links)


@pytest.mark.filterwarnings("ignore:The model was trained")
def test_predictions_in_a_folder_can_be_trained_on(folder, tmp_path):
    pipeline.write(recipes(6), tmp_path / "new.jsonl")
    done = run("predict", "new.jsonl", "--model", folder / "model", "--out", "draft", cwd=tmp_path)
    assert "vtt cannot hold: probabilities" in done.stderr
    draft = pipeline.read(tmp_path / "draft", strict=True)
    assert pipeline.score(draft, pipeline.load(folder / "model").predict(draft)).to_json()["links"]["f1"] == 1
    model = pipeline.train(tmp_path / "draft", cache=folder / "cache", preset="chop-and-change", settings=SMALL)
    assert set(model.record.origin.seen) >= {recipe.video for recipe in recipes(6)}


def test_a_model_for_dialogues_takes_a_transcript_as_a_string(folder):
    settings = {"hidden": 8, "epochs": 1, "mention_epochs": 1}
    model = pipeline.train(dialogues(6, turns=2), cache=folder / "cache", preset="two-stage", settings=settings)
    text = "[00:01] **Ann:**  I like\r\nthe leek\r\nBo: you don't"
    talk = model.resolve(text)
    assert talk.text == text
    assert [text[start:end] for start, end in talk.offsets[:4]] == ["I", "like", "the", "leek"]
    assert ([each.speaker for each in talk.sentences], talk.words[-2:]) == (["Ann", "Bo"], ("do", "nt"))
    assert all(len(each) == 1 for each in model.predict(dialogues(1), gold_mentions=True, threshold=1)[0].clusters)


def test_resolve_takes_every_string_for_text(folder, monkeypatch):
    monkeypatch.chdir(folder)
    model, texts = pipeline.load("model"), ["leek.txt", "Bake at 240 C / Gas 9", "Chop the leek./"]
    assert [document.text for document in model.resolve(texts)] == texts
    assert "Take" not in model.resolve("leek.txt").words
    assert model.resolve([]) == []
    for not_text in (folder / "leek.txt", [folder / "leek.txt"], recipes(1)[0]):
        with pytest.raises(pipeline.PipelineError, match="`predict`"):
            model.resolve(not_text)


def test_predict_takes_every_string_for_a_path_and_names_resolve(folder, monkeypatch):
    monkeypatch.chdir(folder)
    model = pipeline.load("model")
    texts = [RECIPE, "chat", "Stir. " * 2000, "Stir\0", "~nobody here", ["leek.txt", RECIPE]]
    for call, text in product((model.predict, model.stream), texts):
        with pytest.raises(pipeline.PipelineError, match=r"^.{1,300} does not exist.*Model\.resolve"):
            call(text)


def test_several_paths_are_printed_in_the_format_that_is_asked_for(folder):
    done = run("predict", "leek.txt", "-", "--model", "model", "--to", "text", cwd=folder, input=RECIPE)
    first, second = (each.splitlines() for each in done.stdout.split("\n\n"))
    assert (first[0], second[0], first[1:]) == ("Leek Bake", "Leek Bake", second[1:])
    assert first[4].startswith("4. then bake [the leek")


def test_a_threshold_holds_for_one_call(folder):
    model = pipeline.load(folder / "model")
    usual, loose = model.resolve(RECIPE), model.resolve(RECIPE, threshold=1e-4)
    middle = sorted(link.probability for link in usual.links)[-1] - 1e-4
    strict = model.resolve(RECIPE, threshold=middle)
    assert len(loose.links) > len(usual.links) > len(strict.links) > 0
    assert all(link.probability >= middle for link in strict.links)
    assert model.resolve(RECIPE) == usual
    with pytest.raises(pipeline.PipelineError, match="probability above 0"):
        model.resolve(RECIPE, threshold=50)


def test_a_bad_target_is_refused_before_any_model_is_loaded(tmp_path):
    assert "Use one of" in run("predict", "a.txt", "--out", "a.xlsx", status=1, cwd=tmp_path).stderr
    assert "Give a folder" in run("predict", "a.txt", "--to", "brat", status=1, cwd=tmp_path).stderr


@pytest.mark.parametrize("command", [("predict", "leek.txt", "--model", "model"), ("report", "leek.txt")])
def test_only_an_unedited_output_is_replaced(folder, tmp_path, command):
    out = tmp_path / ("gold.jsonl" if command[0] == "predict" else "notes.html")
    pipeline.write(recipes(3), out, format="jsonl")
    gold = out.read_bytes()
    assert "--overwrite" in run(*command, "--out", out, cwd=folder, status=1).stderr
    assert out.read_bytes() == gold
    run(*command, "--out", out, "--overwrite", cwd=folder)
    run(*command, "--out", out, cwd=folder)
    out.write_text(out.read_text() + "\n")
    assert "has changed" in run(*command, "--out", out, cwd=folder, status=1).stderr


def test_a_format_that_would_drop_every_prediction_is_refused(folder, tmp_path):
    done = run("predict", "leek.txt", "--model", "model", "--out", tmp_path / "a.conllua", cwd=folder, status=1)
    assert "cannot hold links" in done.stderr
    assert not list(tmp_path.iterdir())
