"""What a grid reports is what `train`, `predict` and `score` give one by one."""

import re
import statistics

import numpy as np
import polars as pl
import pytest
from PIL import Image

import pipeline
from heads.metrics.bootstrap import paired_bootstrap
from tests.support.annotated import dialogues, recipes
from tests.support.caches import fill_cache
from tests.support.grids import QUICK, SETTINGS, recipe_project, write_grid


@pytest.fixture(scope="module")
def report(ablate, tmp_path_factory):
    folder = recipe_project(tmp_path_factory.mktemp("results"))
    body = 'test = "test.jsonl"\nseeds = [0, 1]\naxes.spans = ["gold", "all"]\nbaseline = "spans=all"'
    return ablate(write_grid(folder, body))


def written(report, name):
    """Without the padding of its columns."""
    return re.sub(" +", " ", (report.out / name).read_text("utf-8"))


@pytest.mark.parametrize("spans", ["gold", "all"])
def test_a_cell_equals_the_commands_one_by_one(report, spans):
    folder = report.out.parents[1]
    cache, test = folder / "cache", folder / "test.jsonl"
    settings = SETTINGS | {"spans": spans}
    model = pipeline.train(folder / "train.jsonl", cache=cache, preset="chop-and-change", settings=settings, seed=1)
    expected = pipeline.score(test, model.predict(test, cache=cache, gold_mentions=spans == "gold")).scores

    cell = pl.read_parquet(report.out / "results.parquet").filter(spans=spans, seed=1)
    found = {metric: tuple(scores) for metric, *scores in cell.select("metric", "precision", "recall", "f1").rows()}
    counts = {"mentions": expected.mentions, "links": expected.links}
    for kind in ("relations", "relations_alone"):
        counts |= {f"{kind}.{label}": each for label, each in getattr(expected, kind).items()}
    assert found == {metric: (each.precision, each.recall, each.f1) for metric, each in counts.items()}
    assert expected.links.f1 > 0
    assert cell["epoch_s"].min() > 0
    assert pipeline.load(report.out / cell["model"][0]).record.thresholds == model.record.thresholds


def test_differences_resample_videos_and_seeds(report):
    test = report.out.parents[1] / "test.jsonl"

    def tallies(spans):
        files = report.results.filter(spans=spans, metric="links")["predictions"]
        return [pipeline.score(test, report.out / file).scores.tally() for file in files]

    expected = paired_bootstrap(tallies("gold"), tallies("all"))
    found = pl.read_parquet(report.out / "differences.parquet").filter(metric="links")
    assert found.select("row", "baseline", "seeds").rows() == [("spans=gold", "spans=all", 2)]
    assert found.select("difference", "low", "high").row(0) == (expected.difference, expected.low, expected.high)
    assert expected.low < expected.high


def test_tables_give_mean_and_deviation_and_the_plot_is_a_picture(report):
    f1 = list(100 * report.results.filter(spans="all", metric="links")["f1"])
    mean, deviation = f"{statistics.mean(f1):.1f}", f"{statistics.stdev(f1):.1f}"
    assert deviation != "0.0"
    assert f"| spans=all | found | {mean} ± {deviation} |" in written(report, "results.md")
    assert rf"spans=all & found & {mean} $\pm$ {deviation} &" in written(report, "results.tex")
    difference, low, high = report.differences.filter(metric="links").select("difference", "low", "high").row(0)
    line = f"| spans=gold | spans=all | resolution | {100 * difference:+.1f} | {100 * low:+.1f} to {100 * high:+.1f} |"
    assert line in written(report, "results.md")
    assert np.asarray(Image.open(report.out / "results.png")).std() > 0


def test_a_score_that_a_preset_lacks_has_no_difference(ablate, project):
    rows = '{ name = "paper", preset = "chop-and-change" }, { name = "ours", preset = "recipe", settings.ensemble = 1 }'
    report = ablate(write_grid(project, f"rows = [{rows}]", head=f'cache = "cache"\ntrain = "train.jsonl"\n{QUICK}'))
    assert report.differences["metric"].to_list() == ["links", "relations.overall", "mentions"]


def test_names_stay_text(ablate, project):
    name = r"[a] | <b>50% $\frac$ x_1 & ../#"
    report = ablate(write_grid(project, f"rows = [{{ name = '{name}' }}]"))
    assert set(report.results["row"]) == {name}
    assert r"| \[a\] \| \<b\>50% \$\\frac\$ x\_1 \& ../\# |" in written(report, "results.md")
    escaped = r"{[}a{]} \textbar{} \ensuremath{<}b\ensuremath{>}50\% \$\textbackslash{}frac\$ x\_1 \& ../\# &"
    assert escaped in written(report, "results.tex")


