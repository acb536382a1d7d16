"""Documents with the same video or the same words stay on one side of every split."""

from dataclasses import replace

import pytest

import pipeline
from features.finetuning.settings import Settings
from pipeline import Document, PipelineError, PipelineWarning, Sentence
from storage.cache.sets import create_set
from storage.digests import digest_json
from storage.sameness import Seen, families, keys_of, record_of
from tests.support.annotated import dialogues, recipes
from tests.support.caches import fill_cache
from workflows.finetune.split import split_corpus
from workflows.splits import hold_out
from workflows.train.plan import plan_training


def text(name, words, video=None):
    return Document(name, words.split(), [Sentence(0, len(words.split()))], video=video)


def copies(documents):
    """Under other ids and videos, and in capitals."""
    return [
        replace(one, id=f"copy-{one.id}", video=f"copy-{one.id}", words=[word.upper() for word in one.words])
        for one in documents
    ]


def texts(documents):
    return {" ".join(document.words).lower() for document in documents}


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return fill_cache(tmp_path_factory.mktemp("splits") / "cache", [*recipes(16), *copies(recipes(16))])


LONG = "peel the onions and cut them into thin rings before you heat the"


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        (text("a", "Don't sauté it ."), text("b", "do n't saute it"), True),
        (text("a", "chop it", video="v"), text("b", "hack es", video="v"), True),
        (text("a", "chop it", video="v"), text("v", "hack es"), True),
        (text("a", f"{LONG} oli"), text("a", f"{LONG} oil"), True),
        (text("a", f"{LONG} butter"), text("b", f"{LONG} oil"), False),
        (text("1", "chop it"), text("1", "boil it"), False),
        (text("1", "chop it", video="2"), text("2", "boil it", video="3"), False),
        (text("a", "?"), text("b", "!"), False),
    ],
)
def test_what_counts_as_the_same(first, second, same):
    assert (len(set(families([first, second]))) == 1) == same
    assert (second in Seen(record_of([first]))) == same


def test_the_keys_that_saved_models_hold_do_not_change():
    assert keys_of(text("a", "Chop it")) == ["a#db9a95de", "words:db9a95deaf73c218"]
    assert text("a", "any words") in Seen(["a"])


def test_sameness_is_transitive(cache):
    first, second, *others = recipes(16)
    [copy] = copies([first])
    translation = replace(second, video=copy.video)
    plan = plan_training([copy, translation, *others], cache=cache, exclude=[first])
    assert plan.origin.seen == record_of(others)


def test_a_corpus_without_copies_is_split_by_the_digests_of_its_names():
    for documents in (recipes(20), dialogues(20)):
        _, dev = hold_out(documents, fraction=0.125, fold=0)
        assert {one.id for one in dev} == set(sorted((one.id for one in documents), key=digest_json)[:2])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("count", "fraction", "folds"), [(16, 0.25, 4), (10, 0.3, 3), (11, 0.2, 5), (3, 0.125, 3)])
def test_the_folds_partition_and_keep_translations_and_copies_together(count, fraction, folds):
    originals = recipes(count)
    translations = [replace(one, id=f"{one.id}.de", words=one.words[::-1]) for one in originals]
    documents, held = [*originals, *translations, *copies(originals)], []
    for fold in range(folds):
        train, dev = hold_out(documents, fraction=fraction, fold=fold)
        assert dev and texts(train).isdisjoint(texts(dev))
        assert {one.video for one in train}.isdisjoint(one.video for one in dev)
        held += [one.id for one in dev]
    assert sorted(held) == sorted(one.id for one in documents)
    with pytest.raises(PipelineError, match=f"no dev_fold {folds}: .* the folds 0 to {folds - 1}"):
        hold_out(documents, fraction=fraction, fold=folds)


@pytest.mark.parametrize(("fraction", "sizes"), [(0.4, [8, 6, 6]), (0.5, [10, 10]), (0.3, [6, 7, 7])])
def test_the_later_folds_are_as_near_to_the_first_in_size_as_they_can_be(fraction, sizes):
    documents = recipes(20)
    assert [len(hold_out(documents, fraction=fraction, fold=fold)[1]) for fold in range(len(sizes))] == sizes


def test_dev_data_is_left_out_of_training_and_pretraining(cache):
    documents = recipes(16)
    with pytest.warns(PipelineWarning, match="3 documents .* are left out of training"):
        plan = plan_training(documents[:8], dev=copies(documents[6:9]), pretrain=documents[8:], cache=cache)
    assert texts([*plan.train, *plan.pretrain]) == texts(documents) - texts(documents[6:9])
    with pytest.raises(PipelineError, match="none is left to learn from"):
        pipeline.train(documents, dev=documents, cache=cache)


def test_dev_data_whose_words_the_encoder_was_tuned_on_is_marked(tmp_path):
    documents = recipes(8)
    cache = fill_cache(tmp_path, documents)
    [text_set] = cache.sets()
    create_set(cache.path, replace(text_set, encoder=replace(text_set.encoder, seen=record_of(documents[:2]))))
    assert plan_training(documents[3:], dev=documents[:3], cache=pipeline.Cache(tmp_path)).leaked_dev == 2


@pytest.mark.parametrize("labelled", [False, True])
def test_fine_tuning_holds_out_and_excludes_copies_too(labelled):
    settings = Settings(epochs=1, batch_size=1, learning_rate=1, top_layers=None, held_out=0.25, seed=0)
    documents = recipes(16)
    corpus = [*documents, *copies(documents)]
    split = split_corpus(corpus, dev=(), exclude=documents[:4], settings=settings, labelled=labelled)
    assert (len(split.train), len(split.held_out), split.excluded) == (18, 6, 8)
    assert texts(split.train).isdisjoint(texts(split.held_out))
