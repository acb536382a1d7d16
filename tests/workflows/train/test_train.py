from dataclasses import replace

import numpy as np
import pytest
import torch

import pipeline
from pipeline import Cache, PipelineError, PipelineWarning
from storage.unlabelled import without_labels
from tests.support.annotated import dialogues, picture_recipes, recipes
from tests.support.caches import fill_cache
from workflows.train.plan import plan_training

BRIEF = {"epochs": 2, "mention_epochs": 2}


def weights(documents, cache, folder, **options):
    pipeline.train(documents, cache=cache, out=folder, settings=BRIEF, **options)
    return (folder / "weights.safetensors").read_bytes()


@pytest.mark.parametrize("gold_mentions", [True, False])
def test_recipe_heads_learn_mentions_links_and_relations(recipe_model, cache, gold_mentions):
    test = recipes(10, seed=1)
    scores = pipeline.score(test, recipe_model.predict(test, cache=cache, gold_mentions=gold_mentions)).to_json()
    assert scores["mentions"]["f1"] == 1
    assert scores["links"]["f1"] >= 0.95
    assert scores["relations"]["bridging"]["f1"] == 1
    assert scores["relations_alone"]["bridging"]["f1"] == 1


@pytest.mark.parametrize("gold_mentions", [True, False])
def test_dialogue_heads_learn_speakers_strings_and_non_referring_markables(dialogue_model, cache, gold_mentions):
    test = dialogues(5, seed=1)
    predicted = dialogue_model.predict(test, cache=cache, gold_mentions=gold_mentions)
    assert pipeline.score(test, predicted).to_json()["conll"]["f1"] >= 0.98
    assert [m.referring for m in predicted[0].mentions] == [m.referring for m in test[0].mentions]


@pytest.mark.parametrize("preset", ["two-stage", "end-to-end"])
def test_the_papers_models_memorise_a_tiny_set(tmp_path, small, preset):
    documents, rng = dialogues(3), np.random.default_rng(0)
    vectors = {document.id: rng.normal(size=(len(document.words), 32)) for document in documents}
    # Dev data that has the same vectors and labels, under words that make it no copy.
    dev = [replace(one, id=f"{one.id}.dev", words=(*one.words[:-1], "pours")) for one in documents]
    cache = fill_cache(tmp_path, [*documents, *dev], word_vectors=lambda one: vectors[one.id.removesuffix(".dev")])
    settings = {**small, "word_width": 32, "epochs": 150, "mention_epochs": 80, "patience": 150, "dropout": 0}
    model = pipeline.train(documents, dev=dev, cache=cache, preset=preset, settings=settings)
    with pytest.warns(PipelineWarning, match="not held-out scores"):
        assert pipeline.score(documents, model.predict(documents, cache=cache)).to_json()["conll"]["f1"] >= 0.98


def test_a_plural_learns_its_members(tmp_path, small):
    def ending_in_we(document):
        end, first = len(document.words), [document.mentions[cluster[0]] for cluster in document.clusters]
        people = [number for number, each in enumerate(first) if document.words[each.start] in ("I", "you")]
        return replace(
            document,
            words=(*document.words, "we", "agree"),
            sentences=(*document.sentences, pipeline.Sentence(end, end + 2, speaker="A")),
            mentions=(*document.mentions, pipeline.Mention(end, end + 1)),
            clusters=(*document.clusters, (len(document.mentions),)),
            split_antecedents=[(len(first), each) for each in people],
        )

    train, test = (list(map(ending_in_we, each)) for each in (dialogues(24), dialogues(5, seed=1)))
    cache = fill_cache(tmp_path / "cache", [*train, *test])
    settings = small | {"word_width": 32, "span_width": 32, "ensemble": 1, "learning_rate": 0.004, "epochs": 20}
    settings |= {"split_antecedents": True, "rank_predicted": 0.05}
    pipeline.train(train, cache=cache, settings=settings, out=tmp_path / "model")
    predicted = pipeline.load(tmp_path / "model").predict(test, cache=cache)
    assert [set(each.split_antecedents) for each in predicted] == [set(each.split_antecedents) for each in test]


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    ("documents", "preset"),
    [(recipes(40), "chop-and-change"), (recipes(12), None), (dialogues(8), None), (dialogues(8), "end-to-end")],
)
def test_the_seed_alone_decides_the_model(cache, tmp_path, documents, preset, threads, request):
    before = torch.get_num_threads()
    request.addfinalizer(lambda: torch.set_num_threads(before))
    torch.set_num_threads(threads)
    state = torch.get_rng_state()
    first = weights(documents, cache, tmp_path / "model", preset=preset, seed=1)
    assert torch.equal(torch.get_rng_state(), state)
    assert weights(documents[::-1], cache, tmp_path / "model", preset=preset, seed=1) == first
    assert weights(documents, cache, tmp_path / "model", preset=preset, seed=2) != first


