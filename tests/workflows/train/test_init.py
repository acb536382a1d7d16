from dataclasses import replace

import pytest
import safetensors.torch
import torch

import pipeline
from pipeline import PipelineError, PipelineWarning
from pipeline.presets import Recipe
from tests.support.annotated import dialogues, recipes
from tests.support.caches import fill_cache
from tests.support.grids import cluster_in_this_process

ONE_OF_EACH = {"ensemble": 1, "mention_ensemble": 1, "word_width": 32, "span_width": 32}
STANDING_STILL = {"learning_rate": 1e-12, "epochs": 1, "mention_epochs": 1}


def renamed(documents, names):
    def rename(link):
        return replace(link, relation=names.get(link.relation, link.relation))

    return [replace(document, links=tuple(map(rename, document.links))) for document in documents]


def labels_in(documents):
    return {link.relation for document in documents for link in document.links}


@pytest.fixture(scope="module")
def first(cache, small, tmp_path_factory):
    folder = tmp_path_factory.mktemp("init") / "first"
    pipeline.train(recipes(60), cache=cache, out=folder, settings=small | ONE_OF_EACH)
    return folder


def test_a_new_model_has_the_weights_and_settings_of_the_first(first, cache, tmp_path):
    model = pipeline.train(recipes(80)[60:], cache=cache, init=first, settings=STANDING_STILL, out=tmp_path / "new")
    before, after = (
        safetensors.torch.load_file(folder / "weights.safetensors") for folder in (first, tmp_path / "new")
    )
    torch.testing.assert_close(after, before)
    origin = pipeline.load(first).record.origin
    assert model.record.origin.settings == {**origin.settings, **STANDING_STILL, "layers": [7, 10, 12]}
    assert model.record.origin.init == origin.digest


def test_a_shared_label_keeps_its_weights_in_another_place(first, cache):
    corpus = renamed(recipes(80)[60:], {"bridging": "made", "near-identity": "made"})
    model = pipeline.train(corpus, cache=cache, init=first, settings=STANDING_STILL)
    assert model.record.origin.scheme.labels == ("coreference", "made")
    test = recipes(10, seed=1)
    scores = pipeline.score(test, model.predict(test, cache=cache, gold_mentions=True)).to_json()
    assert scores["relations"]["coreference"]["recall"] == 1


def test_other_labels_are_learnt_and_the_first_ones_are_gone(first, cache):
    names = {"bridging": "made", "near-identity": "cut", "coreference": "same"}
    model = pipeline.train(renamed(recipes(80)[60:], names), cache=cache, init=first)
    test = renamed(recipes(10, seed=1), names)
    predicted = model.predict(test, cache=cache)
    assert labels_in(predicted) == {"made", "cut", "same"}
    assert pipeline.score(test, predicted).to_json()["relations"]["overall"]["f1"] > 0.9


@pytest.mark.parametrize("preset", ["recipe", "chop-and-change"])
def test_new_labels_have_a_say_in_the_choice_of_the_epoch(first, cache, small, tmp_path, preset):
    if preset != "recipe":
        first = tmp_path / "first"
        pipeline.train(recipes(60), cache=cache, out=first, preset=preset, settings=small)

    def dev_f1_before_learning(names):
        model = pipeline.train(renamed(recipes(80)[60:], names), cache=cache, init=first, settings=STANDING_STILL)
        return model.record.stages[-1]["dev_f1"][0]

    assert dev_f1_before_learning({}) > 0.9
    assert dev_f1_before_learning({"bridging": "made", "near-identity": "cut", "coreference": "joined"}) < 0.7


def test_what_the_first_model_saw_counts_as_seen(first, cache):
    model = pipeline.train(recipes(80)[60:], dev=recipes(3), cache=cache, init=first, settings=STANDING_STILL)
    assert {stage["leaked_dev"] for stage in model.record.stages} == {3}
    test = [recipes(10)[9], *recipes(2, seed=1)]
    assert list(pipeline.score(test, model.predict(test, cache=cache)).leaked) == [test[0].id]


