"""Recipes and dialogues go to brat and come back whole, also after a person has corrected them there."""

import re
from dataclasses import replace

import pytest

from pipeline import Document, Link, Mention, PipelineError, PipelineWarning, Sentence, Transfer, read, score, write
from tests.support.annotated import build_recipe, dialogues
from tests.support.corpora import read_quietly, save

pytestmark = pytest.mark.filterwarnings("error")

STEPS = ["peel [a pear]", "slice [it] thinly", "fry*", "serve with cream"]
PEAR = build_recipe("pear.en", STEPS, [(1, 0, "phrase", "coreference"), (2, 1, "step", "bridging")], video="v")
PEAR = replace(PEAR, links=[replace(link, subtype="X", probability=0.5) for link in PEAR.links])
TEXT = "[1] peel a pear ∅\n[2] slice it thinly ∅\n[3] fry ∅\n[4] serve with cream ∅\n"


def written(documents, folder):
    write(documents, folder, format="brat")
    return folder


def without_format(document):
    return replace(document, meta={key: value for key, value in document.meta.items() if key != "format"})


def entity(id, kind, quote, after=""):
    start = TEXT.index(quote, TEXT.index(after))
    return f"{id}\t{kind} {start} {start + len(quote)}\t{quote}\n"


def named_links(document):
    def name(index):
        mention = document.mentions[index]
        if mention.kind == "phrase":
            return " ".join(document.words[mention.start : mention.end])
        return f"{mention.kind} {document.sentence_index(mention.start) + 1}"

    return [(name(link.anaphor), name(link.antecedent), link.relation, link.subtype) for link in document.links]


def test_a_recipe_comes_back_whole(tmp_path):
    [toast] = read(save(tmp_path, "toast.en.vtt"))
    across_steps = replace(PEAR, id="wide", mentions=[*PEAR.mentions, Mention(2, 4)], flow=[Transfer(0, 1, 0.9)])
    documents = [PEAR, toast, across_steps]
    folder = written(documents, tmp_path / "out")
    assert (folder / "pear.en.txt").read_text("utf-8") == TEXT
    assert [without_format(document) for document in read(folder, strict=True)] == documents


def test_the_corrections_of_an_annotator_are_read(tmp_path):
    folder = written(replace(PEAR, flow=[Transfer(0, 1, 0.9)]), tmp_path)
    lines = [
        entity("T20", "Step", "[2]"),
        entity("T7", "Untyped", "it"),
        entity("T31", "Untyped", "pear"),  # It was "a pear".
        entity("T2", "Null", "∅", after="fry"),
        entity("T40", "Untyped", "∅", after="cream"),  # The marker decides, whatever type was chosen.
        entity("T41", "Step", "fry"),
        entity("T42", "Food", "cream ∅"),
        "R9\tcoreference Arg1:T7 Arg2:T31\t\n",
        "R3\tbridging Arg1:T2 Arg2:T20\t\n",
        "R10\tnear-identity Arg1:T40 Arg2:T41\t\n",
    ]
    (folder / "pear.en.ann").write_text("".join(lines), "utf-8")
    with pytest.warns(PipelineWarning, match="predicted transfers of the flow"):
        [recipe] = read(folder, strict=True)
    assert named_links(recipe) == [
        ("it", "pear", "coreference", None),
        ("null 3", "step 2", "bridging", "X"),
        ("null 4", "step 3", "near-identity", None),
    ]
    assert recipe.mentions[-1] == Mention(9, 10, meta={"type": "Food"})
    assert (recipe.words, recipe.sentences, recipe.video, recipe.flow) == (PEAR.words, PEAR.sentences, "v", ())


def test_without_its_words_file_a_recipe_keeps_its_words_steps_and_links(tmp_path):
    (written(PEAR, tmp_path) / "pear.en.words").unlink()
    assert score(PEAR, tmp_path, strict=True).scores.relations["overall"] == (2, 2, 2, 2)


def test_a_corrected_word_keeps_the_times(tmp_path):
    (written(PEAR, tmp_path) / "pear.en.txt").write_text(TEXT.replace("cream", "thick cream"), "utf-8")
    [recipe] = read_quietly(tmp_path)
    assert (recipe.words[-2:], len(recipe.links), recipe.video) == (("thick", "cream"), 2, "v")
    assert [step.time for step in recipe.sentences] == [step.time for step in PEAR.sentences]


