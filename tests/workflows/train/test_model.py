import json
import shutil
from dataclasses import replace

import pytest
import torch

import pipeline
from heads.batches import Vectors, whole
from pipeline import Cache, Document, Mention, PipelineError, Sentence
from storage.unlabelled import without_labels
from tests.support.annotated import dialogues, recipes
from tests.support.caches import file_states, fill_cache


@pytest.fixture(params=["recipes", "dialogues"])
def case(request):
    if request.param == "recipes":
        return request.getfixturevalue("recipe_model"), recipes(10, seed=1)
    return request.getfixturevalue("dialogue_model"), dialogues(5, seed=1)


def test_a_loaded_model_predicts_the_same_and_leaves_the_cache_alone(case, cache, tmp_path):
    model, documents = case
    before = file_states(cache)
    model.save(tmp_path / "model")
    loaded = pipeline.load(tmp_path / "model")
    assert loaded.record.origin == model.record.origin
    assert loaded.predict(documents, cache=cache) == model.predict(documents, cache=cache)
    assert file_states(cache) == before


def test_prediction_reads_no_gold_labels(case, cache):
    model, documents = case
    assert model.predict(documents, cache=cache) == model.predict(map(without_labels, documents), cache=cache)

    def ranges_and_kinds(document):
        kept = [Mention(m.start, m.end, m.kind) for m in reversed(document.mentions) if m.kind != "step"]
        return replace(without_labels(document), mentions=kept)

    full = model.predict(documents, cache=cache, gold_mentions=True)
    assert full == model.predict(map(ranges_and_kinds, documents), cache=cache, gold_mentions=True)
    assert all(document.links or document.clusters for document in full)


def test_documents_of_one_word_or_none_resolve(case, tmp_path):
    documents = [Document("empty", [], []), Document("one", ["out"], [Sentence(0, 1)])]
    predicted = case[0].predict(documents, cache=fill_cache(tmp_path, documents[1:]))
    assert [(document.words, document.links) for document in predicted] == [((), ()), (("out",), ())]


def test_leaving_out_unlikely_spans_equals_scoring_every_pair_in_any_blocks(recipe_model, cache, monkeypatch):
    resolver = recipe_model._heads.resolver
    document = recipes(1, seed=1)[0]
    lengths = whole(document).lengths
    features = resolver.standardised(lambda _: Vectors(torch.from_numpy(Cache(cache).words(document)), lengths))

    def links(spans_at_least):
        (graph,) = resolver.graphs([document], features, None, at_least=spans_at_least)
        [(pairs, probabilities)] = resolver.likely_links([document], [graph], features, at_least=0.05)
        keys = graph.spans.as_keys()
        return len(keys), [(keys[i], keys[j]) for i, j in pairs.T.tolist()], probabilities

    with torch.no_grad():
        fewer, quick, quick_probabilities = links(0.05)
        monkeypatch.setattr("heads.chop_and_change.graph.BLOCK_PAIRS", 40)
        every, unpruned, probabilities = links(0)
    assert fewer < every
    assert quick == unpruned != []
    torch.testing.assert_close(quick_probabilities, probabilities)


def test_blocks_of_words_and_spans_change_no_prediction(case, cache, monkeypatch):
    model, documents = case
    at_once = model.predict(documents, cache=cache)
    monkeypatch.setattr("heads.mentions.head._BLOCK_WORDS", 9)
    monkeypatch.setattr("heads.mentions.head._BLOCK_SPANS", 7)
    monkeypatch.setattr("heads.dialogue.network._BLOCK_WORDS", 9)
    monkeypatch.setattr("heads.dialogue.network.BLOCK_PAIRS", 5)
    in_blocks = model.predict(documents, cache=cache)
    for one, other in zip(at_once, in_blocks, strict=True):
        assert [(m.start, m.end, m.kind) for m in one.mentions] == [(m.start, m.end, m.kind) for m in other.mentions]
        assert [link.antecedent for link in one.links] == [link.antecedent for link in other.links]
        assert one.clusters == other.clusters


def test_a_text_only_model_says_that_it_ignores_videos(recipe_model, cache, tmp_path):
    with pytest.warns(pipeline.PipelineWarning, match="trained on text alone"):
        recipe_model.predict(recipes(1), cache=cache, videos=tmp_path)


def test_features_of_another_encoder_are_refused(recipe_model, tmp_path):
    fill_cache(tmp_path, recipes(2), name="other", seed=7)
    with pytest.raises(PipelineError, match="another encoder"):
        recipe_model.predict(recipes(2), cache=tmp_path, text_features="other")


def test_gold_mentions_need_mentions(recipe_model, cache):
    with pytest.raises(PipelineError, match="no mentions for --gold-mentions"):
        recipe_model.predict(map(without_labels, recipes(2)), cache=cache, gold_mentions=True)


def test_a_model_is_never_saved_over_other_files(recipe_model, tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(PipelineError, match="something other than a model"):
        recipe_model.save(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def edit_record(change):
    def damage(folder):
        record = json.loads((folder / "model.json").read_text())
        change(record)
        (folder / "model.json").write_text(json.dumps(record))

    return damage


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (edit_record(lambda record: record.update(format_version=6)), "model format 6.*Upgrade"),
        (edit_record(lambda record: record["origin"].pop("text")), "model.json is damaged"),
        (edit_record(lambda record: record["origin"]["settings"].update(hidden=5)), "settings do not fit the weights"),
        (lambda folder: (folder / "model.json").write_text("{"), "model.json is damaged"),
        (lambda folder: (folder / "model.json").unlink(), "is not a model"),
        (shutil.rmtree, "model does not exist"),
        (lambda folder: (folder / "weights.safetensors").write_bytes(b"cut"), "weights.safetensors is damaged"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(recipe_model, tmp_path, damage, message):
    recipe_model.save(tmp_path / "model")
    damage(tmp_path / "model")
    with pytest.raises(PipelineError, match=message):
        pipeline.load(tmp_path / "model")


def test_scoring_a_model_of_the_other_task_is_refused(dialogue_model, cache):
    with pytest.raises(PipelineError, match="have clusters, but the gold ones links"):
        pipeline.score(
            recipes(10, seed=1), dialogue_model.predict(recipes(10, seed=1), cache=cache, gold_mentions=True)
        )
