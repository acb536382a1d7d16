import textwrap
import unicodedata

import pytest

from pipeline import PipelineError, PipelineWarning, read, resolved_text
from tests.support.corpora import TRANSCRIPT, save, sentence_texts
from tests.support.written import RECIPE_STEPS, RECIPE_TEXT
from workflows.corpus.given import read_given, read_texts

LINES = ["Chop the onions and fry them in a little oil", "Add 2 tbsp. Dijon mustard", "When it boils, stir in the rice"]
STEPS = ["Chop the onions", "fry them in a little oil", "Add 2 tbsp Dijon mustard", "When it boils , stir in the rice"]
PARAGRAPH = ". ".join(LINES) + "."
INGREDIENTS = "2 onions, cut in half\nSalt and pepper\n½ cup rice\n"


def listed(form):
    return "".join(form.format(n=n, letter="abc"[n - 1], line=line) for n, line in enumerate(LINES, 1))


NUMBERED = listed("{n}. {line}.\n")
LAYOUTS = [
    *map(listed, ["{line}\n", "{line}.\n", "{line}\n\n", "{line}. ", "{line}.", "{line};\n", "{line}!\n"]),
    *(listed(f"{mark}{{line}}{stop}\n") for stop in ("", ".") for mark in ("{n}. ", "{n}) ", "({n}) ", "{n}.", "- ")),
    *(listed(f"{mark}{{line}}.\n") for mark in ("{n} ", "{n}: ", "{n} - ", "{letter}) ", "* ", "• ", "- [ ] ", "1. ")),
    *(listed(f"{mark}{{line}}.\n") for mark in ("Step {n}: ", "STEP {n}\n", "**Step {n}.** ", "### Step {n}\n\n")),
    listed("{n}. {line} "),
    listed("{n}. {line}. "),
    listed("Step {n}: {line}. "),
    *(textwrap.fill(PARAGRAPH, width) for width in (20, 26, 33, 40, 47, 60, 72)),
    *("\n".join(textwrap.fill(line, 30, subsequent_indent=s) for line in NUMBERED.split("\n")) for s in ("", "   ")),
    *(
        f"{title}\n{gap}{body}"
        for title in ("Roast Onion Rice", "# Rice")
        for gap in ("", "\n")
        for body in (PARAGRAPH, NUMBERED)
    ),
    f"Roast onions\n\n{PARAGRAPH}",
    f"Rice\n====\n{PARAGRAPH}",
    "Onion rice\n" + listed("{line}\n"),
    f"Onion rice\n{INGREDIENTS}{PARAGRAPH}",
    f"Rice\n\n{INGREDIENTS}\n{NUMBERED}",
    f"Ingredients\n{INGREDIENTS}\n{PARAGRAPH}",
    f"Roast rice\nWe make it on Sundays.\n\nINGREDIENTS\n{INGREDIENTS}\n{PARAGRAPH}",
    f"{PARAGRAPH}\n\nIngredients\n{INGREDIENTS}",
    f"You need: onions\nFirst: {LINES[0]}.\nThen: {LINES[1]}.\nFinally: {LINES[2]}.",
    f"Ingredients: onions, rice\nMethod: {PARAGRAPH}",
    f"Title: Rice\nServes: 2\nCook: 20 min\nDirections:\n{NUMBERED}",
    f"# Rice\n\nMake this tonight.\n\n## Ingredients\n{INGREDIENTS}## Steps\n{NUMBERED}## Notes\nKeep it cold.",
    f"For the base:\n{LINES[0]}.\nSauce: {LINES[1]}.\nTo finish: {LINES[2]}.",
    PARAGRAPH.replace("onions", "**onions**").replace("rice", "[rice](rice.md)").replace("little", "_little_"),
    f'1. {LINES[0]}.\n\n![A pan](/pan.webp "Fried (just) enough")\n\n2. {LINES[1]}.\n3. {LINES[2]}.',
    NUMBERED.replace("the rice", "[the\n   rice](https://example.org/Rice_(food) 'Rice')").replace(" oil", " oil\\*"),
    f"{NUMBERED}\nOriginally published at https://example.org/rice/",
]