@pytest.mark.parametrize("preset", ["dialogue", "two-stage", "end-to-end"])
def test_passages_without_mentions_or_pairs_train(cache, preset):
    documents = [replace(d, mentions=d.mentions[:1], clusters=[[0]]) for d in dialogues(3)]
    settings = {**BRIEF, "passage_words": 7, "batch_words": 1}
    model = pipeline.train(documents, cache=cache, preset=preset, settings=settings)
    predicted = model.predict([documents[0], without_labels(documents[1])], cache=cache, gold_mentions=True)
    assert [[(m.start, m.end) for m in document.mentions] for document in predicted] == [[(0, 1)], []]


def test_streaming_the_cache_gives_the_same_model(cache, tmp_path, monkeypatch):
    in_memory = weights(recipes(20), cache, tmp_path / "model", preset="chop-and-change")
    monkeypatch.setattr("workflows.train.training.MOST_KEPT_BYTES", 4000)
    assert weights(recipes(20), cache, tmp_path / "model", preset="chop-and-change") == in_memory


def test_a_plan_changes_with_settings_labels_and_items_and_nothing_else(tmp_path):
    documents = recipes(6)
    fill_cache(tmp_path / "a", documents)
    fill_cache(tmp_path / "more", [*recipes(3, seed=5), *documents])
    fill_cache(tmp_path / "other", documents, word_vectors=lambda document: np.ones((len(document.words), 32)))

    def digest(documents=documents, cache="a", **options):
        return plan_training(documents, cache=Cache(tmp_path / cache), **options).origin.digest

    relabelled = [replace(documents[0], links=documents[0].links[:1]), *documents[1:]]
    assert digest() == digest(cache="more") == digest([replace(d, meta={"note": 1}) for d in documents])
    assert (
        len({digest(), digest(seed=1), digest(settings={"hidden": 9}), digest(relabelled), digest(cache="other")}) == 5
    )


@pytest.mark.parametrize(
    ("documents", "options", "message"),
    [
        (recipes(4, seed=9), {}, "not in the text features.*pipeline extract"),
        (recipes(1), {}, "give --dev"),
        (recipes(4), {"exclude": recipes(4)}, "left after --exclude"),
        ([without_labels(document) for document in recipes(4)], {}, "no mentions to learn from"),
        ([*recipes(4), *dialogues(4)], {}, "mixes links"),
        (recipes(4), {"preset": "two-stage"}, "is for clusters, but the corpus has links"),
        (recipes(4), {"dev": dialogues(2)}, "is for links, but the corpus has clusters"),
        (recipes(4), {"settings": {"layers": "3"}}, "lacks layers 3"),
        (recipes(4), {"visual_features": "vit"}, "no visual features"),
        (recipes(80), {"settings": {"learning_rate": 1e30}}, "diverged"),
    ],
)
def test_errors_name_their_cause(cache, documents, options, message):
    with pytest.raises(PipelineError, match=message):
        pipeline.train(documents, cache=cache, **options)


