"""No row learns from what it is scored on, and a leak that a grid cannot prevent is marked wherever its figure goes."""

from dataclasses import replace

import pytest

import pipeline
from pipeline.render.results.plot import draw_figure
from pipeline.render.terminal.ablation import show_ablation
from storage.cache.sets import create_set
from storage.sameness import record_of
from tests.support.annotated import recipes
from tests.support.caches import fill_cache
from tests.support.grids import write_grid


def copies(documents):
    return [replace(recipe, id=f"copy-{recipe.id}", video=f"copy-{recipe.id}") for recipe in documents]


@pytest.mark.parametrize("keys", ["folds = 2", 'test = "train.jsonl"\ntest_fraction = 0.25'])
def test_copies_under_other_ids_are_held_out_together(ablate, project, keys):
    pipeline.write([*recipes(16), *copies(recipes(16))], project / "train.jsonl", overwrite=True)
    report = ablate(write_grid(project, keys))
    lines = (report.results if report.folds.is_empty() else report.folds).filter(metric="links")
    for file in lines["predictions"]:
        scored = pipeline.read(report.out / file)
        assert len(scored) == 2 * len({recipe.words for recipe in scored})
        assert not any(recipe.source["seen_by"] for recipe in scored)


def test_test_and_dev_documents_inside_train_are_left_out_and_counted(ablate, project):
    pipeline.write(copies(recipes(3)), project / "inside.jsonl")
    pipeline.write(recipes(5)[3:], project / "dev.jsonl")
    with pytest.warns(pipeline.PipelineWarning) as caught:
        report = ablate(write_grid(project, 'test = "inside.jsonl"\ndev = "dev.jsonl"'))
    assert [str(warning.message)[:11] for warning in caught] == ["3 documents", "2 documents"]
    assert pipeline.load(report.out / report.results["model"][0]).record.origin.seen == record_of(recipes(16)[3:])
    assert set(report.results.select("left_out", "leaked").rows()) == {(5, 0)}
    assert "5 documents were left out of training" in (report.out / "results.md").read_text("utf-8")


@pytest.mark.parametrize("keys", ['test = "train.jsonl"', 'test = "test.jsonl"\ndev = "test.jsonl"'])
def test_a_corpus_that_is_all_test_data_is_refused(project, keys):
    with pytest.raises(pipeline.PipelineError, match="is in a test corpus too, which would leak"):
        pipeline.ablate(write_grid(project, keys))


def test_an_encoder_that_saw_test_documents_is_marked_everywhere(ablate, project, capsys):
    documents = [*recipes(16), *recipes(6, seed=1)]
    fill_cache(project / "cache", documents, name="stock")
    tuned = fill_cache(project / "cache", documents, name="tuned", seed=1).select("text", "tuned")
    create_set(
        project / "cache", replace(tuned, encoder=replace(tuned.encoder, seen=record_of(copies(documents[-2:]))))
    )
    grid, events = write_grid(project, 'test = "test.jsonl"\naxes.text_features = ["stock", "tuned"]'), []
    with pytest.warns(pipeline.PipelineWarning, match="encoder was fine-tuned on 2"):
        report = ablate(grid, on_event=events.append)

    figures = report.to_json()
    assert {(line["text_features"], line["leaked"]) for line in figures["results"]} == {("stock", 0), ("tuned", 2)}
    assert {(line["leaked"], line["baseline_leaked"]) for line in figures["differences"]} == {(2, 0)}
    assert [event.get("leaked") for event in events if event["event"] == "score"] == [None, 2]

    show_ablation(report)
    texts = [
        capsys.readouterr().out,
        *((report.out / name).read_text("utf-8") for name in ("results.md", "results.tex")),
    ]
    for text in (text.replace("\\_", "_") for text in texts):
        assert text.count("text_features=tuned") == text.count("(leaked) text_features=tuned") >= 3
        assert "(leaked) text_features=stock" not in text
        assert "its encoder saw up to 2" in text
    names = [label.get_text() for label in draw_figure(report.results, report.differences).axes[0].get_yticklabels()]
    assert names == ["text_features=stock", "(leaked) text_features=tuned"]


def test_one_seed_and_dev_data_are_not_passed_off_as_more(ablate, project):
    report = ablate(write_grid(project, 'axes.distance = ["steps", "tokens"]'))
    text = (report.out / "results.md").read_text("utf-8")
    assert "training luck is not measured" in text
    assert "over seeds" not in text
    assert "chosen on the dev data" in text
