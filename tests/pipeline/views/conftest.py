from dataclasses import replace

import pytest

from pipeline import Link, Mention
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
