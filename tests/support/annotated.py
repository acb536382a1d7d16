"""Small made-up corpora whose annotation follows rules that a head can learn."""

import random

from pipeline import Document, Link, Mention, Sentence

FOODS = ["onion", "carrot", "leek", "pepper", "apple", "potato"]
VERBS = {"wash": "coreference", "chop": "near-identity"}
AWKWARD_LABELS = [
    *("Part of", "part of", "<b>", "a_b & c", "[x]", "=1+1", "$x$", "a.b", "\x1b[2J", "größer", "1", "a|b", "'\""),
    *("links", "overall", "overall (label)", "none", "f1", "row", "Ingredient_without-state-change_associated"),
]


def build_recipe(name, steps, links, *, video=None):
    """`steps` are texts with each phrase in [brackets], or ending in * for a null. `links` are (anaphor's step,
    antecedent's step, antecedent's kind, relation); a step has one phrase or null at most."""
    words, sentences, mentions, own, whole = [], [], [], {}, {}
    for index, step in enumerate(steps):
        start = len(words)
        before, _, rest = step.rstrip("*").partition("[")
        phrase, _, after = rest.partition("]")
        words += [*before.split(), *phrase.split(), *after.split()]
        sentences.append(Sentence(start, len(words), time=(float(index), index + 1.0)))
        whole[index] = len(mentions)
        mentions.append(Mention(start, len(words), "step"))
        own[index] = len(mentions)
        if phrase:
            first = start + len(before.split())
            mentions.append(Mention(first, first + len(phrase.split())))
        elif step.endswith("*"):
            mentions.append(Mention(start, len(words), "null"))
    links = [Link(own[i], (whole if kind == "step" else own)[j], relation) for i, j, kind, relation in links]
    return Document(name, words, sentences, mentions, links, video=video or name, language="en")


def chained(labels, name="chain"):
    """No steps, nulls or times: each sentence has one mention, which points to the one before under a label."""
    count = len(labels) + 1
    words = [word for number in range(count) for word in ("see", f"thing{number}")]
    sentences = [Sentence(2 * number, 2 * number + 2) for number in range(count)]
    mentions = [Mention(2 * number + 1, 2 * number + 2) for number in range(count)]
    return Document(name, words, sentences, mentions, [Link(at + 1, at, label) for at, label in enumerate(labels)])


def _serial(seed, number):
    """A word that no other recipe has. Without it many would be copies of each other, which splits keep together."""
    return 1000 * seed + number


def recipes(count, seed=0):
    """A food points to its last mention, and a null to the step before it."""
    rng, made = random.Random(seed), []
    for number in range(count):
        first, second = rng.sample(FOODS, 2)
        again = rng.choice([0, 1])
        verb = rng.choice(list(VERBS))
        steps = [f"take [a {first}] out", f"take [a {second}] out", f"{verb} [the {(first, second)[again]}] now"]
        links = [(2, again, "phrase", VERBS[verb]), (3, 2, "step", "bridging")]
        made.append(build_recipe(f"recipe-{seed}-{number}", [*steps, f"bake {_serial(seed, number)}*"], links))
    return made


def picture_recipes(count, seed=0, colours=4):
    """Recipes that differ in a number, with each step's colour. "it" means the thing of its own step's colour."""
    rng, made = random.Random(seed), []
    for number in range(count):
        shown, meant = rng.sample(range(colours), 3), rng.randrange(3)
        steps = ["take [a thing] out"] * 3 + [f"chop [it] {_serial(seed, number)}"]
        document = build_recipe(f"picture-{seed}-{number}", steps, [(3, meant, "phrase", "coreference")])
        made.append((document, [*shown, shown[meant]]))
    return made


def dialogues(count, seed=0, turns=6):
    """I and you follow the speakers, a food corefers with itself, and "it" in "it rains" refers to nothing."""
    rng, made = random.Random(seed), []
    for number in range(count):
        words, sentences, mentions, clusters = [], [], [], {}
        for turn in range(turns):
            speaker, other = "AB"[turn % 2], "BA"[turn % 2]
            pronoun, food, start = rng.choice(["I", "you"]), rng.choice(FOODS), len(words)
            words += [pronoun, "like", "the", food, "when", "it", "rains"]
            sentences.append(Sentence(start, len(words), speaker=speaker))
            for entity, first, end in ((speaker if pronoun == "I" else other, 0, 1), (food, 2, 4)):
                clusters.setdefault(entity, []).append(len(mentions))
                mentions.append(Mention(start + first, start + end))
            mentions.append(Mention(start + 5, start + 6, referring=False))
        made.append(Document(f"dialogue-{seed}-{number}", words, sentences, mentions, clusters=list(clusters.values())))
    return made
