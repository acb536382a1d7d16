"""The views say nothing of a recipe that its own words contradict."""

import json
import re
from dataclasses import replace

import pytest

import pipeline
from pipeline import Link, Mention
from pipeline.render.terminal.resolved import show_resolved
from storage.document import Transfer
from workflows.corpus.given import read_texts

RELATIONS = {"=": "coreference", "<": "bridging"}


def annotated(text, links="", probability=0.9):
    """The phrases are in braces. A link is `2 it = 1 the leek`, `2 ∅ < 1` or `2 the rind < 1 the melon`."""
    [bare] = read_texts(text.replace("{", "").replace("}", ""), "recipe")
    mentions = {str(number): Mention(step.start, step.end, "step") for number, step in enumerate(bare.sentences, 1)}
    starts, ends = zip(*bare.offsets, strict=True)
    for count, phrase in enumerate(re.finditer(r"\{(.*?)\}", text)):
        start = phrase.start() - 2 * count
        mention = Mention(starts.index(start), ends.index(start + len(phrase[1])) + 1)
        mentions[f"{bare.sentence_index(mention.start) + 1} {phrase[1]}"] = mention
    triples = [re.split(r" ([=<]) ", link) for link in links.split("|") if link]
    for anaphor, _, _ in triples:
        if anaphor.endswith("∅"):
            mentions[anaphor] = replace(mentions[anaphor.split()[0]], kind="null")
    index = list(mentions).index
    found = [Link(index(later), index(earlier), RELATIONS[sign], None, probability) for later, sign, earlier in triples]
    return replace(bare, mentions=list(mentions.values()), links=found)


def with_flow(document, *targets):
    """As a model would give it. Each step has one target, and steps count from 1."""
    targets = [target - 1 if isinstance(target, int) else target for target in targets]
    return replace(document, flow=[Transfer(step, target, 0.9) for step, target in enumerate(targets)])


def history(document, name):
    [ingredient] = [found for found in pipeline.flow_graph(document).ingredients if found.name == name]
    return ingredient.history


def lines(document):
    return [line.partition(". ")[2] for line in pipeline.resolved_text(document).splitlines()]


@pytest.fixture
def melon():
    return annotated(
        "Halve {the melon} and remove {the seeds}. Remove and discard {the rind}. Dice {the flesh} and serve.",
        "2 the seeds < 1 the melon|3 ∅ = 1 the melon|4 the rind < 1 the melon|5 the flesh < 1 the melon"
        "|6 ∅ = 5 the flesh",
    )


def test_a_part_is_never_written_as_the_whole(melon):
    assert lines(melon)[1:] == [
        "and remove the seeds [from the melon].",
        "Remove",
        "and discard the rind [from the melon].",
        "Dice the flesh [from the melon]",
        "and serve [the flesh].",
    ]
    assert [(state.called, state.part) for state in history(melon, "the melon")][1] == (None, "the seeds")


def test_no_view_of_links_gives_the_object_of_the_next_verb_another(melon, tmp_path, capsys):
    pipeline.write(melon, tmp_path / "a.csv")
    assert [row.split(",")[1] for row in (tmp_path / "a.csv").read_text().splitlines()[1:]] == ["2", "4", "5", "6"]
    assert melon._repr_html_().count('class="link arrow') == 4
    show_resolved(melon)
    assert "  3. Remove\n" in capsys.readouterr().out


@pytest.mark.parametrize("last_step", [4, "discarded"])
def test_what_is_discarded_leaves_the_graph_and_the_rest_goes_on(melon, last_step):
    targets = [1, 2, 3, last_step, 5, "dish"]
    for document in (melon, replace(melon, flow=[Transfer(step, to) for step, to in enumerate(targets)])):
        graph = pipeline.flow_graph(document)
        assert [(discard.step, discard.name) for discard in graph.discards] == [(1, "the seeds"), (3, "the rind")]
        assert not [edge for edge in graph.edges if edge.source == 3 or edge.label == "the seeds"]
        assert history(document, "the melon")[-1].step == 5
        assert "discarded: the rind" in graph.to_svg()
        assert "step4 -> discard2" in graph.to_dot()


