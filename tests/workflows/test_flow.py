import csv
import io
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pipeline
from features.language import ingredients
from pipeline import Document, Link, Mention, Sentence
from tests.support.annotated import dialogues
from workflows.corpus.given import read_texts

TEXT = """Ingredients
- 2 leeks, washed
- 200 g plain flour
- 1 tsp cumin
- 3 eggs
- a bay leaf
- a large baking dish

Method
1. Preheat the oven.
2. Chop the leeks.
3. Whisk the flour and the eggs in a bowl.
4. Fry them for 5 to 10 minutes.
5. Add salt and the spices.
6. Pour the batter over the leeks.
7. Bake in the oven.
"""


@pytest.fixture
def recipe():
    [bare] = read_texts(TEXT, "recipe")
    mentions = {f"S{n}": Mention(step.start, step.end, "step") for n, step in enumerate(bare.sentences, 1)}
    phrases = "1 the oven|2 the leeks|3 the flour|3 the eggs|3 a bowl|4 them|4 5 to 10 minutes|5 salt|5 the spices"
    for name in f"{phrases}|6 the batter|6 the leeks|7 the oven".split("|"):
        number, *words = name.split()
        start = bare.words.index(words[-1], bare.sentences[int(number) - 1].start) + 1 - len(words)
        mentions[name] = Mention(start, start + len(words))
    mentions["7"] = replace(mentions["S7"], kind="null")
    pairs = "4 them>2 the leeks|6 the batter>S3|6 the batter>3 the flour|6 the leeks>4 them|7>S6|7 the oven>1 the oven"
    links = [Link(*map(list(mentions).index, pair.split(">")), "bridging", None, 0.5) for pair in pairs.split("|")]
    return replace(bare, mentions=list(mentions.values()), links=links)


def written(documents, path, **options):
    pipeline.write(documents, path, **options)
    return path.read_text("utf-8-sig")


def test_references_are_spelled_out(recipe):
    assert pipeline.resolved_text(recipe).splitlines()[3:] == [
        "4. Fry them [the leeks] for 5 to 10 minutes.",
        "5. Add salt and the spices.",
        "6. Pour the batter [the flour, the eggs] over the leeks.",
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


def test_ingredients_come_from_the_list_and_are_no_tools_or_times(recipe):
    assert [(each.name, each.listed, each.steps) for each in pipeline.flow_graph(recipe).ingredients] == [
        ("2 leeks, washed", True, (1,)),
        ("200 g plain flour", True, (2,)),
        ("1 tsp cumin", True, (4,)),
        ("3 eggs", True, (2,)),
        ("a bay leaf", True, ()),
        ("salt", False, (4,)),
    ]


def test_edges_follow_links_and_are_assumed_where_none_leads_on(recipe):
    assert [(x.source + 1, x.target + 1, x.label, x.assumed) for x in pipeline.flow_graph(recipe).edges] == [
        (2, 4, "", False),
        (3, 6, "the batter", False),
        (4, 6, "the leeks", False),
        (5, 6, "", True),
        (1, 7, "the oven", True),
        (6, 7, "", False),
        (7, 8, "", False),
    ]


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


WORDS = st.sampled_from(["salt", "it", "pan", "leeks", "the", "add", "mixture", "minutes"])


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(WORDS, WORDS), min_size=1, max_size=7), st.lists(st.tuples(st.integers(0), st.integers(0))))
def test_whatever_the_links_every_ingredient_reaches_the_dish(steps, pairs):
    starts = range(0, 2 * len(steps), 2)
    mentions = [Mention(at, at + 2, kind) for at in starts for kind in ("step", "null")]
    mentions += [Mention(at, at + 1) for at in range(2 * len(steps))]
    links = [Link(a % len(mentions), b % len(mentions), "x") for a, b in pairs]
    document = Document("a", sum(steps, ()), [Sentence(at, at + 2) for at in starts], mentions, links)
    graph, reaching = pipeline.flow_graph(document), {len(steps)}
    for edge in sorted(graph.edges, key=lambda edge: -edge.source):
        reaching |= {edge.source} if edge.target in reaching else set()
    assert all(reaching.issuperset(each.steps) and each.history for each in graph.ingredients)
    assert ElementTree.fromstring(graph.to_svg()).tag.endswith("svg")
    assert len(pipeline.resolved_text(document).splitlines()) == len(steps)


LINES = [
    "3 garlic cloves",
    "1 red pepper",
    "500 g beef mince",
    "Pasta",
    "50 g sugar",
    "10 g sugar",
    "2 Jalapeños (hot)",
]


@pytest.mark.parametrize(
    ("mention", "line"),
    [
        ("2 cloves of garlic", 0),
        ("the roasted peppers", 1),
        ("black pepper", None),
        ("the beef", 2),
        ("the pasta water", None),
        ("the sugar", 5),
        ("the sugar mixture", None),
        ("jalapeno slices", 6),
    ],
)
def test_a_mention_finds_its_line(mention, line):
    assert ingredients.matching_line(mention, LINES, used={4}) == line


