import re
import shlex

import pytest
from typer.testing import CliRunner

import pipeline
from pipeline.cli import build_app
from tests.support.command import run
from tests.support.encoders import tiny_text_model, tiny_vision_model
from workflows.bundled import DEMO_RECIPES


def test_the_bundled_recipes_are_sound_varied_and_cheap():
    train, test = (pipeline.read(DEMO_RECIPES / split, strict=True) for split in ("train", "test"))
    assert len(train) + len(test) >= 36
    assert not {recipe.video for recipe in train} & {recipe.video for recipe in test}
    assert len({(recipe.video, step.time) for recipe in [*train, *test] for step in recipe.sentences}) <= 50
    for recipes in train, test:
        links = [(recipe, link) for recipe in recipes for link in recipe.links]
        assert {link.relation for _, link in links} == {"coreference", "near-identity", "bridging"}
        assert {recipe.mentions[link.anaphor].kind for recipe, link in links} == {"phrase", "null"}
        assert {recipe.mentions[link.antecedent].kind for recipe, link in links} == {"phrase", "null", "step"}
        assert len({(recipe.id, link.anaphor) for recipe, link in links}) < len(links)


def invoke(*arguments):
    """In this process, which has torch loaded already."""
    result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_the_demo_runs_and_a_rerun_keeps_the_cache_and_the_users_changes(tmp_path, monkeypatch):
    models = "--text-model", tiny_text_model(tmp_path / "bert"), "--vision-model", tiny_vision_model(tmp_path / "vit")
    monkeypatch.chdir(tmp_path)
    shown, out = invoke("demo", *models), tmp_path / "demo-output"
    assert "Encoded 36 recipes and 49 video segments" in shown
    assert re.search(r"\[.+ ← .+\]", shown)
    assert "only an illustration" in shown and "model-labelled" in shown
    assert f"{100 * pipeline.score(out / 'recipes' / 'test', out / 'predicted.jsonl').scores.links.f1:.2f}" in shown
    page = (out / "report.html").read_text()
    assert "demo-output/report.html" in shown and "data:image/jpeg" in page and "data-verdict=" in page

    invoke(*shlex.split(shown.splitlines()[-1])[1:], "--set", "epochs=1")
    assert pipeline.load(out / "text-only-model").record.origin.visual is None

    recipe = out / "recipes" / "train" / "steak.en.vtt"
    relabelled = recipe.read_text().replace("||NI", "||ID1")
    recipe.write_text(relabelled)
    (out / "notes.txt").write_text("mine")
    assert "Encoded 0 recipes and 0 video segments; 36 and 49 were" in invoke("demo", "--out", out, *models)
    assert (recipe.read_text(), (out / "notes.txt").read_text()) == (relabelled, "mine")


@pytest.mark.parametrize("out", [".", "predicted.jsonl"])
def test_a_place_with_other_files_is_refused(tmp_path, out):
    (tmp_path / "predicted.jsonl").write_text("mine")
    assert "Give --out a new or empty folder" in run("demo", "--out", tmp_path / out, status=1).stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("predicted.jsonl", "mine")]
