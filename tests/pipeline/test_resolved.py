from dataclasses import replace

from pipeline import Document, Link, Mention, Sentence
from pipeline.render.terminal.resolved import show_resolved
from tests.support.written import SRT
from workflows.corpus.given import read_texts


def lines(capsys, document):
    show_resolved(document)
    return [line.strip() for line in capsys.readouterr().out.splitlines()]


def test_links_are_written_in_place(capsys):
    recipe = Document(
        "bread",
        ["mix", "flour", "water", "knead", "the", "dough", "rest", "bake", "it"],
        [Sentence(0, 3), Sentence(3, 6), Sentence(6, 7), Sentence(7, 9)],
        [Mention(0, 3, "step"), Mention(1, 2), Mention(2, 3), Mention(4, 6), Mention(6, 7, "null"), Mention(8, 9)],
        [Link(3, 0, "bridging"), Link(4, 1, "near-identity"), Link(4, 2, "near-identity"), Link(5, 4, "coreference")],
    )
    assert lines(capsys, recipe) == [
        "bread",
        "1. mix flour water",
        "2. knead [the dough ← step 1]  (bridging)",
        "3. rest [∅ ← flour (1), water (1)]  (near-identity)",
        "4. bake [it ← ∅ (3) = flour (1) + water (1)]  (coreference)",
    ]


def test_clusters_point_to_their_name_and_nest(capsys):
    talk = Document(
        "talk",
        ["Ada", "has", "Rex", "her", "dog", "barks"],
        [Sentence(0, 3, speaker="A"), Sentence(3, 6, speaker="B")],
        [Mention(3, 5), Mention(3, 4), Mention(0, 1), Mention(2, 3)],
        clusters=[[0, 3], [1, 2]],
    )
    assert lines(capsys, talk)[1:] == ["1. A: Ada has Rex", "2. B: [[her ← Ada (1)] dog ← Rex (1)] barks"]


def test_words_are_never_markup_or_escape_codes(capsys):
    document = Document(
        "\x1b[2J",
        ["[red]\x1b[31m", ":egg:"],
        [Sentence(0, 1), Sentence(1, 2)],
        [Mention(0, 1), Mention(1, 2)],
        [Link(1, 0, "bridging")],
    )
    assert lines(capsys, document) == [r"\x1b[2J", r"1. [red]\x1b[31m", r"2. [:egg: ← [red]\x1b[31m (1)]  (bridging)"]


def test_raw_text_is_shown_as_it_was_spelt(capsys):
    (recipe,) = read_texts("1. Warm 1 1/2 tbsp. **ghee** (or\n   oil) to 350°F, and then don't stir it.\n", "recipe")
    mentions = [Mention(1, 5), Mention(len(recipe.words) - 1, len(recipe.words))]
    assert lines(capsys, replace(recipe, mentions=mentions))[1:] == [
        "1. Warm 1 1/2 tbsp. ghee (or oil) to 350°F, and then don't stir it."
    ]
    (recipe,) = read_texts("Warm 2 tbsp. ghee and then pour it.\n", "recipe")
    linked = replace(recipe, mentions=[Mention(1, 4), Mention(5, 6)], links=[Link(1, 0, "coreference")])
    assert lines(capsys, linked)[1:] == [
        "1. Warm 2 tbsp. ghee",
        "2. and then pour [it ← 2 tbsp. ghee (1)].  (coreference)",
    ]


def test_captions_are_shown_without_their_tags_and_times(capsys):
    assert lines(capsys, read_texts(SRT, "recipe")[0])[1:] == [
        "1. Chop the jalapeños",
        "2. and put them in a pan.",
        "3. Stir well,",
        "4. then add salt & pepper.",
    ]


def test_a_transcript_is_shown_with_its_contractions(capsys):
    assert lines(capsys, read_texts("Ann: I don't. It's well-known!\nBo: \x1b[2J", "dialogue")[0])[1:3] == [
        "1. Ann: I don't.",
        "2. Ann: It's well-known!",
    ]
