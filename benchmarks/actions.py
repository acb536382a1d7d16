"""How well `split_actions` finds the steps of Chop and Change: `python -m benchmarks.actions DATA`.

DATA holds `chop-and-change/train` and `youcook2/`. The test recipes are not read.
"""

import sys
import warnings
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, groupby
from pathlib import Path

import pipeline

Words = tuple[str, ...]
Case = tuple[Words, list[Words]]
"""A sentence, and the steps that the corpus has for it."""

_JOINERS = ("and", "then", ",")


def steps_of(document: pipeline.Document) -> list[Words]:
    words = tuple(word.lower() for word in document.words)
    return [words[step.start : step.end] for step in document.sentences]


def steps_by_time(document: pipeline.Document) -> Iterator[tuple[object, list[Words]]]:
    """The annotators cut a caption into steps, which all keep its time."""
    timed = zip(document.sentences, steps_of(document), strict=True)
    for time, group in groupby(timed, key=lambda pair: pair[0].time):
        yield time, [step for _, step in group]


def without_joiners(words: Words) -> Words:
    return tuple(word for word in words if word not in _JOINERS)


def cuts(steps: Sequence[Words]) -> set[int]:
    """Where the steps after the first start, counted in words other than joiners."""
    return set(accumulate(len(without_joiners(step)) for step in steps[:-1]))


def measure(cases: Sequence[Case]) -> dict[str, float]:
    found_count = gold_count = right_count = segments_right = 0
    for words, gold_steps in cases:
        sentence = pipeline.Document("", words, (pipeline.Sentence(0, len(words)),))
        found = cuts(steps_of(pipeline.split_actions(sentence)))
        gold = cuts(gold_steps)
        found_count += len(found)
        gold_count += len(gold)
        right_count += len(found & gold)
        if found == gold:
            segments_right += 1
    return {
        "segments": len(cases),
        "cuts": gold_count,
        "precision": right_count / found_count,
        "recall": right_count / gold_count,
        "f1": 2 * right_count / (found_count + gold_count),
        "segments right": segments_right / len(cases),
    }


def cases(data: Path) -> dict[str, list[Case]]:
    """Three ways to get the sentence that a segment's steps were cut from."""
    with warnings.catch_warnings(action="ignore"):
        recipes = pipeline.read(data / "chop-and-change" / "train")
        youcook2 = pipeline.read(data / "youcook2")
    captions = {}
    for document in youcook2:
        for time, sentences in steps_by_time(document):
            captions[document.video, time] = sentences[0]

    with_and, with_nothing, as_captioned = [], [], []
    for recipe in recipes:
        for time, steps in steps_by_time(recipe):
            joined_by_and = steps[0]
            for step in steps[1:]:
                joined_by_and += ("and", *step)
            with_and.append((joined_by_and, steps))
            joined = tuple(chain(*steps))
            with_nothing.append((joined, steps))
            # Where the annotators also reworded a caption, its cuts cannot be placed.
            caption = captions.get((recipe.video, time), ())
            if without_joiners(caption) == without_joiners(joined):
                as_captioned.append((caption, steps))
    return {"rejoined with `and`": with_and, "rejoined with nothing": with_nothing, "the caption itself": as_captioned}


def main() -> None:
    for name, sentences in cases(Path(sys.argv[1])).items():
        figures = ", ".join(f"{key} {value:.4g}" for key, value in measure(sentences).items())
        print(f"{name}: {figures}")


if __name__ == "__main__":
    main()