def test_steps_keep_their_times_when_one_is_added_or_removed(tmp_path):
    times = [step.time for step in PEAR.sentences]
    text = written(PEAR, tmp_path) / "pear.en.txt"
    text.write_text(TEXT.replace("[4]", "[4] cool ∅\n[5]"), "utf-8")
    assert [step.time for step in read_quietly(tmp_path)[0].sentences] == [*times[:3], None, times[3]]
    text.write_text(TEXT.replace("[3] fry ∅\n", "") + "[5] eat ∅\n", "utf-8")
    assert [step.time for step in read_quietly(tmp_path)[0].sentences] == [*times[:2], times[3], None]


def test_an_added_line_without_markers_does_not_turn_the_others_into_words(tmp_path):
    (written(PEAR, tmp_path) / "pear.en.txt").write_text(TEXT + "eat\n", "utf-8")
    with pytest.raises(PipelineError, match=r"pear.en.txt:5: this step lacks a marker"):
        read(tmp_path)


def test_words_that_look_like_markers_stay_words(tmp_path):
    document = Document("a", ["[1]", "or", "∅"], [Sentence(0, 3)], [Mention(0, 1), Mention(2, 3)], [Link(1, 0, "is")])
    [again] = read(written(document, tmp_path), strict=True)
    assert (again.words, again.mentions, again.links) == (document.words, document.mentions, document.links)


def test_clusters_are_equivalences(tmp_path):
    [talk] = dialogues(1, turns=3)
    talk = replace(talk, clusters=[[0, 3], [1, 4], [6], [7]], split_antecedents=[(3, 1), (2, 0)])
    ann = written(talk, tmp_path) / f"{talk.id}.ann"
    assert replace(without_format(read(tmp_path, strict=True)[0]), text=None, offsets=()) == talk

    lines = ann.read_text("utf-8")
    assert "*\tSame-entity T1 T4\n" in lines
    ann.write_text(lines.replace("T1 T4\n", "T1 T4 T7\n").replace("A9\tNon-referring T9\n", ""), "utf-8")
    with pytest.warns(PipelineWarning, match="split antecedents"):
        [corrected] = read(tmp_path, strict=True)
    assert (corrected.clusters, corrected.split_antecedents) == (((0, 3, 6), (1, 4), (7,), (8,)), ((2, 1),))
    assert [index for index, mention in enumerate(corrected.mentions) if not mention.referring] == [2, 5]


def configured(folder):
    """The names in each section of brat's annotation.conf."""
    _, *parts = re.split(r"(?m)^\[(\w+)\]$", (folder / "annotation.conf").read_text("utf-8"))
    return {name: set(re.findall(r"(?m)^\S+", body)) for name, body in zip(parts[::2], parts[1::2], strict=True)}


def test_the_configuration_declares_all_that_is_written(tmp_path):
    assert configured(written(PEAR, tmp_path / "recipes")) == {
        "entities": {"Untyped", "Step", "Null"},
        "relations": {"coreference", "near-identity", "bridging", "<OVERLAP>"},
        "events": set(),
        "attributes": set(),
    }
    talks = configured(written(dialogues(1), tmp_path / "talks"))
    assert (talks["relations"], talks["attributes"]) == ({"Same-entity", "<OVERLAP>"}, {"Non-referring"})


def test_a_persons_configuration_stays_and_ours_does_not_hide_another_runs_documents(tmp_path):
    (written(PEAR, tmp_path) / "visual.conf").write_text("[labels]\n[drawing]\n")
    with pytest.warns(PipelineWarning, match="keeps your own visual.conf"):
        written(PEAR, tmp_path)
    assert (tmp_path / "visual.conf").read_text() == "[labels]\n[drawing]\n"
    with pytest.raises(PipelineError, match="another run"):
        written(replace(PEAR, id="plum"), tmp_path)


def test_all_of_chop_and_change_comes_back_even_after_brat_has_saved_it(data, tmp_path):
    corpus = read_quietly(data / "chop-and-change/test")
    folder = written(corpus.documents, tmp_path)
    assert [without_format(document) for document in read(folder, strict=True)] == list(corpus)

    for ann in folder.glob("*.ann"):  # Other ids, another order, and one more span, so that nothing is taken as it was.
        lines = re.sub(r"\b([TR])(\d+)\b", r"\g<1>9\2", ann.read_text("utf-8")).splitlines()
        text = ann.with_suffix(".txt").read_text("utf-8").rstrip()
        ann.write_text("\n".join([*reversed(lines), f"T1\tFood 4 {len(text.splitlines()[0]) - 2}"]), "utf-8")
    corrected = read_quietly(folder)
    assert score(corpus.documents, corrected.documents).scores.relations["overall"] == (987, 987, 987, 987)
    for before, after in zip(corpus, corrected, strict=True):
        assert (after.sentences, after.video) == (before.sentences, before.video)
        assert set(named_links(after)) == set(named_links(before))
