import re
from dataclasses import replace
from itertools import pairwise, product
from random import Random

import pytest

from pipeline import Document, Link, Mention, Sentence
from pipeline.render.html.figure import draw_figure
from pipeline.render.html.lines import CELL
from workflows.report.sheets import unjudged


def tangled(random):
    """Long steps, overlapping phrases, and links in every direction."""
    words, sentences, mentions = [], [], []
    for _ in range(6):
        start = len(words)
        words += random.choices(["a", "the", "courgette", "白菜", "simmer"], k=random.randint(1, 30))
        sentences.append(Sentence(start, len(words)))
        mentions += [Mention(start, len(words), kind) for kind in ("step", "null")]
        for first in random.choices(range(start, len(words)), k=3):
            mentions.append(Mention(first, min(first + random.randint(1, 14), len(words))))
    links = [Link(*random.choices(range(len(mentions)), k=2), "bridging") for _ in range(15)]
    return Document("tangle", words, sentences, mentions, links)


def corners(arrow):
    return [(float(x), float(y)) for x, y in re.findall(r"[MLQ](-?[\d.]+) (-?[\d.]+)", arrow.path)]


@pytest.mark.parametrize("seed", range(20))
def test_arrows_join_their_mentions_and_cross_no_word(seed):
    figure = draw_figure(unjudged(tangled(Random(seed))), {}, width=820)
    assert figure.arrows
    for arrow in figure.arrows:
        points = corners(arrow)
        for (x, y), mark in (points[0], arrow.tie.anaphor), (arrow.tip, arrow.tie.antecedent):
            boxes = figure.lines.boxes[mark.end]
            assert any(box.left < x < box.right and abs(abs(y - figure.ys[box.line]) - 12) < 0.1 for box in boxes)
        assert all(0 < x < figure.width and 0 < y < figure.height for x, y in points)
        for ((x1, y1), (x2, y2)), middle in product(pairwise(points), figure.ys):
            crosses_line = min(y1, y2) < middle + 11 and max(y1, y2) > middle - 11
            assert not crosses_line or max(x1, x2) < figure.steps[0].box.left


@pytest.mark.parametrize("seed", range(5))
def test_long_steps_wrap_and_no_words_overlap(seed):
    recipe = tangled(Random(seed))
    figure = draw_figure(unjudged(recipe), {}, width=820)
    assert [word for line in figure.lines.lines for _, word in line.words if word != "∅"] == list(recipe.words)
    for line in figure.lines.lines:
        for (x, word), (following, _) in pairwise([*line.words, (figure.frames_x, "")]):
            assert x + CELL * (4 if word == "白菜" else len(word)) < following


def test_the_arrows_of_one_anaphor_do_not_cross_each_other():
    mentions = [Mention(at, at + 1) for at in range(4)]
    recipe = Document("mix", ["salt", "pepper", "courgette", "them"], [Sentence(0, 3), Sentence(3, 4)], mentions)
    recipe = replace(recipe, links=[Link(3, 1, "coreference"), Link(3, 2, "coreference")])
    near, far = (corners(arrow) for arrow in draw_figure(unjudged(recipe), {}, width=820).arrows)
    assert near[0][0] < far[0][0] and near[2][1] < far[2][1]
