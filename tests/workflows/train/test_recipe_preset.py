import random
from dataclasses import replace

import numpy as np
import pytest

import pipeline
from pipeline import Cache, Document, Mention, Sentence
from storage.sameness import record_of
from tests.support.annotated import build_recipe, picture_recipes, recipes
from tests.support.caches import fill_cache
from workflows.train.plan import plan_training

NARROW = {"word_width": 16, "span_width": 16, "ensemble": 1, "mention_ensemble": 1, "dropout": 0.1}


@pytest.fixture(scope="module")
def model(cache, small):
    return pipeline.train(recipes(80), cache=cache, settings={**small, **NARROW, "ensemble": 2, "mention_ensemble": 2})


def link_f1(test, predicted):
    return pipeline.score(test, predicted).to_json()["links"]["f1"]


def test_it_is_the_default_whatever_the_settings(cache):
    assert plan_training(recipes(4), cache=Cache(cache), settings={"epochs": 3}).origin.preset == "recipe"
    with pytest.raises(pipeline.PipelineError, match="--preset chop-and-change"):
        plan_training(recipes(4), cache=Cache(cache), settings={"spans": "gold"})


@pytest.mark.parametrize("gold_mentions", [True, False])
def test_it_learns_and_predicts_the_same_after_loading(model, cache, tmp_path, gold_mentions):
    test = recipes(10, seed=1)
    predicted = model.predict(test, cache=cache, gold_mentions=gold_mentions)
    scores = pipeline.score(test, predicted).to_json()
    assert scores["mentions"]["f1"] == scores["relations"]["overall"]["f1"] == 1
    assert all(0 < link.probability <= 1 for document in predicted for link in document.links)
    model.save(tmp_path / "model")
    assert pipeline.load(tmp_path / "model").predict(test, cache=cache, gold_mentions=gold_mentions) == predicted


def typed(documents):
    """A phrase's type says whether its last word comes in the first half of the alphabet."""

    def with_type(document, mention):
        name = "early" if document.words[mention.end - 1] < "n" else "late"
        return replace(mention, meta={"type": name}) if mention.kind == "phrase" else mention

    return [
        replace(recipe, mentions=[with_type(recipe, mention) for mention in recipe.mentions]) for recipe in documents
    ]


def test_the_type_head_learns_and_is_kept_by_training_on_untyped_mentions(cache, small, tmp_path):
    settings = {**small, **NARROW, "mention_types": ["early", "late"]}
    pipeline.train(typed(recipes(80)), cache=cache, settings=settings, out=tmp_path / "typed")
    further = pipeline.train(recipes(16), cache=cache, init=tmp_path / "typed")
    for model in (pipeline.load(tmp_path / "typed"), further):
        predicted = model.predict(recipes(10, seed=1), cache=cache, gold_mentions=True)
        assert {mention.meta.get("type") for recipe in predicted for mention in recipe.mentions} > {"early", "late"}
        assert predicted == typed(predicted)


def test_types_that_no_mention_has_are_refused(cache):
    with pytest.raises(pipeline.PipelineError, match="No training mention has one of the types food"):
        pipeline.train(recipes(8), cache=cache, settings={"mention_types": ["food"]})


def test_a_null_takes_all_that_is_not_yet_used(tmp_path, small):
    def mixing(number):
        rng, steps, links, waiting = random.Random(number), [], [], []
        for step in range(8):
            if waiting and rng.random() < 0.4:
                steps.append("mix*")
                links += [(step, earlier, "phrase", "coreference") for earlier in waiting]
                waiting = []
            else:
                steps.append("add [salt]")
            waiting.append(step)
        return build_recipe(f"mixing-{number}", steps, links)

    documents = list(map(mixing, range(70)))
    cache = fill_cache(tmp_path, documents)
    model = pipeline.train(documents[10:], cache=cache, settings={**small, **NARROW})
    assert link_f1(documents[:10], model.predict(documents[:10], cache=cache)) == 1


def test_video_tells_what_the_words_cannot(tmp_path, small):
    train, test = picture_recipes(200), picture_recipes(30, seed=1)
    colours = {document.id: shown for document, shown in [*train, *test]}
    train, test = ([document for document, _ in part] for part in (train, test))
    cache = fill_cache(
        tmp_path, train + test, segment_vectors=lambda d, step: np.tile(np.eye(4)[colours[d.id][step]].repeat(4), 5)
    )
    model = pipeline.train(train, cache=cache, settings={**small, **NARROW, "mention_epochs": 1, "epochs": 8})
    assert link_f1(test, model.predict(test, cache=cache, gold_mentions=True)) >= 0.9
    assert link_f1(test, model.predict(test, cache=cache, gold_mentions=True, visual_features="none")) <= 0.7


