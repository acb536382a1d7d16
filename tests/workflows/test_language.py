import json
import warnings
from dataclasses import replace

import pytest

import pipeline
from features.checkpoints import Checkpoint
from features.language.identification import unless_english
from features.text.vocabulary import is_english_only
from storage.cache.identity import EncoderIdentity
from storage.formats.tokenizer import split_words
from workflows.language import warn_of_other_languages

ENGLISH = ["the", "and", "with", "this", "that", "they", "then", *(f"word{number}" for number in range(20))]


def other_language(document):
    return unless_english(document.language, document.words)


def document(text, language=None):
    words = split_words(text)
    return pipeline.Document("text", words, [pipeline.Sentence(0, len(words))], language=language)


@pytest.mark.parametrize(
    "text",
    [
        "Die Zwiebeln schneiden und in der Pfanne anbraten.",
        "Soğanları doğrayın ve bir tavada kızartın.",
        "Coupez les oignons et faites-les revenir dans une poêle.",
        "Corta las cebollas y fríelas en una sartén.",
        "Нарежьте лук и обжарьте его.",
        "把洋葱切碎，然后放进锅里炒。",
    ],
)
def test_another_language_is_guessed(text):
    assert other_language(document(text))


@pytest.mark.parametrize(
    "text",
    [
        "Dice. Sear. Plate.",
        "Sauté jalapeños. Purée. Fold crème fraîche.",
        "Cook penne al dente. Add chili con carne, pico de gallo, dulce de leche a la mode.",
        "Boil spätzle, rösti, knödel in salt water",
        "Add 豆腐 and 味噌",
        "1 2 3 !",
    ],
)
def test_terse_or_borrowing_english_is_not(text):
    assert other_language(document(text)) is None


@pytest.mark.parametrize(
    ("tag", "found"),
    [("en-GB", None), ("EN_us", None), ("eng", None), ("English", None), ("und", None), ("deu", "de"), ("de-AT", "de")],
)
def test_a_stated_language_decides(tag, found):
    assert other_language(document("chop the onion", tag)) == found


@pytest.mark.filterwarnings("ignore::storage.errors.PipelineWarning")
@pytest.mark.parametrize(
    ("corpus", "guessed"), [("chop-and-change", 0), ("gum/dev", 0), ("mmar/de_train", 400), ("mmar/tr_train", 400)]
)
def test_the_guess_on_public_corpora(data, corpus, guessed):
    assert sum(bool(other_language(replace(each, language=None))) for each in pipeline.read(data / corpus)) == guessed


@pytest.mark.parametrize("form", ["vocab.txt", "vocab.json", "word pieces", "unigrams"])
@pytest.mark.parametrize(
    ("entries", "verdict"),
    [
        (ENGLISH, True),
        ([*ENGLISH, "nicht", "werden"], False),
        ([*ENGLISH, *"把洋葱切碎"], False),
        (ENGLISH[3:], False),
    ],
)
def test_the_vocabulary_tells_an_english_encoder(tmp_path, form, entries, verdict):
    name, content = {
        "vocab.txt": (form, "\n".join(entries)),
        "vocab.json": (form, json.dumps({f"Ġ{entry}": 0 for entry in entries})),
        "word pieces": ("tokenizer.json", json.dumps({"model": {"vocab": dict.fromkeys(entries, 0)}})),
        "unigrams": ("tokenizer.json", json.dumps({"model": {"vocab": [[f"▁{entry}", 0] for entry in entries]}})),
    }[form]
    (tmp_path / name).write_text(content, "utf-8")
    (tmp_path / "config.json").write_text(json.dumps({"vocab_size": len(entries)}))
    assert is_english_only(Checkpoint(name="model", revision=None, folder=tmp_path, digests={name: ""})) == verdict


@pytest.mark.parametrize(
    ("model", "english_only", "warned"),
    [
        ("/my/encoder", True, 1),
        ("/my/encoder", False, 0),
    ],
)
def test_one_counted_warning_for_english_encoders_alone(model, english_only, warned):
    encoder = EncoderIdentity(modality="text", width=1, depth=1, settings={}, model=model, english_only=english_only)
    documents = [document("a", "de"), document("b", "de"), document("c", "tr"), document("d", "en")]
    with warnings.catch_warnings(record=True, action="always") as caught:
        warn_of_other_languages(documents, encoder)
    assert len(caught) == warned
    assert all("3 of 4 documents are in another language (de: 2, tr: 1;" in str(each.message) for each in caught)
