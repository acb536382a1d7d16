import pytest

from pipeline import PipelineError, PipelineWarning, read
from storage.formats.tokenizer import split_words
from tests.support.corpora import RECIPE, phrases, read_quietly, save


def recipe(folder, *steps, time="0:00:01 --> 0:00:02"):
    """Steps of (text, id, arguments). The arguments of step n, counted from 1, are on line 6n - 1."""
    cues = [f"{time}\nANNOT: {t}\nSTEP_ID: {id}\nPRED: {t.split()[0]}\n[OBJECTS]: {a}\n" for t, id, a in steps]
    corpus = read_quietly(save(folder, "dish.de.vtt", "\n".join(cues)))
    return corpus[0], corpus.faults


def links(document):
    return [
        (document.mentions[link.anaphor].start, document.mentions[link.antecedent].start, link.subtype)
        for link in document.links
    ]


def test_a_recipe_has_steps_phrases_nulls_and_links(tmp_path):
    (document,) = read(save(tmp_path, "toast.en.vtt"), strict=True)
    assert (document.id, document.video, document.language) == ("toast.en", "toast", "en")
    assert document.words[:8] == ("slice", "the", "jalapeños", ",", "then", "the", "brioche", "grill")
    assert [sentence.time for sentence in document.sentences] == [(5, 12), (13.5, 62), (63, 70)]
    assert [(m.start, m.end, m.kind) for m in document.mentions] == [
        *[(0, 7, "step"), (1, 3, "phrase"), (5, 7, "phrase")],
        *[(7, 8, "step"), (7, 8, "null")],
        *[(8, 14, "step"), (9, 11, "phrase"), (12, 14, "phrase")],
    ]
    assert [(link.anaphor, link.antecedent, link.relation) for link in document.links] == [
        (4, 1, "near-identity"),
        (4, 2, "near-identity"),
        (6, 3, "bridging"),
    ]


@pytest.mark.parametrize(
    "changes",
    [
        {"ANNOT": "annot", "STEP_ID": "ACTID", "[DOBJ]": "[DOBJ, food]", "[POBJ, on]": "[PP, location, on]"},
        {"WEBVTT\nKind: captions\nLanguage: en": "", "[DOBJ]": "[OBJECTS]", "\n[POBJ, on]:": ","},
    ],
)
def test_the_dialects_agree(tmp_path, changes):
    text = RECIPE
    for old, new in changes.items():
        text = text.replace(old, new)
    (ours,), (other,) = read(save(tmp_path, "toast.en.vtt")), read(save(tmp_path, "b.en.vtt", text), strict=True)
    assert (other.sentences, other.links, phrases(other)) == (ours.sentences, ours.links, phrases(ours))


@pytest.mark.parametrize(
    ("text", "arguments", "starts"),
    [
        ("mix olive oil and oil", "oil (E1), olive oil (E2)", [4, 1]),
        ("put rice on rice", "rice (E1), rice (E2)", [1, 3]),
        ("salt the soup with salt", "salt (E1)", [4]),
        ("add water , stock and water", "stock (E1), water (E2)", [3, 5]),
        ("add boiled oil", "oil (E1)", [2]),
        ("Ispanağı doğra", "ıspanağı (E1)", [0]),
        ("add figs (ripe)", "figs (ripe) (E1)", [1]),
    ],
)
def test_mentions_are_placed_in_order_and_outside_one_another(tmp_path, text, arguments, starts):
    document, _ = recipe(tmp_path, (text, 0, arguments))
    assert [mention.start for mention in document.mentions[1:]] == starts


def test_a_repeated_id_means_its_latest_earlier_use(tmp_path):
    document, faults = recipe(
        tmp_path,
        ("boil eggs", 0, "eggs (E1)"),
        ("peel them", 0, "them (E1||E1,S0||ID1)"),
        ("chop them", 1, "them (E2||E1,S0||QNI)"),
    )
    assert links(document) == [(3, 1, "ID1"), (3, 0, "ID1"), (5, 3, "QNI"), (5, 2, "QNI")]
    assert [fault.line for fault in faults] == [9, 11]