def test_a_recipe_of_many_windows_is_linked_throughout(model, tmp_path):
    steps = ["take [a leek] out", "take [a apple] out", "wash [the leek] now", "bake slowly*"] * 80
    document = build_recipe("long", steps, [])
    (predicted,) = model.predict(document, cache=fill_cache(tmp_path, [document]), gold_mentions=True)
    nulls = {index for index, mention in enumerate(predicted.mentions) if mention.kind == "null"}
    assert len(nulls) == 80
    assert nulls <= {link.anaphor for link in predicted.links}
    assert len({(link.anaphor, link.antecedent) for link in predicted.links}) == len(predicted.links)


def test_a_recipe_with_no_mentions_gets_its_steps_alone(model, cache):
    first, second = recipes(2)
    predicted = model.predict([first, replace(second, mentions=(), links=())], cache=cache, gold_mentions=True)[1]
    assert ([mention.kind for mention in predicted.mentions], predicted.links) == (["step"] * 4, ())


def test_pretraining_data_is_learnt_first_and_the_corpus_last(cache, small):
    def relabelled(documents, relation):
        return [replace(each, links=[replace(x, relation=relation) for x in each.links]) for each in documents]

    own, other = relabelled(recipes(80)[:30], "own"), relabelled(recipes(80)[25:], "other")
    with pytest.warns(pipeline.PipelineWarning, match="5 documents .* are left out of training"):
        model = pipeline.train(
            own[:25], dev=own[25:], pretrain=other, cache=cache, settings=small | NARROW | {"epochs": 20}
        )
    assert [(stage["name"], len(stage["dev_f1"])) for stage in model.record.stages[2:]] == [
        ("mention head 1, last phase", 2),
        ("link head 1, last phase", 5),
    ]
    assert model.record.origin.seen == record_of([*own, *other])
    assert set(model.record.origin.scheme.labels) == {"own", "other"}
    assert {link.relation for each in model.predict(recipes(10, seed=1), cache=cache) for link in each.links} == {"own"}


def antecedent_words(document, anaphor_word):
    """Where the antecedents of the mention that ends at this word end."""
    mentions = document.mentions
    links = [link for link in document.links if mentions[link.anaphor].end - 1 == anaphor_word]
    return [mentions[link.antecedent].end - 1 for link in links]


def test_a_mention_finds_its_namesake_from_any_distance(model, tmp_path):
    steps = ["take [a leek] out", *["take [a apple] out"] * 300, "wash [the leek] now"]
    document = build_recipe("far", steps, [])
    [predicted] = model.predict(document, cache=fill_cache(tmp_path, [document]), gold_mentions=True)
    assert antecedent_words(predicted, len(document.words) - 2) == [2]


def test_the_mentions_after_a_sentences_fiftieth_are_linked(model, tmp_path):
    words = ["take", "a", "leek", "out", *["apple"] * 60, "wash", "the", "leek", "now"]
    mentions = [Mention(1, 3), *(Mention(word, word + 1) for word in range(4, 54)), Mention(65, 67)]
    document = Document("crowded", words, [Sentence(0, 4), Sentence(4, len(words))], mentions)
    options = {"cache": fill_cache(tmp_path, [document]), "gold_mentions": True, "threshold": 0.0001}
    [predicted] = model.predict(document, **options)
    assert 2 in antecedent_words(predicted, 66)


@pytest.mark.parametrize("preset", ["recipe", "chop-and-change"])
def test_a_threshold_keeps_the_links_that_are_shown_with_that_probability(cache, preset):
    settings = {"epochs": 1, "mention_epochs": 1, "hidden": 8} | (NARROW if preset == "recipe" else {})
    model = pipeline.train(recipes(8), cache=cache, preset=preset, settings=settings)

    def probabilities(threshold):
        [predicted] = model.predict(recipes(1, seed=1), cache=cache, gold_mentions=True, threshold=threshold)
        return [link.probability for link in predicted.links]

    every = probabilities(0.01)
    assert len(set(every)) >= 8
    for threshold in every:
        assert probabilities(threshold) == [probability for probability in every if probability >= threshold]


def test_a_few_recipes_are_enough_for_the_default_batch_size(cache):
    model = pipeline.train(recipes(16), cache=cache, settings={"ensemble": 1, "mention_ensemble": 1})
    test = recipes(10, seed=1)
    assert link_f1(test, model.predict(test, cache=cache)) > 0.9


@pytest.mark.pretrained
def test_the_bundled_model_bakes_the_dough_that_was_kneaded_however_long_before():
    documents = [
        build_recipe(f"far-{between}", ["knead the dough", *["wash a grape"] * between, "bake the dough"], [])
        for between in (10, 40, 300)
    ]
    for predicted in pipeline.load().predict(documents):
        assert antecedent_words(predicted, len(predicted.words) - 1) == [2]
