import json
import socket

import pytest

import pipeline
from tests.support.corpora import save, sentence_texts

STEPS, INGREDIENTS = ["Chop the leeks", "fry them", "Add salt & pepper"], ["2 leeks, washed", "Salt"]
SAID = ["Chop the leeks and fry them.", "Add salt &amp; pepper."]


def recipe(instructions=SAID, name="Soup"):
    data = {"@context": "https://schema.org", "@type": "Recipe", "name": name, "recipeIngredient": INGREDIENTS}
    return data | {"recipeInstructions": instructions}


def page(data, head=""):
    script = f'<script type="application/ld+json">{json.dumps(data)}</script>'
    return f"<!DOCTYPE html><html><head>{head}<style>{'a{}' * 30_000}</style></head><body>Stir --> me{script}</body>"


HOW_TO = [{"@type": "HowToStep", "name": f"Mix part {n}", "text": text} for n, text in enumerate(SAID)]
MICRODATA = """<html><div itemscope itemtype="http://schema.org/Recipe"><h1 itemprop="name">Soup</h1>
<li itemprop="recipeIngredient">2 leeks, washed</li><li itemprop="recipeIngredient">Salt</li>
<ol itemprop="recipeInstructions"><li>Chop the leeks and fry them.</li><li>Add salt &amp; pepper.</li></ol></div>"""
CELL = "1. Chop the leeks and fry them.\n2. Add salt & pepper."
FILES = {
    "strings.json": json.dumps(recipe()),
    "one.jsonld": json.dumps(recipe("1. Chop the <b>leeks</b> and fry them. 2. Add salt & pepper."), indent=2),
    "graph.json": json.dumps({"@graph": [{"@type": "WebSite"}, recipe(HOW_TO) | {"@type": ["Recipe", "Article"]}]}),
    "names.json": json.dumps([recipe([{"@type": "HowToStep", "name": text} for text in SAID])]),
    "sections.html": page(recipe([{"@type": "HowToSection", "name": "Make the soup", "itemListElement": HOW_TO}])),
    "one-step.json": json.dumps(
        recipe({"@type": "HowToSection", "name": "Main", "itemListElement": {"text": " ".join(SAID)}})
        | {"recipeIngredient": "2 leeks, washed, Salt"}
    ),
    "commas.csv": f'name,ingredients,steps\nSoup,"2 leeks, washed,Salt","{CELL}"\n',
    "heading.md": f"# Soup\n\n## Ingredients\n- 2 leeks, washed\n- Salt\n\n## Steps\n{CELL}",
    "front.md": f'---\ndate: 2021\ntitle: "Soup"\n---\nIngredients: 2 leeks, washed, Salt\n\nSteps\n{CELL}',
    "plain.txt": f"Soup\n\n2 leeks, washed\nSalt\n\n{CELL}",
    "known.html": page(recipe(), '<link href="https://www.allrecipes.com/soup" rel="canonical">'),
    "microdata.htm": MICRODATA,
    "lines.csv": f'Our recipes, 2024\n\nTitle,Ingredients,Directions\n\nSoup,"2 leeks, washed\nSalt","{CELL}"\n,,\n',
    "excel.csv": f'\ufeffsep=;\r\nRecipe Name;Ingredients;Method\r\nSoup;"2 leeks, washed; Salt";"{CELL}"\r\n',
    "python.csv": f',name,ingredients,steps\n0,Soup,"{INGREDIENTS}","{SAID}"\n',
    "r.tsv": 'Name\tRecipeIngredientParts\tRecipeInstructions\nSoup\tc("{}", "{}")\tc("{}", "{}")'.format(
        *INGREDIENTS, *SAID
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_each_form_gives_the_same_recipe_without_the_network(tmp_path, name, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a page was fetched"))
    [document] = corpus = pipeline.read(save(tmp_path, name, FILES[name]), strict=True)
    assert sentence_texts(document) == STEPS
    assert document.meta == {"title": "Soup", "ingredients": INGREDIENTS}
    assert not corpus.unread


def test_several_recipes_of_a_file_get_their_own_ids(tmp_path):
    save(tmp_path, "a.html", page([recipe(), recipe(name="Stew"), recipe(["Stir."], "Stew")]))
    save(tmp_path, "b.json", json.dumps([recipe(name="Pie"), recipe(name="Pie")]))
    save(tmp_path, "c.csv", "id,text,stars\n7,Stir it.,5\n8,,1\n,Fry it.,2\n")
    with pytest.warns(match="c.csv:3: the recipe '8' has no steps"):
        corpus = pipeline.read(tmp_path)
    assert [each.id for each in corpus] == ["Soup", "Stew", "Stew-3", "Pie", "Pie-2", "7", "c-3"]
    assert "columns that are not read: stars" in [each.reason for each in corpus.skipped]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.html", "<!doctype html><p>Stir it.", "no schema.org recipe"),
        ("a.json", json.dumps(recipe([])), "no schema.org recipe"),
        ("a.csv", "dish,how\nSoup,Stir it.\n", "needs a column named instructions.*has dish, how"),
        ("a.csv", "title,steps\nSoup,Chop it, and fry it.\n", "a.csv:2: the row has 3 cells"),
        ("a.csv", 'title,steps\nSoup,"Chop it.\nStew,Fry it.\n', "Check its quotes"),
    ],
)
def test_a_file_without_recipes_says_why(tmp_path, name, text, cause):
    with pytest.raises(pipeline.PipelineError, match=cause):
        pipeline.read(save(tmp_path, name, text))


@pytest.mark.parametrize(
    ("header", "cause"),
    [("title,steps,", "'and fry it.' lies beyond the last named column"), ("title,steps,notes", "the row has 4 cells")],
)
def test_a_comma_that_moves_text_to_an_empty_column_is_a_fault(tmp_path, header, cause):
    with pytest.warns(match=f"a.csv:3: {cause}.*Quote"):
        corpus = pipeline.read(save(tmp_path, "a.csv", f"{header}\nPie,Bake it.,\nSoup,Chop it, and fry it.,\n"))
    assert ([each.id for each in corpus], len(corpus.faults)) == (["Pie", "Soup"], 1)


def test_a_cell_without_a_column_is_named(tmp_path):
    with pytest.raises(pipeline.PipelineError, match=r"a.csv:3: the row has 3 cells.*'and fry it.' has no column"):
        pipeline.read(save(tmp_path, "a.csv", "title,steps\nPie,Bake it.\nSoup,Chop it, and fry it.\n"))


@pytest.mark.parametrize(
    "text", ["title,steps\nPie,Bake it.,\t\nSoup,Fry it.\n", "steps,title\nBake it.,Pie,\nFry it.,Soup,\n"]
)
def test_empty_cells_that_moved_no_text_are_no_fault(tmp_path, text):
    corpus = pipeline.read(save(tmp_path, "a.csv", text), strict=True)
    assert {each.id: sentence_texts(each) for each in corpus} == {"Pie": ["Bake it"], "Soup": ["Fry it"]}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.md",
            "Ingredients\n\nFor two:\n- 2 leeks,\n  washed\n- **Salt**\n\nTools\n- A pan\n\nSteps\nFry the leeks.",
        ),
        ("a.txt", "2 leeks, washed\nSalt\n\nFry the leeks."),
    ],
)
def test_a_written_recipe_keeps_its_ingredient_list_apart(tmp_path, name, text):
    [document] = pipeline.read(save(tmp_path, name, text), format="recipe")
    assert (document.words, document.meta) == (("Fry", "the", "leeks"), {"ingredients": INGREDIENTS})
