import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer
from transformers.models.bert.modeling_bert import BertLayer

import pipeline
from features.catalogue import EncoderPool, find_encoder
from features.checkpoints import find_checkpoint
from features.text.encoder import DEFAULT_TEXT_MODEL
from features.text.tokens import cut_windows
from storage.cache.file_digests import FileDigests
from storage.cache.identity import FeatureSet
from storage.errors import PipelineError
from tests.support.encoders import WORDS, cosines, load_encoder, needs_gpu, on_every_call, tiny_text_model

RECIPE = ["Peel", "the", "potatoes", ",", "don't", "boil", "them", "sauté", "1/2", "onion", "."]


def words(count, seed=0):
    return random.Random(seed).choices([*WORDS, "whisk", "colander"], k=count)


def live(folder, documents, layers):
    """The library's own fp32 pass over each document, a document at a time."""
    tokenizer = AutoTokenizer.from_pretrained(folder, add_prefix_space=True)
    model = AutoModel.from_pretrained(folder, dtype=torch.float32)
    for document in documents:
        inputs = tokenizer(document, is_split_into_words=True, return_tensors="pt")
        with torch.no_grad():
            states = model(inputs["input_ids"], output_hidden_states=True).hidden_states
        firsts = [inputs.word_ids().index(word) for word in range(len(document))]
        yield torch.stack([states[layer][0, firsts] for layer in layers], dim=1).numpy()


