"""Which ingredients and edges a flow graph has."""

from dataclasses import replace
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pipeline
from features.language import ingredients
from pipeline import Document, Link, Mention, Sentence, Transfer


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
        (6, 7, "", False),
        (7, 8, "", False),
    ]


def test_a_flow_alone_decides_the_edges_and_links_name_them(recipe):
    flow = [Transfer(1, 3), Transfer(2, 5), Transfer(3, 4), Transfer(4, 5), Transfer(5, 6), Transfer(6, "dish")]
    graph = pipeline.flow_graph(replace(recipe, flow=[*flow, Transfer(2, 6)]))
    assert [(edge.source, edge.target, edge.label, edge.assumed) for edge in graph.edges] == [
        (1, 3, "", False),
        (3, 4, "", True),
        (2, 5, "the batter", False),
        (4, 5, "", True),
        (2, 6, "", True),
        (5, 6, "", False),
        (6, 7, "", False),
    ]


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
    words = ["Cook", *mention.split()]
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