@pytest.mark.parametrize(
    ("step", "labels"),
    [
        ("Discard {the skin} and {bones}.", ["discarded: the skin, bones"]),
        ("Drain, discarding {the water}.", ["discarded: the water"]),
        ("Remove {the bay leaf} and throw {it} away.", ["discarded: the bay leaf"]),
        ("Pour off {the fat}.", ["discarded: the fat"]),
        ("Discard flow-through.", ["discarded: flow-through"]),
        ("Save {the yolks} for another use.", ["saved for another use: the yolks"]),
        ("Discard {any mussels} that stay shut.", ["discarded: any mussels that stay shut"]),
        ("Add {thyme sprigs}. Remove {the thyme}.", ["discarded: the thyme"]),
        ("Do not discard {the water}.", []),
        ("Stir in {the sourdough discard}.", []),
        ("Remove {the cake} from {the oven}.", []),
        ("Remove {the seeds} and toast {them}.", []),
        ("Remove {the skin}. Fry {the skin}.", []),
        ("Pour off {the juices} and reserve.", []),
    ],
)
def test_the_words_of_a_step_say_what_is_discarded(step, labels):
    graph = pipeline.flow_graph(annotated(f"Cook {{the chicken}}. {step} Serve hot."))
    assert [discard.label for discard in graph.discards] == labels


def test_a_discarded_ingredient_is_in_no_later_mixture():
    soup = annotated(
        "Boil {the beans} with {a bay leaf}. Discard {the bay leaf}. Blend well.",
        "2 the bay leaf = 1 a bay leaf|3 ∅ < 1|3 ∅ < 2",
    )
    assert lines(soup)[2] == "Blend [the beans] well."
    assert [(state.step, state.discarded) for state in history(soup, "a bay leaf")] == [(0, False), (1, True)]
    assert [state.step for state in history(soup, "the beans")] == [0, 2]


def test_a_pronoun_discards_only_what_was_taken_out(capsys):
    squash = annotated(
        "Halve {the squash}. Scoop out {the seeds}. Discard {them}. Roast {the halves}.",
        "2 the seeds < 1 the squash|3 them = 1 the squash|3 them = 2 the seeds|4 the halves = 3 them",
    )
    assert lines(squash)[2:] == ["Discard them [the seeds].", "Roast the halves."]
    show_resolved(squash)
    assert "Discard [them ← the seeds (2)].  (coreference)\n  4. Roast the halves.\n" in capsys.readouterr().out


def test_what_is_discarded_under_another_name_is_a_part():
    spun = annotated("Spin {the cells}. Discard {the supernatant}.", "2 the supernatant = 1 the cells")
    assert lines(spun)[1] == "Discard the supernatant [from the cells]."


def test_a_sample_goes_on_past_a_discard_though_it_is_no_ingredient():
    protocol = with_flow(annotated("Centrifuge briefly. Discard flow-through. Add buffer."), 2, 3, "dish")
    assert (0, 2) in [(edge.source, edge.target) for edge in pipeline.flow_graph(protocol).edges]


def test_a_food_goes_past_a_discard_to_the_step_that_names_it_again():
    text = "Peel {the apples}. Discard {the peels}. Melt {the butter}. Add {the apples}."
    pie = with_flow(annotated(text, "4 the apples = 1 the apples"), 2, "discarded", 4, "dish")
    assert [edge.label for edge in pipeline.flow_graph(pie).edges if edge.target == 3] == ["the apples", ""]
    assert [state.step for state in history(pie, "the apples")] == [0, 3]


@pytest.mark.parametrize(("probability", "simmered"), [(0.9, "the lamb"), (None, "the rice, the lamb")])
def test_a_predicted_link_to_the_other_pot_is_left_out(probability, simmered, tmp_path):
    text = "Boil {the rice}. Fry {the lamb}. Simmer gently. Serve hot."
    pots = with_flow(annotated(text, "3 ∅ < 1|3 ∅ < 2", probability), 4, 3, 4, "dish")
    assert lines(pots)[2] == f"Simmer [{simmered}] gently."
    pipeline.write(pots, tmp_path / "a.csv")
    assert ("the rice" in (tmp_path / "a.csv").read_text()) == ("the rice" in simmered)


