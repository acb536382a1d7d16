"""Resolved text, the table of links, histories and drawings."""

import csv
import io
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import pytest

import pipeline
from pipeline import Document, Link, Mention, Sentence
from tests.support.annotated import dialogues


def written(documents, path, **options):
    pipeline.write(documents, path, **options)
    return path.read_text("utf-8-sig")


def test_references_are_spelled_out(recipe):
    assert pipeline.resolved_text(recipe).splitlines()[3:] == [
        "4. Fry them [the leeks] for 5 to 10 minutes.",
        "5. Add salt and the spices.",
        "6. Pour the batter [from the flour, the eggs] over the leeks.",
        "7. Bake [the batter, the leeks] in the oven.",
    ]


def test_a_cluster_is_spelled_out_and_has_no_graph(tmp_path):
    words, mentions = ["Ada", "left", "she", "lost", "her", "key"], [Mention(0, 1), Mention(2, 3), Mention(4, 5)]
    talk = Document("a", words, [Sentence(0, 2), Sentence(2, 6, speaker="Bo")], mentions, clusters=[[0, 1, 2]])
    assert written(talk, tmp_path / "a.txt") == "a\n1. Ada left\n2. Bo: she [Ada] lost her [Ada] key\n"
    assert written(talk, tmp_path / "a.csv").splitlines()[2] == '"a",2,"her","coreference",2,"she","Ada","",""'
    with pytest.raises(pipeline.PipelineError, match="has clusters"):
        pipeline.write(dialogues(1), tmp_path / "a.svg")


def test_the_table_and_the_text_list_the_members_of_a_plural(tmp_path):
    words, mentions = ["Ada", "said", "she", "met", "Bo", "they", "left"], [Mention(at, at + 1) for at in (0, 2, 4, 5)]
    parts = {"clusters": [[0, 1], [2], [3]], "split_antecedents": [(2, 0), (2, 1)]}
    talk = Document("a", words, [Sentence(0, 5), Sentence(5, 7)], mentions, **parts)
    assert written(talk, tmp_path / "a.csv").splitlines()[2:] == [
        '"a",2,"they","split antecedent",1,"she","Ada","",""',
        '"a",2,"they","split antecedent",1,"Bo","Bo","",""',
    ]
    assert pipeline.resolved_text(talk).splitlines() == ["1. Ada said she [Ada] met Bo", "2. they [Ada, Bo] left"]


def test_an_ingredient_has_the_steps_that_handle_it(recipe, tmp_path):
    leeks, _, _, eggs, _, salt = (
        [(x.step + 1, x.called) for x in each.history] for each in pipeline.flow_graph(recipe).ingredients
    )
    assert leeks == [(2, "the leeks"), (4, None), (6, "the leeks"), (7, None)]
    assert eggs == [(3, "the eggs"), (6, "the batter"), (7, None)]
    assert salt == [(5, "salt"), (6, None), (7, None)]
    text = written(recipe, tmp_path / "a.txt", format="history")
    assert "6. Pour the batter over the leeks  (as the batter)\n" in text
    assert "a bay leaf  (found in no step)\n" in text


def test_a_link_to_a_step_and_to_its_ingredient_is_one_row(recipe, tmp_path):
    rows = list(csv.DictReader(io.StringIO(written(recipe, tmp_path / "a.csv"))))
    assert [(x["antecedent_step"], x["refers_to"], x["includes"]) for x in rows if x["anaphor"] == "the batter"] == [
        ("3", "the flour, the eggs", "the flour")
    ]
    assert len(rows) == recipe._repr_html_().count('class="link arrow') == len(recipe.links) - 1