@pytest.mark.parametrize(
    ("arguments", "cause", "kept", "unresolved"),
    [
        ("them (E2||E1,E9||ID1)", "E9 is not defined earlier", 1, 1),
        ("them (E2||E1,0||ID1)", "0 is not defined earlier", 1, 1),
        ("those (E2||E1||ID1)", "not in the step's text", 0, 1),
        ("(E2||E1||ID1)", "the label (E2) has no text or NULL before it", 0, 1),
        ("them (E2||E1||XX)", "'XX' is not IDn", 0, 1),
        ("them (E2||E2||ID1)", "E2 is not defined earlier", 0, 1),
        ("them (E2||E1||ID1", "the label", 1, 0),
        ("them (E2|||E1||ID1)", "the label", 1, 0),
        ("them (E2||E1||NI, die)", "the label", 1, 0),
        ("them", "has no id", 0, 0),
        ("them (E2), halves (E3||E2||BR1)", "in the same step", 1, 0),
        ("NULL (E2||E1||NI), NULL (E3||E1||NI)", "two nulls", 1, 0),
    ],
)
def test_a_fault_is_reported_and_the_rest_is_kept(tmp_path, arguments, cause, kept, unresolved):
    document, (fault,) = recipe(tmp_path, ("boil eggs", 0, "eggs (E1)"), ("cut them in halves", 1, arguments))
    assert (fault.file, fault.line) == (str(tmp_path / "dish.de.vtt"), 11)
    assert cause in fault.message
    assert (len(document.links), document.meta.get("unresolved_links", 0)) == (kept, unresolved)


def test_a_link_to_an_unplaced_mention_is_counted_and_not_moved_to_an_older_one(tmp_path):
    steps = ("boil eggs", 0, "eggs (E1)"), ("add salt", 1, "pepper (E1)"), ("stir it", 2, "it (E2||E1||ID1)")
    document, _ = recipe(tmp_path, *steps)
    assert (document.links, document.meta) == ((), {"unresolved_links": 1})


@pytest.mark.parametrize(
    ("time", "seconds", "faults"),
    [
        ("01:02.5 --> 1:00:00,25", (62.5, 3600.25), 0),
        ("0:00:01 --> 0:00:09*", (1, 9), 1),
        ("0:00:01 --> 00:00:09 .000", (1, 9), 1),
        ("0:00:09 --> 0:00:01", (9, 1), 1),
        ("0:00:09 --> 0:00:09", (9, 9), 1),
        ("0:00:01 --> 0:00:435", None, 1),
        (" --> ", None, 1),
    ],
)
def test_times_are_read_but_never_guessed(tmp_path, time, seconds, faults):
    document, found = recipe(tmp_path, ("boil eggs", 0, "eggs (E1)"), time=time)
    assert (document.sentences[0].time, len(found)) == (seconds, faults)


def test_faults_give_one_warning_or_a_strict_error(tmp_path):
    path = save(tmp_path, "toast.en.vtt", RECIPE.replace("E1,E2", "E8,E9"))
    with pytest.warns(PipelineWarning, match="2 annotation faults") as caught:
        corpus = read(path)
        assert read(corpus) is corpus
        assert read([*corpus]) == corpus
    assert len(caught) == 1
    with pytest.raises(PipelineError, match=r"toast\.en\.vtt:15: the antecedent E8"):
        read(path, strict=True)


def test_punctuation_is_split_from_words_but_not_within_them():
    text = "Stir-fry 1/2 cup (2.5 oz), it's done...\0 मिलाएँ!"
    assert "|".join(split_words(text)) == "Stir-fry|1/2|cup|(|2.5|oz|)|,|it's|done|...|मिलाएँ|!"