@pytest.mark.parametrize(
    ("mention", "line"), [("the chicken", 1), ("the stock", 0), ("pepper", 3), ("the pepper", 2), ("the yolks", 4)]
)
def test_a_bare_word_finds_what_a_cook_means_by_it(mention, line):
    lines = ["1 cup chicken stock", "2 chicken breasts", "1 red pepper", "black pepper", "2 eggs"]
    assert ingredients.matching_line(mention, lines, used=()) == line


@pytest.mark.parametrize(
    ("mention", "line"),
    [("the broccoli", 0), ("turmeric powder", 1), ("rosmary", 2), ("custard", None), ("twine", None), ("pasta", None)],
)
def test_a_slip_in_a_long_word_is_matched_and_a_like_word_is_not(mention, line):
    lines = ["1 head of brocoli", "2 tsp tumeric powder", "rosemary", "mustard", "wine", "tomato paste"]
    assert ingredients.matching_line(mention, lines, used=()) == line


def test_a_spice_enters_with_the_spices_and_not_with_other_ingredients():
    words = ["Mix", "wet", "ingredients", "add", "spices"]
    meta = {"ingredients": ["1 tsp cumin", "2 eggs"]}
    document = Document("a", words, [Sentence(0, 3), Sentence(3, 5)], [Mention(1, 3), Mention(4, 5)], meta=meta)
    assert [each.steps for each in pipeline.flow_graph(document).ingredients] == [(1,), (0,)]


def ingredient_names(mention, listed=()):
    words = ["Use", *mention.split()]
    document = Document("a", words, [Sentence(0, len(words))], [Mention(1, len(words))], meta={"ingredients": listed})
    return [each.name for each in pipeline.flow_graph(document).ingredients]


@pytest.mark.parametrize(
    "tool", ["a cauldron", "two knives", "a chinois", "a melon baller", "a garlic press", "kitchen roll for the fat"]
)
def test_a_rare_tool_is_no_ingredient_even_in_the_list(tool):
    assert ingredient_names(tool) == ingredient_names(tool, [tool]) == []


@pytest.mark.parametrize("food", ["bread rolls", "lemon peel", "string beans", "a tub of cream", "carrot tops"])
def test_a_food_with_the_word_of_a_tool_is_an_ingredient(food):
    assert ingredient_names(food) == ingredient_names(food, [food]) == [food]


@pytest.mark.parametrize(
    ("food", "tool"),
    [
        ("12 lasagne sheets", "a baking sheet"),
        ("4 sheets rice paper", "parchment paper"),
        ("2 baby back rib racks", "a wire rack"),
        ("8 fish fingers", "your fingers"),
        ("2 pounds pork barbecue", "a hot barbecue"),
    ],
)
def test_a_food_in_the_form_of_a_tool_is_an_ingredient(food, tool):
    assert ingredient_names(food) == ingredient_names(food, [food]) == ingredient_names(tool, [tool, food]) == [food]


def test_a_name_does_not_start_with_the_mark_before_it():
    assert ingredient_names(": 100 g cheese") == ["100 g cheese"]


def test_a_spoonful_is_no_tool():
    assert ingredient_names("the meat tenderizer", ["1 tsp meat tenderizer"]) == ["1 tsp meat tenderizer"]


def test_what_a_step_shapes_is_no_ingredient():
    words = ["Cut", "ham", "into", "matchsticks", "stir", "into", "rice"]
    document = Document("a", words, [Sentence(0, 4), Sentence(4, 7)], [Mention(at, at + 1) for at in (1, 3, 6)])
    assert [each.name for each in pipeline.flow_graph(document).ingredients] == ["ham", "rice"]


def test_a_plural_is_spelled_out_through_other_plurals_and_speakers():
    words = ["I", "met", "Bo", "we", "saw", "Cy", "we", "left"]
    mentions = [Mention(at, at + 1) for at in (0, 2, 3, 5, 6)]
    parts = {"clusters": [[at] for at in range(5)], "split_antecedents": [(4, 2), (4, 3), (2, 0), (2, 1)]}
    talk = Document("a", words, [Sentence(0, 8, speaker="Ada")], mentions, **parts)
    assert pipeline.resolved_text(talk) == "1. Ada: I met Bo we [Ada, Bo] saw Cy we [Ada, Bo, Cy] left\n"


def additions(count):
    """`add X to it` again and again, where each `it` is the whole step before."""
    words, mentions, links = [], [], []
    for step in range(count):
        start = len(words)
        words += ["add", "food" + "".join("bcdfghjklm"[int(digit)] for digit in f"{step:04}"), "to", "it"]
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
    assert history[21:24] == [f"   20. add {foods[19]} to it", "       … and more, from step 21 on", foods[1]]
    assert len(pipeline.flow_graph(document).ingredients[0].history) == 301
