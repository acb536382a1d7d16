"""`test_fraction`, which the bundled `mmar` workflow rests on."""

import json
from dataclasses import replace

import pytest

import pipeline
from storage.sameness import record_of
from tests.support.annotated import recipes
from tests.support.encoders import tiny_text_model
from tests.support.grids import QUICK, write_grid
from workflows.experiments.grid import held_out as splitting
from workflows.experiments.grid.corpora import Corpora
from workflows.experiments.grid.keys import Choices

pytestmark = pytest.mark.filterwarnings("ignore:The encoder .* knows only English")


@pytest.fixture
def translations(tmp_path):
    for language in ("en", "de", "tr"):
        documents = [replace(each, id=f"{each.id}.{language}", language=language) for each in recipes(10)]
        pipeline.write(documents, tmp_path / f"mmar/{language}_train/recipes.jsonl")
    return tmp_path


def scored_videos(results, out):
    files = results.select("corpus", "predictions").unique().rows()
    return {(corpus, frozenset(each.video for each in pipeline.read(out / file))) for corpus, file in files}


def test_mmar_scores_three_languages_both_ways_from_one_model_a_seed(run, translations):
    out = translations / "out"
    report = run("mmar", data=translations, out=out, text_model=tiny_text_model(translations / "bert")).ablation
    assert (report.trained, report.failures) == (3, [])
    links = report.results.filter(metric="links")
    assert sorted(links.select("corpus", "gold_mentions", "seed").rows()) == [
        (corpus, gold, seed)
        for corpus in ("English", "German", "Turkish")
        for gold in (False, True)
        for seed in range(3)
    ]
    [held_out] = {videos for _, videos in scored_videos(links, out)}
    assert len(held_out) == 2
    for model in links["model"].unique():
        learnt = [recipe for recipe in recipes(10) if recipe.video not in held_out]
        assert pipeline.load(out / model).record.origin.seen == record_of(learnt)


def test_fine_tuning_does_not_see_the_held_out_videos(run, translations):
    head = f'train = "mmar/en_train"\ntest = "mmar/de_train"\ntest_fraction = 0.3\npreset = "chop-and-change"\n{QUICK}'
    workflow = write_grid(translations, '[finetune]\ncorpus = "mmar/tr_train"\nepochs = 1', head=head)
    out = translations / "out"
    report = run(workflow, out=out, text_model=tiny_text_model(translations / "bert"))
    [(_, held_out)] = scored_videos(report.ablation.results, out)
    data = json.loads((out / "encoder/finetuning.json").read_text())["data"]
    assert len(held_out) == report.finetune.excluded == 3
    assert held_out.isdisjoint([*data["trained_ids"], *data["held_out_ids"]])


def test_the_folds_cover_every_video_once(translations):
    folds = (Choices(test="mmar/de_train", test_fraction=0.2, test_fold=fold) for fold in range(5))
    videos = [each.video for fold in folds for each in splitting.tests_of(fold, Corpora(translations))["mmar/de_train"]]
    assert sorted(videos) == sorted(each.video for each in recipes(10))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("test_fraction = 0.2", "is a share of `test`"),
        ('test = "train.jsonl"\ntest_fold = 1', "shares of `test_fraction`"),
        ('test = "train.jsonl"\ntest_fraction = 1.0', "test_fraction cannot be 1.0"),
    ],
)
def test_keys_that_cannot_work_are_refused(tmp_path, keys, message):
    with pytest.raises(pipeline.PipelineError, match=message):
        pipeline.ablate(write_grid(tmp_path, keys))
