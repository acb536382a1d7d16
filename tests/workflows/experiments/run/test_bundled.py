import re
import shutil

import polars as pl
import pytest

import pipeline
from tests.support.annotated import recipes
from tests.support.caches import file_states
from tests.support.command import run as command
from tests.support.encoders import tiny_text_model, tiny_vision_model
from tests.support.videos import write_video
from workflows.bundled import WORKFLOWS
from workflows.experiments.grid import held_out
from workflows.experiments.grid.corpora import Corpora
from workflows.experiments.grid.rows import rows_of, with_present_tests
from workflows.experiments.grid.settings_file import read_settings
from workflows.experiments.workflow.keys import Workflow


@pytest.mark.filterwarnings("ignore::storage.errors.PipelineWarning")
def test_chop_and_change_from_the_corpus_to_table_2_and_again_on_a_copied_cache(run, corpora, tmp_path):
    (tmp_path / "videos").mkdir()
    for number, document in enumerate([*recipes(4)[1:], recipes(2, seed=1)[0]]):
        write_video(tmp_path / "videos" / f"{document.video}.mp4", seconds=4, seed=number)
    out = tmp_path / "out"
    options = {"data": corpora, "out": out, "videos": tmp_path / "videos"}
    options["text_model"] = tiny_text_model(tmp_path / "bert", depth=6)
    options["vision_model"] = tiny_vision_model(tmp_path / "vit")

    report = run("chop-and-change", **options)
    assert (report.finetune.excluded, report.finetune.reused) == (2, False)
    assert {failure.id for failure in report.extract.failures} == {"recipe-0-0", "recipe-1-1"}
    assert (report.ablation.trained, report.ablation.failures) == (12, [])
    links = report.ablation.results.filter(metric="links")
    assert links.select("spans", "gold_mentions", "distance", "seed").rows() == [
        (spans, spans == "gold", distance, seed)
        for spans in ("gold", "all")
        for distance in ("tokens", "steps")
        for seed in range(3)
    ]
    assert set(links.select("steps_with_video", "steps", "text_model").rows()) == {(4, 8, str(out / "encoder"))}
    assert report.ablation.differences.filter(metric="links").select("row", "baseline").rows() == [
        (f"spans={spans}, distance=steps", f"spans={spans}, distance=tokens") for spans in ("gold", "all")
    ]

    cells = file_states(out / "cells")
    again = command("run", "chop-and-change", *(f"--{k.replace('_', '-')}={v}" for k, v in options.items()), status=3)
    for line in ("Encoder: reused", "Documents: 0 computed", "0 trained, 12 reused", "4 of 8"):
        assert line in again.stdout
    assert "recipe-0-0" in again.stderr
    assert file_states(out / "cells") == cells

    laptop = out.rename(tmp_path / "laptop")
    for gone in (laptop / "encoder", corpora / "youcook2", *(tmp_path / name for name in ("videos", "bert", "vit"))):
        shutil.rmtree(gone)
    shutil.rmtree((laptop / links["model"][0]).parent)
    copied = run("chop-and-change", from_stage="train", data=corpora, out=laptop).ablation
    assert (copied.trained, copied.reused) == (1, 11)
    assert copied.results.drop(pl.selectors.ends_with("_s")).equals(
        report.ablation.results.drop(pl.selectors.ends_with("_s"))
    )


def test_mmar_scores_an_official_test_set_that_is_there_and_trains_on_none_of_it(run, tmp_path):
    for language in ("en", "de", "tr"):
        pipeline.write(recipes(10), tmp_path / f"mmar/{language}_train/recipes.jsonl")
    official = [*recipes(3), *recipes(2, seed=1)]
    pipeline.write(official, tmp_path / "mmar/en_test/recipes.jsonl")
    with pytest.warns(pipeline.PipelineWarning, match="lacks the optional test corpora mmar/tr_test"):
        report = run(
            "mmar", data=tmp_path, out=tmp_path / "out", text_model=tiny_text_model(tmp_path / "bert", depth=2)
        )
    results = report.ablation.results
    assert set(results["corpus"]) == {"English", "German", "Turkish", "English, official"}
    assert set(pipeline.load(tmp_path / "out" / results["model"][0]).record.origin.seen).isdisjoint(
        each.group for each in official
    )


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("chop-and-change", "youcook2 from http://youcook2.eecs.umich.edu"),
        ("chop-and-change", "Run `pipeline fetch chop-and-change --out /"),
        ("dialogue", "Run `pipeline fetch codi-crac-2022 --out /"),
        ("mmar", "Run `pipeline fetch mmar --out /"),
        ("dialog", "Did you mean 'dialogue'?"),
    ],
)
def test_a_missing_corpus_is_named_with_its_publisher(tmp_path, monkeypatch, name, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "chop-and-change").mkdir()
    with pytest.raises(pipeline.PipelineError, match=re.escape(message)):
        pipeline.run(name)
    assert not (tmp_path / "runs").exists()


@pytest.mark.filterwarnings("ignore::storage.errors.PipelineWarning")
@pytest.mark.parametrize("path", sorted(WORKFLOWS.glob("*.toml")), ids=lambda path: path.stem)
def test_no_bundled_row_trains_on_a_corpus_that_holds_its_test_documents(data, path):
    corpora = Corpora(data)
    for row in with_present_tests(rows_of(read_settings(path, Workflow)), corpora):
        assert held_out.tests_of(row.choices, corpora)
        assert held_out.count_test_overlap(row.choices, corpora) == 0
