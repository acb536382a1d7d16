"""What a text is taken for when no model is named."""

import pytest

from features.language.genres import genre_of, is_cooking
from storage.formats.textfile import EITHER
from tests.support.corpora import sentence_texts
from workflows.corpus.given import read_texts
from workflows.corpus.reading import read

STORY = "My grandmother kept a small hotel by the lake, and every summer we went there by train. " * 40


def captions(*lines):
    cues = [f"00:{2 * number:02}.000 --> 00:{2 * number + 2:02}.000\n{line}\n" for number, line in enumerate(lines)]
    return "\n".join(["WEBVTT\n", *cues])


TEXTS = {
    "recipe": [
        "Chop the leek.",
        "Boil an egg",
        "Peel the celeriac and grate it.",
        "Mix well. Bake it for an hour.",
        "skin\ncut the salmon\nwrap it",
        "cut the bread\nbutter it\nadd ham",
        "In a large bowl, whisk the eggs. When they foam, fold in the flour.",
        "First you melt the butter, and then you stir in the flour. It thickens quickly.",
        "Mojito\n\nMuddle the mint with the lime. Top up with soda.",
        "Flatbread\nIngredients\n- flour\n- water\nMethod\nThe flour is mixed with the water. It is then baked.",
        f"{STORY}\n\nIngredients:\n2 eggs\n100 g flour\n\nWhisk the eggs. Add the flour.",
        f"{STORY}\n\nMelt the butter and fry the onion. Add the rice and stir it. Pour in the stock, and simmer.",
        "The eggs are whisked until pale. Then the flour is folded in.",
        "Oven to 200. Chicken thighs in a tray with garlic. 40 minutes. Baste once.",
        "Dough: mix flour and yeast.\nSauce: simmer the tomatoes.\nAssembly: roll it out and bake it.",
        "Die Zwiebeln schälen und würfeln. Das Öl in einer Pfanne erhitzen und die Zwiebeln darin anbraten.",
    ],
    "spoken recipe": [
        captions("Hi everyone.", "Welcome back.", "I'm going to slice the onions.", "Now I'm frying them in butter."),
        captions("<v Chef>First, chop the onions.", "<v Host>How fine?", "<v Chef>Very fine. Then fry them."),
        captions("so we put the rice in the pot", "and then we add some water"),
        captions("hi guys", "so the wok is hot", "the eggs go in", "and in goes the rice"),
        captions("hey guys so we add the salt", "i like a hot pan, a very hot pan " * 3, "you could too", "we fry it"),
        captions("hey guys", "leek carrot finely sliced", "stir fried in sesame oil", "rice mixed with garlic"),
        "Chef: Now we add the garlic.\nHost: Lovely.\nChef: Stir it, and pour in the wine.",
    ],
    "how-to": [
        "1. Load the sample onto a spin column.\n2. Centrifuge for 1 min.\n3. Add 500 µl buffer.\n4. Do not vortex.",
        "Loosen the nuts. Jack up the car and remove the wheel. Put it aside.",
        "Open the settings. Click Accounts, and choose your name.",
        "Dig a hole in the garden. Plant the tomato seedling, and cover its roots with soil.",
        "First you cross the wide end over. Then you bring it up. Finally you pull it down.",
        captions("I'll show you how to hang a shelf.", "I've got my drill here.", "We're going to mark two holes."),
        "Fold the paper in half. Unfold it. Turn it over.",
        "Dissolve the yeast extract and the salt in water. Add the agar. Autoclave the flask.",
    ],
    "conversation": [
        "Customer: Hi, I ordered a lamp last week.\nAgent: I'll ask Dana to trace it.",
        "Ann: What's for dinner?\nBo: I could roast the chicken. Can you peel the potatoes?\nAnn: Sure. I'll get wine.",
        "Ann: I fried the fish and baked a cake yesterday.\nBo: Was it good?\nAnn: It needed salt.",
        "Ann: Let's cook pasta tonight.\nBo: Add garlic to the list.\nAnn: We have some.\nBo: Good. I love it.",
        "Ann: The menu. I'll add the salmon.\nBo: We drop the chicken.\nAnn: I'll remove the soup. Dana prints it.",
        "Agent: Open the app. Click Reset.\nCustomer: I did that.",
        "Notes of our call\nIt was short.\nTwo came.\nNobody was late.\nAnn: Hi.\nBo: Hello.\nAnn: Bye.",
    ],
    "prose": [
        "She left.",
        "Hello",
        "Tom lost his keys. He found them later.",
        "Yesterday the mayor resigned. However the council stayed.",
        "Marie Curie moved to Paris in 1891. She studied physics there.",
        "Pizza comes from Naples. Bakers there knead the dough, top it with tomatoes, and bake it in a wood oven.",
        "Mary baked a cake. She put it on the table, and her son ate it.",
        "The soup was too salty, but we loved the roast duck. Its sauce had orange in it.",
        "Great pizza! Try the garlic bread. Avoid the salad. Tony makes the dough himself.",
        "Five stars. The chicken is fried to order and the rice is steamed. We waited ten minutes.",
        "We bake our bread every morning and we grind our own flour. Our customers love it.",
        '"Pass the salt," said Tom. "Put the kettle on." She cut the bread.',
        "Mark loves his dog.",
        "Pat took the bus.",
        "# Risotto\n\n## Ingredients\n\nIt has rice and butter. Milan prefers saffron.",
        "Rice is a grass. Salt is a mineral. Heat can change both.",
        captions("Today we look at Newton.", "He wrote three laws.", "Let's take the first of them."),
        captions("<v Prof>Bread is very old.", "<v Prof>Egyptians baked it, and they paid workers with it."),
    ],
}