@pytest.mark.parametrize("word", ["=1+A1", "@SUM(A1)", "-2+A1", "+A1", "\t=A1", "1/2", '"&amp;\\N<b>\x00', "jalapeño"])
def test_words_stay_text_in_every_view(word, tmp_path):
    mentions = [Mention(0, 1), Mention(1, 2)]
    document = Document(word, [word, "it"], [Sentence(0, 1), Sentence(1, 2)], mentions, [Link(1, 0, word)])
    shown = word.replace("\t", " ").replace("\0", " ")
    [row] = csv.DictReader(io.StringIO(written(document, tmp_path / "a.csv")))
    assert {row["document"], row["antecedent"], row["relation"]} == {"'" * (word[0] not in '"j') + shown}
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbf") == (not word.isascii())
    drawings = [written(document, tmp_path / "a.svg")]
    dot = written(document, tmp_path / "a.dot")
    if shutil.which("dot"):
        drawings.append(subprocess.check_output(["dot", "-Tsvg"], input=dot, text=True))
    for svg in drawings:
        assert shown.strip() in [each.strip() for each in ElementTree.fromstring(svg).itertext()]


def test_each_recipe_gets_a_drawing_in_a_folder_and_in_a_report(recipe, tmp_path):
    pipeline.write([recipe, replace(recipe, id="../b")], tmp_path / "graphs", format="svg")
    assert len(list((tmp_path / "graphs").iterdir())) == 2
    svg = pipeline.flow_graph(recipe)._repr_svg_()
    assert svg == (tmp_path / "graphs" / "recipe.svg").read_text("utf-8")
    assert svg.partition("viewBox")[2] in pipeline.report([recipe]).html
    assert svg.partition("viewBox")[2] in recipe._repr_html_()


def test_a_plural_is_spelled_out_through_other_plurals_and_speakers():
    words = ["I", "met", "Bo", "we", "saw", "Cy", "we", "left"]
    mentions = [Mention(at, at + 1) for at in (0, 2, 3, 5, 6)]
    parts = {"clusters": [[at] for at in range(5)], "split_antecedents": [(4, 2), (4, 3), (2, 0), (2, 1)]}
    talk = Document("a", words, [Sentence(0, 8, speaker="Ada")], mentions, **parts)
    assert pipeline.resolved_text(talk) == "1. Ada: I [Ada] met Bo we [Ada, Bo] saw Cy we [Ada, Bo, Cy] left\n"


def additions(count):
    """`whisk X into it` again and again, where each `it` is the whole step before."""
    words, mentions, links = [], [], []
    for step in range(count):
        start = len(words)
        words += ["whisk", "food" + "".join("bcdfghjklm"[int(digit)] for digit in f"{step:04}"), "into", "it"]
        mentions += [Mention(start, start + 4, "step"), Mention(start + 1, start + 2), Mention(start + 3, start + 4)]
        if step:
            links.append(Link(3 * step + 2, 3 * step - 3, "bridging"))
    return Document("long", words, [Sentence(at, at + 4) for at in range(0, len(words), 4)], mentions, links)


@pytest.mark.parametrize("view", ["text", "csv", "history", "dot", "svg", "html"])
def test_a_view_grows_in_step_with_its_recipe(view, tmp_path):
    def size(document):
        if view == "html":
            return len(pipeline.report(document).html)
        return len(written(document, tmp_path / f"a.{view}", format=view))

    assert size(additions(800)) < 2.2 * size(additions(400))


def test_a_long_recipe_says_what_its_views_leave_out_and_its_graph_keeps_all(tmp_path):
    document = additions(301)
    foods = document.words[1::4]
    lines = pipeline.resolved_text(document).splitlines()
    assert lines[50].endswith(f"it [{', '.join(foods[:50])}]")
    assert lines[300].endswith(f"it […, {', '.join(foods[250:300])}]")
    history = written(document, tmp_path / "a.txt", format="history").splitlines()
    assert history[21:24] == [f"   20. whisk {foods[19]} into it", "       … and more, from step 21 on", foods[1]]
    assert len(pipeline.flow_graph(document).ingredients[0].history) == 301