def test_missing_video_needs_an_explicit_choice(tmp_path):
    documents = [document for document, _ in picture_recipes(16)]
    cache = fill_cache(
        tmp_path, documents, segment_vectors=lambda d, step: None if d is documents[0] and step == 1 else np.ones(40)
    )
    with pytest.raises(PipelineError, match=r"1 of 16 documents \(picture-0-0\) lack video(.|\n)*--missing-video"):
        plan_training(documents, cache=cache)
    for policy, coverage in (("mask", (63, 64)), ("drop", (60, 60))):
        with pytest.warns(PipelineWarning, match="picture-0-0"):
            assert plan_training(documents, cache=cache, missing_video=policy).origin.video_coverage == coverage
    assert plan_training(documents, cache=cache, visual_features="none").origin.visual is None

    with pytest.warns(PipelineWarning, match="masked"):
        model = pipeline.train(documents, cache=cache, preset="chop-and-change", missing_video="mask", settings=BRIEF)
    with pytest.warns(PipelineWarning, match=r"1 of 2 documents \(picture-0-0\) have steps without video"):
        predicted = model.predict(documents[:2], cache=cache)
    assert [document.source["video_coverage"] for document in predicted] == [[3, 4], [4, 4]]
    with pytest.raises(PipelineError, match="No step of the corpus has video"):
        plan_training([replace(d, video=f"no-{d.video}") for d in documents], cache=cache, missing_video="mask")


def test_a_model_trained_with_video_still_resolves_without_it(tmp_path, small):
    def own_kitchen(document, step):
        return np.tile(np.random.default_rng(list(document.id.encode())).choice([-1, 1], 256), 5)

    test = recipes(10, seed=1)
    cache = fill_cache(tmp_path, [*recipes(80), *test], segment_vectors=own_kitchen)
    model = pipeline.train(recipes(80), cache=cache, preset="chop-and-change", settings={**small, "spans": "gold"})
    blind = model.predict(test, cache=cache, gold_mentions=True, visual_features="none")
    assert pipeline.score(test, blind).to_json()["links"]["f1"] >= 0.9


def test_repeated_and_predicted_training_documents_are_pointed_out(cache):
    documents = recipes(4)
    with pytest.warns(PipelineWarning, match="1 training ids occur more than once"):
        plan_training([*documents, documents[0]], cache=Cache(cache))
    with pytest.warns(PipelineWarning, match="1 training documents .* began as a model's predictions"):
        plan_training([*documents[1:], replace(documents[0], source={"model": "x"})], cache=Cache(cache))


def test_a_prediction_that_lies_beside_its_gold_document_is_not_learnt(cache):
    documents = recipes(4)
    with pytest.warns(PipelineWarning, match="predictions for words that have gold labels too, and are left out"):
        plan = plan_training([*documents, replace(documents[0], links=(), source={"model": "x"})], cache=Cache(cache))
    assert plan.origin == plan_training(documents, cache=Cache(cache)).origin


def test_a_place_that_cannot_take_the_model_is_refused_before_training(tmp_path):
    (tmp_path / "model.json").write_text("{}")
    with pytest.raises(PipelineError, match="something other than a model"):
        pipeline.train("never-read", cache="never-opened", out=tmp_path)
    with pytest.raises(PipelineError, match=r"model\.json is a file"):
        pipeline.train("never-read", cache="never-opened", out=tmp_path / "model.json" / "model")


def test_a_run_that_diverges_stops_and_keeps_the_last_model(cache, tmp_path):
    quick = {"epochs": 1, "mention_epochs": 1, "ensemble": 1, "mention_ensemble": 1}
    pipeline.train(recipes(3), cache=cache, out=tmp_path / "model", settings=quick)
    before = (tmp_path / "model" / "weights.safetensors").read_bytes()
    with pytest.raises(PipelineError, match="learning_rate"):
        pipeline.train(recipes(3), cache=cache, out=tmp_path / "model", settings=quick | {"learning_rate": 1e30})
    assert (tmp_path / "model" / "weights.safetensors").read_bytes() == before
