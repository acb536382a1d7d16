import json
import pickle
import sys
from dataclasses import replace

import numpy as np
import pytest

import pipeline
from heads.batches import whole
from pipeline.render.results.plot import draw_figure
from storage.invocation import this_invocation
from tests.support.annotated import picture_recipes, recipes
from tests.support.caches import fill_cache
from tests.support.grids import HEAD, write_grid
from workflows.train.plan import plan_training
from workflows.vectors import ShuffledVectors


def test_a_control_row_loses_what_the_pictures_tell(ablate, tmp_path):
    train, test = picture_recipes(120), picture_recipes(30, seed=1)
    colours = {document.id: shown for document, shown in [*train, *test]}
    train, test = ([document for document, _ in part] for part in (train, test))
    pipeline.write(train, tmp_path / "train.jsonl")
    pipeline.write(test, tmp_path / "test.jsonl")

    def frames(document, step):
        return np.tile(np.eye(4)[colours[document.id][step]].repeat(4), 5)

    fill_cache(tmp_path / "cache", [*train, *test], segment_vectors=frames, name="colours")
    head = HEAD.replace("settings.epochs = 2", "settings.epochs = 6").replace("hidden = 8", "hidden = 32")
    body = """
        test = "test.jsonl"
        settings.spans = "gold"
        settings.word_dropout = 0.1
        control = "shuffled"
        axes.visual_features = ["none", "colours"]
    """
    report = ablate(write_grid(tmp_path, body, head=head))
    f1 = dict(report.results.filter(metric="links").select("row", "f1").rows())
    assert list(f1) == ["visual_features=none", "visual_features=colours", "visual_features=colours, control=shuffled"]
    assert f1["visual_features=colours"] > 0.8
    assert f1["visual_features=colours, control=shuffled"] < 0.6
    assert "with shuffled colours for 120 of 120 scored steps" in (report.out / "results.md").read_text()


def test_shuffling_keeps_the_vectors_the_gaps_and_the_shared_times(tmp_path):
    documents = []
    for document in recipes(6):
        first, second, *rest = document.sentences
        documents.append(replace(document, sentences=(first, replace(second, time=first.time), *rest)))

    def frames(document, step):
        return None if step == 3 else np.full((5, 2), 10 * documents.index(document) + document.sentences[step].time[0])

    cache = fill_cache(tmp_path, documents, segment_vectors=frames)
    source = ShuffledVectors(cache, cache.select("text"), [12], cache.select("visual"), documents, seed=0)
    vectors = pickle.loads(pickle.dumps(source))([whole(document) for document in documents])
    assert vectors.has_video.tolist() == [True, True, True, False] * 6
    shown = vectors.frames[:, 0, 0].reshape(6, 4)
    assert shown[:, 0].equal(shown[:, 1])
    real = [10 * number + time for number in range(6) for time in (0, 2)]
    assert shown[:, 1:3].flatten().tolist() != real
    assert sorted(shown[:, 1:3].flatten().tolist()) == real


def test_a_control_needs_a_visual_set(ablate, project):
    with pytest.raises(pipeline.PipelineError, match="`control` shuffles a visual set, but its rows read none"):
        ablate(write_grid(project, 'control = "shuffled"'))


def test_a_test_corpus_whose_import_was_forgotten_is_refused(ablate, project):
    train = pipeline.read(project / "train.jsonl")
    (project / "speech").mkdir()
    for document in train:
        np.save(project / "speech" / f"{document.video}.npy", np.ones((len(document.sentences), 4), np.float32))
    pipeline.import_vectors(train, vectors=project / "speech", cache=project / "cache", name="speech")
    with pytest.raises(pipeline.PipelineError, match=r"No step of the test corpus test.jsonl has an imported vector"):
        ablate(write_grid(project, 'test = "test.jsonl"'))


def test_smaller_shares_lie_within_larger_ones_and_keep_the_dev_data(project):
    cache = pipeline.Cache(project / "cache")
    quarter, half, all_ = (plan_training(recipes(16), cache=cache, train_fraction=share) for share in (0.25, 0.5, 1))
    assert [len(plan.train) for plan in (quarter, half, all_)] == [4, 7, 14]
    assert {document.id for document in quarter.train} < {document.id for document in half.train}
    assert quarter.dev == half.dev == all_.dev


def test_train_fraction_is_drawn_as_a_curve(ablate, project):
    report = ablate(write_grid(project, 'axes = { distance = ["steps", "tokens"], train_fraction = [1, 0.5] }'))
    axes = draw_figure(report.results, report.differences).subfigs[0].axes[0]
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["distance=steps", "distance=tokens"]
    assert [label.get_text() for label in axes.get_xticklabels()] == ["50%\n7", "100%\n14"]
    steps = report.results.filter(metric="links", distance="steps").sort("train_fraction")
    assert list(axes.lines[0].get_ydata()) == pytest.approx((100 * steps["f1"]).to_list())


def test_models_and_results_record_how_they_were_made(ablate, project, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["/usr/bin/pipeline", "ablate", "my grid.toml", "--cache=s3://key:secret@bucket"])
    grid = write_grid(project, "# Also at s3://key:secret@bucket/cache")
    report = ablate(grid)
    of_results = json.loads((report.out / "invocation.json").read_text())
    assert of_results == json.loads((report.out / report.results["model"][0] / "model.json").read_text())["invocation"]
    assert of_results["command"] == "pipeline ablate 'my grid.toml' '--cache=s3://***@bucket'"
    assert of_results["grid"] == grid.read_text().replace("key:secret", "***")
    assert {"python", "anaphora-pipeline", "torch"} <= of_results["versions"].keys()

    monkeypatch.setattr(sys, "argv", ["/home/study.py", "--token", "secret"])
    assert this_invocation().command == "python study.py"
    assert ablate(write_grid(project, "# Another remark")).trained == 0
