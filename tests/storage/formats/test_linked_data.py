import json

import pytest

import pipeline
from tests.support.corpora import save, sentence_texts

CHOP = {"@id": "#1", "@type": "HowToStep", "text": "Chop the leeks."}
FRY = {"@id": "#2", "@type": "HowToStep", "text": "Fry them."}
SOUP = {"@id": "#soup", "@type": "Recipe", "name": "Soup", "recipeIngredient": ["2 leeks"]}
IDS = [{"@id": "#1"}, {"@id": "#2"}]
SECTION = {"@id": "#main", "@type": "HowToSection", "name": "Main", "itemListElement": IDS}


def soup(steps):
    return SOUP | {"recipeInstructions": steps}


def graph(nodes):
    return json.dumps({"@context": "https://schema.org", "@graph": nodes})


def page(*scripts):
    return "<html>" + "".join(f'<script type="application/ld+json">{script}</script>' for script in scripts)


GRAPHS = {
    "steps": [FRY, CHOP, soup(IDS)],
    "some steps": [soup([CHOP, IDS[1] | {"@type": "HowToStep"}]), FRY],
    "bare ids": [soup(["#1", "#2"]), CHOP, FRY],
    "ordered": [soup({"@list": IDS}), CHOP, FRY],
    "items": [soup({"@type": "ItemList", "itemListElement": [{"item": id} for id in IDS]}), CHOP, FRY],
    "section": [soup({"@id": "#main"}), SECTION, CHOP, FRY],
    "recipe": [{"@type": "WebPage", "mainEntity": {"@id": "#soup", "@type": "Recipe"}}, soup([CHOP, FRY])],
    "recipe in parts": [SOUP, {"@id": "#soup", "recipeInstructions": [CHOP, FRY]}],
    "value": [soup([CHOP, FRY]) | {"recipeIngredient": [{"@id": "#a", "@type": "PropertyValue", "value": "2 leeks"}]}],
    "ingredient": [soup([CHOP, FRY]) | {"recipeIngredient": [{"@id": "#a"}]}, {"@id": "#a", "name": "2 leeks"}],
}
FORMS = {
    "graph.json": graph,
    "array.jsonld": lambda nodes: json.dumps([{"@context": "https://schema.org"} | node for node in nodes]),
    "graph.html": lambda nodes: page(graph(nodes)),
    "scripts.html": lambda nodes: page(*(graph([node]) for node in nodes)),
}


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("linked", GRAPHS)
def test_what_an_id_stands_for_is_read_in_its_place(tmp_path, linked, name):
    [document] = pipeline.read(save(tmp_path, name, FORMS[name](GRAPHS[linked])), strict=True)
    assert sentence_texts(document) == ["Chop the leeks", "Fry them"]
    assert document.meta == {"title": "Soup", "ingredients": ["2 leeks"]}


def test_recipes_that_share_ids_keep_their_own_steps(tmp_path):
    text = "\n".join(graph([soup(IDS[:1]), CHOP | {"text": said}]) for said in ("Stir it.", "Fry it."))
    assert list(map(sentence_texts, pipeline.read(save(tmp_path, "a.jsonld", text)))) == [["Stir it"], ["Fry it"]]


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("id", ["#2", "#main"])
def test_an_id_that_leads_nowhere_or_in_a_circle_is_a_fault(tmp_path, name, id):
    nodes = [soup({"@id": "#main"}), SECTION | {"itemListElement": [CHOP, {"@id": id}]}]
    with pytest.warns(match=f"{name}:1: the recipe lacks {id}"):
        [document] = pipeline.read(save(tmp_path, name, FORMS[name](nodes)))
    assert sentence_texts(document) == ["Chop the leeks"]


def test_a_step_without_a_name_makes_no_heading_of_the_word_none(tmp_path):
    steps = [CHOP, {"@type": "HowToStep", "text": "None"}, FRY]
    [document] = pipeline.read(save(tmp_path, "soup.jsonld", graph([soup(steps)])))
    assert sentence_texts(document) == ["Chop the leeks", "None", "Fry them"]
