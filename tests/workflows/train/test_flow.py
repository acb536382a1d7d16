"""The successor heads of the `recipe` preset."""

from dataclasses import replace

import pytest

import pipeline
from pipeline import Document, PipelineError, PipelineWarning, Sentence, Transfer
from storage.unlabelled import without_labels
from tests.support.annotated import recipes
from tests.support.caches import fill_cache
from tests.support.grids import cluster_in_this_process, write_grid

NARROW = {"word_width": 16, "span_width": 16, "ensemble": 1, "mention_ensemble": 1, "dropout": 0.1, "flow_ensemble": 1}
BRIEF = NARROW | {"epochs": 1, "mention_epochs": 1, "flow_epochs": 1}


def with_flow(documents):
    """The food that step 2 takes goes there, and the other is thrown away. A leek is also kept for the last step."""
    labelled = []
    for document in documents:
        taken = document.sentence_index(document.mentions[document.links[0].antecedent].start)
        flow = [Transfer(taken, 2), Transfer(1 - taken, "discarded"), Transfer(2, 3), Transfer(3, "dish")]
        if "leek" in document.words[document.sentences[2].start :]:
            flow.append(Transfer(taken, 3))
        labelled.append(replace(document, flow=flow))
    return labelled


def flows_alone(documents):
    return [replace(document, mentions=(), links=()) for document in with_flow(documents)]


def transfers(documents):
    return [{(transfer.step, transfer.to) for transfer in document.flow} for document in documents]


@pytest.fixture(scope="module")
def folder(cache, small, tmp_path_factory):
    """Half of its recipes have only links, and half only a flow."""
    folder = tmp_path_factory.mktemp("flow") / "model"
    corpus = [*recipes(80)[:40], *flows_alone(recipes(80)[40:])]
    pipeline.train(corpus, cache=cache, out=folder, settings=small | NARROW | {"flow_epochs": 16})
    return folder


@pytest.mark.parametrize("gold_mentions", [False, True])
def test_a_saved_model_finds_far_reserved_and_discarded_results_and_its_links_too(folder, cache, gold_mentions):
    test = with_flow(recipes(10, seed=1))
    predicted = pipeline.load(folder).predict(test, cache=cache, gold_mentions=gold_mentions)
    assert transfers(predicted) == transfers(test)
    scores = pipeline.score(test, predicted).scores
    assert scores.far_edges.f1 == scores.links.f1 == 1


def test_the_flow_depends_on_no_label_threshold_or_other_document(folder, cache):
    model, test = pipeline.load(folder), with_flow(recipes(10, seed=1))
    [alone] = model.predict([without_labels(test[3])], cache=cache, threshold=0.99)
    together = model.predict(test, cache=cache)[3]
    assert transfers([alone]) == transfers([together])
    assert [step.probability for step in alone.flow] == pytest.approx(
        [step.probability for step in together.flow], 1e-3
    )


def test_in_a_long_recipe_no_food_ends_midway(folder, tmp_path):
    words, steps = [], []
    for recipe in recipes(40):
        steps += [Sentence(len(words) + step.start, len(words) + step.end) for step in recipe.sentences]
        words += recipe.words
    long = Document("long", words, steps)
    [predicted] = pipeline.load(folder).predict([long], cache=fill_cache(tmp_path / "cache", [long]))
    givers = {transfer.step for transfer in predicted.flow}
    takers = {transfer.to for transfer in predicted.flow} - {"dish", "discarded"}
    assert max(takers) > 150 and takers <= givers


def test_a_model_that_starts_from_it_keeps_the_flow(folder, cache):
    model = pipeline.train(recipes(20), cache=cache, init=folder, settings={"epochs": 1, "mention_epochs": 1})
    test = with_flow(recipes(10, seed=1))
    assert transfers(model.predict(test, cache=cache)) == transfers(test)


def test_without_a_flow_to_learn_the_links_suggest_one_for_the_score(cache, small):
    model = pipeline.train(recipes(40), cache=cache, settings=small | NARROW)
    test = with_flow(recipes(10, seed=1))
    predicted = model.predict(test, cache=cache)
    assert not any(document.flow for document in predicted)
    assert 0.5 < pipeline.score(test, predicted).scores.action_edges.f1 < 1


def test_a_flow_alone_is_refused_or_left_out(cache):
    with pytest.raises(PipelineError, match="have a flow, but no links"):
        pipeline.train(flows_alone(recipes(16)), cache=cache)
    corpus = [*recipes(32)[:16], *flows_alone(recipes(32)[16:])]
    with pytest.warns(PipelineWarning, match="16 training documents have only a flow"):
        model = pipeline.train(corpus, cache=cache, settings=BRIEF | {"flow_ensemble": 0})
    assert not model.record.origin.scheme.flow


def test_a_grid_ablates_it_on_a_corpus_with_a_flow_alone(cache, tmp_path):
    pipeline.write(with_flow(recipes(16)), tmp_path / "train.jsonl")
    pipeline.write(flows_alone(recipes(10, seed=1)), tmp_path / "test.jsonl")
    settings = "".join(f"settings.{key} = {value}\n" for key, value in BRIEF.items())
    keys = f'cache = "{cache}"\ntrain = "train.jsonl"\ntest = "test.jsonl"\nseeds = [0]\n{settings}'
    grid = write_grid(tmp_path, "[axes]\nflow_passes = [1, 2]", head=keys)
    with cluster_in_this_process() as client:
        pipeline.ablate(grid, out=tmp_path / "out", scheduler=client)
    table = (tmp_path / "out" / "results.md").read_text()
    assert "far edges" in table and "passes=2" in table
    assert "key steps" not in table