@pytest.mark.filterwarnings("ignore::storage.errors.PipelineWarning")
def test_feature_sets_are_axes_and_coverage_is_stated(ablate, tmp_path):
    def frames(document, index):
        return None if index == 0 else np.full((5, 4), index)

    recipe_project(tmp_path, name="one", segment_vectors=frames)
    fill_cache(tmp_path / "cache", [*recipes(16), *recipes(6, seed=1)], name="two", seed=1)
    body = """
        test = "test.jsonl"
        missing_video = "mask"
        axes = { text_features = ["one", "two"], visual_features = ["none", "one"] }
    """
    report = ablate(write_grid(tmp_path, body))
    assert report.trained == 4
    assert report.results.filter(metric="links").select("text_features", "steps_with_video", "steps").rows() == [
        (name, covered, 24) for name in ("one", "two") for covered in (None, 18)
    ]
    assert "one for 18 of 24 scored steps and 48 of 64 training" in written(report, "results.md")


def test_coreference_rows_with_corpora_of_their_own(ablate, tmp_path):
    parts = {name: dialogues(4, seed) for seed, name in enumerate(("a", "b", "c", "dev"))}
    for name, documents in parts.items():
        pipeline.write(documents, tmp_path / f"{name}.jsonl")
    fill_cache(tmp_path / "cache", [document for part in parts.values() for document in part])
    body = """
        dev = "dev.jsonl"
        preset = "two-stage"
        settings = { epochs = 4, mention_epochs = 10, word_width = 0, batch_words = 40, learning_rate = 0.01 }
        rows = [
            { name = "small", train = "a.jsonl", test = { B = "b.jsonl", C = "c.jsonl" } },
            { name = "large", train = ["a.jsonl", "b.jsonl"], test.C = "c.jsonl" },
        ]
    """
    report = ablate(write_grid(tmp_path, body, head='cache = "cache"'))
    conll = report.results.filter(metric="conll")
    assert conll.select("row", "corpus").rows() == [("small", "B"), ("small", "C"), ("large", "C")]
    for corpus, file, f1 in conll.select("corpus", "predictions", "f1").rows():
        assert f1 == pipeline.score(parts[corpus.lower()], report.out / file).scores.conll_f1 > 0
    assert {"mentions", "markables", "muc", "lea"} <= set(report.results["metric"])
    assert set(report.differences.select("row", "baseline", "corpus").rows()) == {("large", "small", "C")}


def test_a_row_with_a_pretraining_corpus_trains_the_model_that_train_does(ablate, project):
    report = ablate(write_grid(project, 'rows = [{ name = "plain" }, { name = "more", pretrain = "test.jsonl" }]'))
    plain, more = (pipeline.load(report.out / each) for each in report.results.filter(metric="links")["model"])
    options = {"cache": project / "cache", "preset": "chop-and-change", "settings": SETTINGS}
    alone = pipeline.train(project / "train.jsonl", pretrain=project / "test.jsonl", **options)
    assert more.record.origin == alone.record.origin != plain.record.origin
    assert more.record.thresholds == pytest.approx(alone.record.thresholds, abs=1e-3)


def test_rows_on_other_dev_folds_are_not_compared(ablate, project):
    with pytest.warns(pipeline.PipelineWarning, match="scored on other documents: 'dev_fold=1'"):
        report = ablate(write_grid(project, "axes.dev_fold = [0, 1]\nbaseline.dev_fold = 0"))
    assert report.differences.is_empty()


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        (dialogues(1), "is not in the text features"),
        (recipes(1, seed=1) * 2, "An id occurs twice"),
        ([pipeline.Document("bare", recipes(1)[0].words, recipes(1)[0].sentences)], "has no links"),
    ],
)
def test_a_test_corpus_that_cannot_be_scored_is_refused_before_training(ablate, project, documents, message):
    pipeline.write(documents, project / "other.jsonl")
    with pytest.raises(pipeline.PipelineError, match=re.escape(message)):
        ablate(write_grid(project, 'test = "other.jsonl"'))
    assert not (project / "runs").exists()


def test_advice_names_the_key_of_the_file(ablate, project):
    fill_cache(project / "cache", recipes(16), seed=1)
    with pytest.raises(pipeline.PipelineError, match=r"Row 'default': .* Choose one with `text_features`"):
        ablate(write_grid(project, head='cache = "cache"\ntrain = "train.jsonl"'))