def steps(text):
    return sentence_texts(read_texts(text, "recipe")[0])


def test_a_recipe_keeps_its_text_and_the_place_of_each_word(tmp_path):
    (recipe,) = read(save(tmp_path, "apple.pie.txt", RECIPE_TEXT), strict=True)
    assert sentence_texts(recipe) == RECIPE_STEPS
    assert (recipe.id, recipe.video, recipe.language, recipe.text) == ("apple.pie", None, None, RECIPE_TEXT)
    assert [recipe.text[start:end] for start, end in recipe.offsets] == list(recipe.words)
    assert [(m.start, m.end, m.kind) for m in recipe.mentions] == [(s.start, s.end, "step") for s in recipe.sentences]


@pytest.mark.parametrize("text", LAYOUTS)
def test_every_layout_gives_the_same_steps(tmp_path, text):
    (recipe,) = read(save(tmp_path, "rice.txt", text), strict=True)
    assert sentence_texts(recipe) == STEPS
    assert [text[start:end] for start, end in recipe.offsets] == list(recipe.words)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Bake for 5 min. Cool on a rack.", "Bake for 5 min|Cool on a rack"),
        ("Add 1.5 oz. butter, e.g. Irish. Stir.", "Add 1.5 oz butter , e g Irish|Stir"),
        ("Add 2 tbsp.\nsugar and stir.", "Add 2 tbsp sugar|stir"),
        ("Fry it (it spits. Take care). Drain.", "Fry it ( it spits . Take care )|Drain"),
        (
            "1. Bake on a tray at gas mark\n6. Then cool it.\n2. Slice.",
            "Bake on a tray at gas mark 6|Then cool it|Slice",
        ),
        ("Whisk together:\n- 2 eggs\n- milk\nFry them.", "Whisk together : 2 eggs milk|Fry them"),
        ("brown beef\nadd onions\nserve", "brown beef|add onions|serve"),
        ("chop onions\nfry\nserve.", "chop onions|fry|serve"),
        ("Boil the eggs\n\nPeel them.", "Boil the eggs|Peel them"),
        ("Marinate overnight\nGrill the lamb\nServe", "Marinate overnight|Grill the lamb|Serve"),
        ("Make the sauce: melt the butter.", "Make the sauce|melt the butter"),
        ("Zwiebeln schneiden\n2 Eier verquirlen\nAlles braten", "Zwiebeln schneiden|2 Eier verquirlen|Alles braten"),
        ("Zutaten:\n2 Eier\nZubereitung:\nEier kochen. Ca. 5 Min. warten.", "Eier kochen|Ca 5 Min warten"),
    ],
)
def test_what_is_a_step(text, expected):
    assert steps(text) == expected.split("|")


SIDES = ["- rice\n- Green salad\n- 2 limes\n", "\n* rice,\n\n* Green salad.\n\n* 2 limes.\n"]


@pytest.mark.parametrize("sides", SIDES)
@pytest.mark.parametrize("lead", ["Serve with:", "Served with", "Served with:", "Goes well with:", "Garnish with:"])
@pytest.mark.parametrize("form", ["{}", "\n**{}**", "2. {}"])
def test_a_serving_list_after_the_steps_is_one_step(form, lead, sides):
    text = f"Ingredients\n- 1 trout\n\nMethod\n1. Fry the trout.\n{form.format(lead)}\n{sides}- Eat it at once.\n"
    (recipe,) = read_texts(text, "recipe")
    serving = f"{lead.replace(':', ' :')} rice , Green salad , 2 limes"
    assert sentence_texts(recipe) == ["Fry the trout", serving, "Eat it at once"]
    assert recipe.meta == {"ingredients": ["1 trout"]}


@pytest.mark.parametrize("lead", ["To serve:", "For serving:"])
def test_short_instructions_on_serving_are_steps(lead):
    text = f"1. Fry the chicken.\n\n{lead}\n- Slice thinly\n- Add sauce\n- Sprinkle with basil"
    assert steps(text) == ["Fry the chicken", "Slice thinly", "Add sauce", "Sprinkle with basil"]