def test_a_link_to_a_tool_needs_no_flow():
    text = "Grease {a tin}. Whisk {the eggs}. Pour into {the dish}. Serve hot."
    baked = with_flow(annotated(text, "3 the dish = 1 a tin"), 4, 3, 4, "dish")
    assert lines(baked)[2] == "Pour into the dish [a tin]."


def test_a_mixture_holds_the_food_that_it_is_named_after():
    text = "Stir {the coffee} into {milk}. Cream {the butter}. Beat in {the coffee mixture}."
    cake = with_flow(annotated(text, "3 the coffee mixture < 2"), 3, 3, "dish")
    assert lines(cake)[2] == "Beat in the coffee mixture [from the coffee, milk]."
    assert history(cake, "milk")[-1].called == "the coffee mixture"
    assert history(cake, "the butter")[-1].called is None


def test_a_ready_made_mix_is_an_ingredient():
    base = annotated("Sift {100 g cake mix}. Add {2 cups of the sauce}.")
    mentions = [replace(mention, meta={"type": "preparation"}) for mention in base.mentions]
    assert [found.name for found in pipeline.flow_graph(replace(base, mentions=mentions)).ingredients] == [
        "100 g cake mix"
    ]


def test_some_of_an_ingredient_is_discarded_and_the_rest_stays():
    fried = annotated("Fry {the eggs} in {oil}. Discard {any excess oil}. Serve hot.", "3 ∅ < 1")
    assert lines(fried)[2] == "Serve [the eggs, oil] hot."


@pytest.mark.parametrize(
    "step",
    [
        "Do not vortex.",
        "Don't forget the salt.",
        "Discard flow-through.",
        "Fold in the zest.",
        "Scoop out seeds.",
        "Add warm water.",
        "Repeat.",
        "Just as crunchy with no grease.",
    ],
)
def test_nothing_is_inserted_where_it_would_make_no_sense(step):
    assert lines(annotated(f"Chop {{the leek}}. {step}", "2 ∅ = 1 the leek"))[1] == step


@pytest.mark.parametrize(
    "step",
    [
        "Centrifuge [the leek] for 1 min.",
        "Bake [the leek] 10 minutes.",
        "Gently fry [the leek] in the butter.",
        "Let [the leek] cool.",
        "Set [the leek] aside.",
        "You can serve [the leek] warm.",
        "When soft, season [the leek] with salt.",
    ],
)
def test_an_unspoken_object_follows_its_verb(step):
    assert lines(annotated("Chop {the leek}. " + step.replace(" [the leek]", ""), "2 ∅ = 1 the leek"))[1] == step


def test_a_side_of_a_food_is_not_the_food():
    fried = annotated("Salt {the fish}. Brown {both sides}. Serve hot.", "2 both sides < 1 the fish|3 ∅ = 2 both sides")
    assert lines(fried)[1:] == ["Brown both sides [from the fish].", "Serve [the fish] hot."]


def test_the_place_on_a_food_is_left_out_of_its_name():
    roast = annotated("Prick {the thickest part of the duck}. Bake well.", "2 ∅ = 1 the thickest part of the duck")
    assert lines(roast)[1] == "Bake [the duck] well."


def test_only_the_water_that_is_poured_off_is_discarded():
    document = annotated("Boil {sugar} in {1 cup water}. Boil {pasta} in {2 l water}. Pour off {the water}.")
    assert [history(document, name)[-1].discarded for name in ("1 cup water", "2 l water")] == [False, True]


def test_each_amount_of_a_food_that_is_not_listed_is_an_ingredient():
    graph = pipeline.flow_graph(annotated("Whisk {2 tbsp salt} into {milk}. Add {1 tsp salt}."))
    assert {found.name: found.steps for found in graph.ingredients} == {
        "2 tbsp salt": (0,),
        "1 tsp salt": (1,),
        "milk": (0,),
    }


def test_a_kind_of_food_or_the_dish_is_no_further_ingredient():
    listed = "Pesto\n\nIngredients\n- 500 g penne\n- 2 tbsp. chopped basil\n\nMethod\n"
    graph = pipeline.flow_graph(annotated(listed + "1. Boil {the pasta}.\n2. Pound {basil}.\n3. Add {the pesto}."))
    assert [(found.name, found.steps) for found in graph.ingredients] == [
        ("500 g penne", (0,)),
        ("2 tbsp. chopped basil", (1,)),
    ]