def test_a_subclass_starts_from_the_model_of_its_parent(first, cache):
    class Variant(Recipe):
        def __init__(self, settings, inputs):
            super().__init__(settings, inputs)
            self.links[0].activation = torch.nn.Hardtanh()

    model = pipeline.train(recipes(80)[60:], cache=cache, init=first, preset=Variant, settings=STANDING_STILL)
    assert min(stage["dev_f1"][0] for stage in model.record.stages) > 0.8


def test_a_subclass_with_another_last_layer_starts_from_it_too(first, cache):
    class Flat(Recipe):
        def __init__(self, settings, inputs):
            super().__init__(settings, inputs)
            self.links[0].rest = torch.nn.Linear(settings.hidden, self.links[0].output_count)

    model = pipeline.train(recipes(80)[60:], cache=cache, init=first, preset=Flat, settings=STANDING_STILL)
    assert model.record.stages[0]["dev_f1"][0] > 0.8


def test_what_does_not_fit_is_refused(first, cache, tmp_path):
    harmless = {"epochs": 3, "mention_epochs": 3, "patience": 3, "dropout": 0.01}
    with pytest.raises(PipelineError, match=r"change the shape .* which has hidden=32\. "):
        pipeline.train(recipes(8), cache=cache, init=first, settings=harmless | {"hidden": 16})
    with pytest.raises(PipelineError, match=r"reads the layers \[7, 10, 12\], not \[12\]"):
        pipeline.train(recipes(8), cache=cache, init=first, settings={"layers": "last"})
    with pytest.raises(PipelineError, match="predicts links, but the corpus has clusters"):
        pipeline.train(dialogues(8), cache=cache, init=first)
    with pytest.raises(PipelineError, match="trained with the preset recipe, not chop-and-change"):
        pipeline.train(recipes(8), cache=cache, init=first, preset="chop-and-change")
    other_encoder = fill_cache(tmp_path / "cache", recipes(8), seed=1)
    with pytest.raises(PipelineError, match="fits only the encoder that it was trained on"):
        pipeline.train(recipes(8), cache=other_encoder, init=first)
    with pytest.raises(PipelineError, match=r"--init recipe fits only .* google-bert/bert-base-uncased"):
        pipeline.train(recipes(8), cache=cache, init="recipe")


def test_a_grid_marks_the_rows_whose_first_model_saw_the_test(first, cache, tmp_path):
    pipeline.write(recipes(80)[60:], tmp_path / "train.jsonl")
    pipeline.write([*recipes(2), *recipes(4, seed=1)], tmp_path / "test.jsonl")
    grid = tmp_path / "grid.toml"
    grid.write_text(
        f'train = "train.jsonl"\ntest = "test.jsonl"\naxes.init = ["none", "{first}"]\n'
        "settings = { epochs = 1, mention_epochs = 1, ensemble = 1, mention_ensemble = 1 }\n"
    )
    with cluster_in_this_process() as client, pytest.warns(PipelineWarning, match="saw 2 documents of the test"):
        report = pipeline.ablate(grid, cache=cache, scheduler=client)
    cold, warm = report.results.filter(metric="links").select("leaked", "f1").rows(named=True)
    assert (cold["leaked"], warm["leaked"]) == (0, 2)
    assert warm["f1"] > cold["f1"]


@pytest.mark.parametrize("preset", ["recipe", "chop-and-change"])
def test_labels_of_the_pretraining_data_alone_are_not_predicted(cache, small, preset):
    extra = renamed(recipes(70), {"bridging": "another", "near-identity": "other"})
    settings = small | {"epochs": 4, "mention_epochs": 1} | (ONE_OF_EACH if preset == "recipe" else {})
    model = pipeline.train(recipes(80)[70:], pretrain=extra, cache=cache, preset=preset, settings=settings)
    test = recipes(10, seed=1)
    predicted = model.predict(test, cache=cache, gold_mentions=True)
    assert labels_in(predicted) <= labels_in(test)
    assert pipeline.score(test, predicted).to_json()["links"]["recall"] > 0.5