def test_a_serving_list_is_spelled_with_commas():
    (recipe,) = read_texts(f"Fry the trout.\nServe with:\n{SIDES[0]}".replace("\n", "\r\n"), "recipe")
    assert resolved_text(recipe).splitlines()[1] == "2. Serve with: rice, Green salad, 2 limes"


@pytest.mark.parametrize("heading", ["", "Method\n"])
def test_a_serving_list_before_the_steps_is_among_the_ingredients(heading):
    (recipe,) = read_texts(f"Ingredients\n- 1 trout\nServe with:\n{SIDES[0]}\n{heading}1. Fry the trout.\n", "recipe")
    assert sentence_texts(recipe) == ["Fry the trout"]
    assert recipe.meta == {
        "ingredients": ["1 trout", "rice", "Green salad", "2 limes"],
        "subheadings": {"ingredients": ["", "Serve with", "Serve with", "Serve with"], "steps": []},
    }


def test_offsets_point_into_the_callers_own_string():
    text = "\ufeff" + unicodedata.normalize("NFD", RECIPE_TEXT).replace("\n", "\r\n")
    (recipe,) = read_texts(text, "recipe")
    assert (recipe.text, sentence_texts(recipe)) == (text, RECIPE_STEPS)
    assert [unicodedata.normalize("NFC", text[start:end]) for start, end in recipe.offsets] == list(recipe.words)


@pytest.mark.parametrize(
    "text",
    [
        "Ann: Add the salt.\nBo: Stir it.",
        "Cook: Chop it.\nGuest: Why?\nCook: Step 1: chop.",
        "Ann: Hi\nNote: a pause\nBo: Hi",
    ],
)
def test_talk_about_cooking_is_still_a_transcript(tmp_path, text):
    (talk,) = read(save(tmp_path, "chat.txt", text))
    assert all(sentence.speaker for sentence in talk.sentences)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("\n \n", "is empty"), ("Ingredients:\n2 eggs\n", "has no steps"), ("a\0b\n", "binary"), ("\ud800\n", "broken")],
)
def test_text_without_steps_is_refused(text, cause):
    with pytest.raises(PipelineError, match=cause):
        read_texts(text, "recipe")


def test_a_model_for_dialogues_takes_any_text_for_one():
    assert read_texts(TRANSCRIPT, "dialogue")[0].sentences[-1].speaker == "Ali Khan"
    assert sentence_texts(read_texts("Take it and don't run.", "dialogue")[0]) == ["Take it and do nt run ."]
    with pytest.warns(PipelineWarning, match="several speakers"):
        read_texts(TRANSCRIPT, "recipe")


def test_in_a_folder_other_text_is_passed_over_but_not_in_silence_by_predict(tmp_path):
    files = {
        "a.txt": PARAGRAPH,
        "b.MD": NUMBERED,
        "README.md": "Mix the data.",
        "c.txt": "Eier kochen.",
        "d.log": PARAGRAPH,
    }
    for name, text in files.items():
        save(tmp_path, name, text)
    assert [each.id for each in read(tmp_path, strict=True)] == ["a", "b"]
    with pytest.warns(PipelineWarning, match=r"may be documents: 1\. .*c\.txt.*--format"):
        assert len(read_given(tmp_path, "recipe")) == 2
    assert sentence_texts(read_given(tmp_path / "c.txt", "recipe")[0]) == ["Eier kochen"]


def test_a_title_ingredients_and_wrapped_numbered_steps_together():
    example = (
        "Leek Soup\nIngredients: 2 leeks, 1 1/2 tbsp. butter\n\n"
        "1. Chop the leeks and fry them in the butter, then add\n   salt and pepper.\n2. Simmer for 20 min. Serve.\n"
    )
    assert (
        "|".join(steps(example)) == "Chop the leeks|fry them in the butter|add salt and pepper|Simmer for 20 min|Serve"
    )