def test_a_relation_of_the_users_own_is_named(melon):
    renamed = replace(melon, links=[replace(melon.links[0], relation="part of")])
    assert lines(renamed)[1] == "and remove the seeds [part of: the melon]."


@pytest.mark.parametrize(("probability", "uncertain"), [(0.9, [False, False, True]), (0.3, [False, True, True])])
def test_a_history_marks_doubtful_links_and_assumed_edges(probability, uncertain, tmp_path):
    soup = annotated("Chop {the leek}. Fry {it}. Add {salt}.", "2 it = 1 the leek", probability)
    assert [state.uncertain for state in history(soup, "the leek")] == uncertain
    pipeline.write(soup, tmp_path / "a.txt", format="history")
    assert "3. Add salt  (uncertain)\n" in (tmp_path / "a.txt").read_text()


def test_a_type_head_outweighs_the_word_lists():
    talk = annotated("Fry {the leek} for {my channel}.")
    typed = replace(talk, mentions=[*talk.mentions[:-1], replace(talk.mentions[-1], meta={"type": "other"})])
    assert [ingredient.name for ingredient in pipeline.flow_graph(typed).ingredients] == ["the leek"]


def test_a_protocol_has_no_ingredients():
    assert pipeline.flow_graph(annotated("Load {the sample} onto {a column}. Centrifuge it.")).ingredients == ()


FILLING = ["600 g cherries", "150 g sugar", "15 g butter"]
CRUST = ["300 g flour", "200 g butter", "1 tbsp sugar"]
RUB = "Rub {the butter} into {the flour} and {sugar}."
TOSS = "Toss {the cherries} with {the sugar}."
DOT = "Top with {the butter}."


def listing(heading, mark="- "):
    parts = [
        [heading.format(name), *(mark + line for line in own)] for name, own in (("Filling", FILLING), ("Crust", CRUST))
    ]
    return "Pie\n\nIngredients\n\n" + "\n".join(parts[0] + parts[1]) + "\n\nMethod\n\n"


@pytest.mark.parametrize(
    "ingredients",
    [
        listing("### {}"),
        listing("For the {}:"),
        listing("**{}**"),
        listing("{} ingredients"),
        listing("- {}", mark="  - "),
        listing("For the {}", mark=""),
    ],
)
@pytest.mark.parametrize(
    "steps",
    [
        f"### Crust\n1. {RUB}\n### Filling\n2. {TOSS}\n3. {DOT}",
        f"1. Crust: {RUB}\n2. Filling: {TOSS}\n3. {DOT}",
        f"1. {RUB}\n2. {TOSS}\n3. {DOT}",
    ],
)
def test_ingredients_follow_their_subheadings(ingredients, steps):
    graph = pipeline.flow_graph(annotated(ingredients + steps))
    assert [ingredient.name for ingredient in graph.ingredients] == FILLING + CRUST
    assert [ingredient.steps for ingredient in graph.ingredients] == [(1,), (1,), (2,), (0,), (0,), (0,)]
    assert graph.ingredients[-1].subheading.endswith("Crust")


def test_a_subheading_outweighs_a_link_to_the_other_parts_butter():
    steps = "### Crust\n1. Melt {the butter}.\n### Filling\n2. Melt {the butter}."
    graph = pipeline.flow_graph(annotated(listing("### {}") + steps, "2 the butter = 1 the butter"))
    assert {found.label: found.steps for found in graph.ingredients if "butter" in found.name} == {
        "15 g butter (Filling)": (1,),
        "200 g butter (Crust)": (0,),
    }


def test_a_page_keeps_the_subheadings_among_its_ingredients(tmp_path):
    listed = ["For the filling:", *FILLING, "For the crust", *CRUST]
    page = {"@type": "Recipe", "name": "Pie", "recipeIngredient": listed, "recipeInstructions": ["Rub the butter in."]}
    (tmp_path / "pie.jsonld").write_text(json.dumps(page))
    [recipe] = pipeline.read(tmp_path / "pie.jsonld")
    assert recipe.meta["ingredients"] == FILLING + CRUST
    assert recipe.meta["subheadings"]["ingredients"] == ["For the filling"] * 3 + ["For the crust"] * 3
