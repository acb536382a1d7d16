"""How well `split_actions` finds the steps of Chop and Change: `python -m benchmarks.actions DATA`.

DATA holds `chop-and-change/train` and `youcook2/`. The test recipes are not read.
"""

import sys
import warnings
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import pipeline
from features.language.actions import split_actions

Words = tuple[str, ...]
Case = tuple[Words, list[Words]]
"""A sentence, and the steps that the corpus has for it."""

JOINERS = ("and", "then", ",")


def steps(document: pipeline.Document) -> list[Words]:
    return [tuple(word.lower() for word in document.words[each.start : each.end]) for each in document.sentences]


def segments(document: pipeline.Document) -> Iterator[tuple[object, list[Words]]]:
    timed = zip(document.sentences, steps(document), strict=True)
    for time, group in groupby(timed, key=lambda pair: pair[0].time):
        yield time, [step for _, step in group]


def content(words: Words) -> Words:
    return tuple(word for word in words if word not in JOINERS)


def cuts(parts: Sequence[Words]) -> set[int]:
    """Where steps start, counted in words other than joiners."""
    return {sum(len(content(part)) for part in parts[:index]) for index in range(1, len(parts))}


def split(words: Words) -> list[Words]:
    return steps(split_actions(pipeline.Document("", words, (pipeline.Sentence(0, len(words)),))))


def measure(cases: Sequence[Case]) -> dict[str, float]:
    pairs = [(cuts(split(words)), cuts(gold)) for words, gold in cases]
    right = sum(len(found & gold) for found, gold in pairs)
    found, gold = (sum(len(pair[side]) for pair in pairs) for side in (0, 1))
    return {
        "segments": len(cases),
        "cuts": gold,
        "precision": right / found,
        "recall": right / gold,
        "f1": 2 * right / (found + gold),
        "segments right": sum(found == gold for found, gold in pairs) / len(pairs),
    }


def cases(data: Path) -> dict[str, list[Case]]:
    with warnings.catch_warnings(action="ignore"):
        train = pipeline.read(data / "chop-and-change" / "train")
        youcook2 = pipeline.read(data / "youcook2")
    captions = {(each.video, time): group[0] for each in youcook2 for time, group in segments(each)}
    gold = [(captions.get((each.video, time), ()), group) for each in train for time, group in segments(each)]
    return {
        "rejoined with `and`": [(sum((("and", *step) for step in group), ())[1:], group) for _, group in gold],
        "rejoined with nothing": [(sum(group, ()), group) for _, group in gold],
        # Where the annotators also reworded a caption, its cuts cannot be placed.
        "the caption itself": [(words, group) for words, group in gold if content(words) == content(sum(group, ()))],
    }


if __name__ == "__main__":
    for name, each in cases(Path(sys.argv[1])).items():
        print(f"{name}:", ", ".join(f"{key} {value:.4g}" for key, value in measure(each).items()))