@pytest.mark.parametrize(("genre", "text"), [(genre, text) for genre, texts in TEXTS.items() for text in texts])
def test_a_text_is_taken_for_its_genre(genre, text):
    [document] = read_texts(text, EITHER)
    assert genre_of(document) == genre
    if genre in ("recipe", "spoken recipe", "how-to"):
        assert is_cooking(document) == (genre != "how-to")


def test_prose_keeps_all_its_words_and_is_not_cut_into_actions():
    text = (
        "# Curie\nThe result was clear: she had found a new element, and so she wrote to\n"
        "Paris and **asked** for more.\n\nHer later life\nShe taught.\n- A prize\n- Another"
    )
    [document] = read_texts(text, EITHER)
    assert sentence_texts(document) == [
        "Curie",
        "The result was clear : she had found a new element , and so she wrote to Paris and asked for more .",
        "Her later life",
        "She taught .",
        "A prize",
        "Another",
    ]
    assert {sentence.speaker for sentence in document.sentences} == {None}
    assert [text[start:end] for start, end in document.offsets] == list(document.words)


def test_speech_without_speakers_has_steps_only_if_it_instructs(tmp_path):
    (tmp_path / "a.vtt").write_text(captions("They came, and saw it."))
    (tmp_path / "b.vtt").write_text(captions("Chop the leek, and fry it."))
    lecture, recipe = read(tmp_path)
    assert sentence_texts(lecture) == ["They came , and saw it ."]
    assert sentence_texts(recipe) == ["Chop the leek", "fry it"]


@pytest.mark.parametrize(
    "text",
    [
        "Ann Lee\nIs it free?\n\nBo\nIt is.\n\nAnn Lee\nGood.",
        "Ann Lee  10:15 AM\nIs it free?\nBo  10:16 AM\nIt is.\nAnn Lee  10:17 AM\nGood.",
        "10:01:02\t From Ann Lee to Everyone:\n\tIs it free?\n10:01:30 From  Bo : It is.\n10:02 From Ann Lee : Good.",
        "Fair - Transcript\n00:00:00\nAnn Lee: Is it free?\nBo: It is.\nAnn Lee: Good.\n"
        "This\xa0editable\xa0transcript was computer generated and might contain errors.",
    ],
)
def test_a_chat_as_it_is_copied_is_no_prose(text):
    [chat] = read_texts(text, EITHER)
    assert sentence_texts(chat) == ["Is it free ?", "It is .", "Good ."]
    assert [sentence.speaker for sentence in chat.sentences] == ["Ann Lee", "Bo", "Ann Lee"]


@pytest.mark.parametrize("text", ["Update: She left.", "Title: Bread\nAuthor: Ann\n\nIt rose.\nNote: It fell."])
def test_the_labels_of_an_article_are_no_speakers(text):
    [article] = read_texts(text, EITHER)
    assert (genre_of(article), {sentence.speaker for sentence in article.sentences}) == ("prose", {None})