@pytest.fixture(scope="module")
def encoder(tiny):
    return load_encoder(tiny("bert"), layers=(2, 4))


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert", "albert", "electra", "xlm-roberta", "modernbert"])
@pytest.mark.parametrize("layers", [(1, 3, 4), (2,)])
def test_vectors_equal_a_live_pass(tiny, family, layers):
    documents = [words(3), RECIPE, words(7), ["salt"]]
    vectors = load_encoder(tiny(family), layers=layers).encode(documents)
    for ours, theirs in zip(vectors, live(tiny(family), documents, layers), strict=True):
        assert ours.dtype == np.float32
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.pretrained
def test_the_default_model_equals_a_live_pass():
    checkpoint, documents = find_checkpoint(DEFAULT_TEXT_MODEL), [RECIPE, words(40), words(5)]
    vectors = load_encoder(DEFAULT_TEXT_MODEL, layers=(7, 10, 12)).encode(documents)
    for ours, theirs in zip(vectors, live(checkpoint.folder, documents, (7, 10, 12)), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_longformer_pads_its_inner_layers_and_shifts_no_word(tmp_path):
    folder = tiny_text_model(tmp_path, family="longformer", positions=64, attention_window=16)
    documents = [words(3), RECIPE, words(7)]
    vectors = load_encoder(folder, layers=(2, 4)).encode(documents)
    for ours, theirs in zip(vectors, live(folder, documents, (2, 4)), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_sparse_bigbird_is_refused_by_name(tmp_path):
    with pytest.raises(PipelineError, match="BigBird"):
        load_encoder(tiny_text_model(tmp_path, family="big_bird", depth=1), layers=(1,))


def test_a_bare_vocabulary_keeps_its_case_but_not_for_a_set_of_the_first_release(tmp_path):
    folder = tiny_text_model(tmp_path, depth=1)
    for file in folder.glob("tokenizer*"):
        file.unlink()
    (folder / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nbill\nBill\n")
    now = find_encoder("text", folder, FileDigests(None)).identity
    released = replace(now, settings={key: value for key, value in now.settings.items() if key != "do_lower_case"})
    for encoder, is_same in ((now, False), (released, True)):
        features = FeatureSet(encoder=encoder, precision="fp32", layers=(1,))
        loaded = EncoderPool().load(features, None, "cpu", None)
        assert np.allclose(*loaded.encode([["Bill"], ["bill"]]), atol=1e-5) == is_same


def test_a_sentencepiece_model_alone_is_a_tokenizer(tmp_path):
    import sentencepiece

    folder = tiny_text_model(tmp_path, family="xlm-roberta", depth=1)
    for file in folder.glob("tokenizer*"):
        file.unlink()
    prefix = folder / "sentencepiece.bpe"
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(WORDS), model_prefix=prefix, vocab_size=40, hard_vocab_limit=False, minloglevel=2
    )
    salt, onion = load_encoder(folder, layers=(1,)).encode([["salt"], ["onion"]])
    assert not np.allclose(salt, onion, atol=1e-3)


def test_roberta_sees_the_ids_of_running_text(tiny):
    folder, document = tiny("roberta"), ["cut", "the", "onion"]
    ids = AutoTokenizer.from_pretrained(folder)(" cut the onion", return_tensors="pt")["input_ids"]
    with torch.no_grad():
        expected = AutoModel.from_pretrained(folder)(ids).last_hidden_state[0, [1, 4, 7]]
    [vectors] = load_encoder(folder, layers=(4,)).encode([document])
    np.testing.assert_allclose(vectors[:, 0], expected, atol=1e-4)


@pytest.mark.parametrize("invisible", ["\u200b", "\u00ad", "", " "])
def test_a_word_without_tokens_shifts_no_other_word(tiny, encoder, invisible):
    [vectors] = encoder.encode([["cut", invisible, "the", "onion"]])
    [expected] = live(tiny("bert"), [["cut", "[UNK]", "the", "onion"]], (2, 4))
    np.testing.assert_allclose(vectors, expected, atol=1e-4)


def test_odd_words_stay_words(encoder):
    spelt, split, broken = encoder.encode([["[SEP]"], ["[", "sep", "]"], ["a\ud800"]])
    np.testing.assert_allclose(spelt[0], split[0], atol=1e-5)
    assert broken.shape == (1, 2, 32)


def test_empty_input(encoder):
    assert encoder.encode([]) == []
    assert encoder.encode([[]])[0].shape == (0, 2, 32)


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_each_word_of_a_long_document_equals_a_live_pass_over_its_window(tiny, family):
    document = words(1200)
    tokenizer = AutoTokenizer.from_pretrained(tiny(family), add_prefix_space=True)
    windows = cut_windows([len(tokenizer.tokenize(word)) for word in document], 62)
    passes = live(tiny(family), [document[inside.start : inside.stop] for inside, _ in windows], (4,))
    expected = [
        states[word - inside.start] for (inside, kept), states in zip(windows, passes, strict=True) for word in kept
    ]
    [vectors] = load_encoder(tiny(family), layers=(4,)).encode([document])
    np.testing.assert_allclose(vectors, expected, atol=1e-4)


def test_a_word_longer_than_a_window_is_cut_short(tiny, encoder):
    [vectors] = encoder.encode([["cut", "-" * 500, "salt"]])
    expected = np.concatenate(list(live(tiny("bert"), [["cut"], ["-" * 62], ["salt"]], (2, 4))))
    np.testing.assert_allclose(vectors, expected, atol=1e-4)


def test_a_very_long_document_goes_through_in_bounded_batches(tiny):
    encoder, tokens = load_encoder(tiny("bert"), layers=(1,)), []
    with on_every_call(BertLayer, lambda states: tokens.append(states.shape[:-1].numel())):
        [vectors] = encoder.encode([["salt", "pan"] * 30_000])
    assert vectors.shape == (60_000, 1, 32)
    assert max(tokens) <= 2048
    assert 60_000 < sum(tokens) < 60_000 * 1.4


def test_nothing_is_computed_for_padding(encoder):
    tokens = []
    with on_every_call(BertLayer, lambda states: tokens.append(states.shape[:-1].numel())):
        encoder.encode([["salt"] * 40, ["salt"]])
    assert tokens == [42 + 3] * 4


def test_no_layer_above_the_highest_wanted_is_computed(tiny):
    encoder, calls = load_encoder(tiny("bert"), layers=(1, 2)), []
    with on_every_call(BertLayer, calls.append):
        encoder.encode([RECIPE])
    assert len(calls) == 2


@pytest.mark.parametrize("layers", [(), (0,), (2, 5)])
def test_layers_that_the_model_lacks_are_refused(tiny, layers, tmp_path):
    corpus = [pipeline.Document("recipe", RECIPE, [pipeline.Sentence(0, len(RECIPE))])]
    with pytest.raises(PipelineError, match="has layers 1 to 4"):
        pipeline.extract(corpus, cache=tmp_path, text_model=tiny("bert"), layers=layers)


def test_threads_share_an_encoder(encoder):
    documents = [words(20 + seed, seed) for seed in range(16)]
    with ThreadPoolExecutor(4) as pool:
        shared = list(pool.map(lambda document: encoder.encode([document])[0], documents))
    for ours, alone in zip(shared, encoder.encode(documents), strict=True):
        np.testing.assert_allclose(ours, alone, atol=1e-4)


def test_the_batch_is_halved_when_memory_runs_out(tiny, encoder):
    documents, sizes = [["salt", word] for word in WORDS[:8]], []

    def room_for_two(states):
        sizes.append(states.shape[:-1].numel() // 4)
        if sizes[-1] > 2:
            raise torch.OutOfMemoryError

    cramped = load_encoder(tiny("bert"), layers=(2, 4))
    with on_every_call(BertLayer, room_for_two):
        vectors = cramped.encode(documents)
    assert sizes[:3] == [8, 4, 2]
    np.testing.assert_allclose(vectors, encoder.encode(documents), atol=1e-4)


def test_a_model_saved_in_bf16_still_computes_in_fp32(tiny, tmp_path):
    AutoModel.from_pretrained(tiny("bert"), dtype=torch.bfloat16).save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(tiny("bert")).save_pretrained(tmp_path)
    [vectors] = load_encoder(tmp_path, layers=(4,)).encode([RECIPE])
    np.testing.assert_allclose(vectors, next(live(tmp_path, [RECIPE], (4,))), atol=1e-4)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu())])
def test_bf16_is_close_to_fp32_but_not_the_same(tiny, encoder, device):
    [rough] = load_encoder(tiny("bert"), layers=(2, 4), precision="bf16", device=device).encode([RECIPE])
    [exact] = encoder.encode([RECIPE])
    assert rough.dtype == np.float32
    assert cosines(rough, exact).min() > 0.995
    assert np.abs(rough - exact).max() > 1e-4


@needs_gpu()
def test_a_gpu_gives_the_cpu_s_vectors(tiny, encoder):
    [vectors] = load_encoder(tiny("bert"), layers=(2, 4), device="cuda").encode([words(300)])
    np.testing.assert_allclose(vectors, encoder.encode([words(300)])[0], atol=1e-4)
