"""Rebuild the bundled recipe model from Chop and Change train, and print its scores on the test set."""

import argparse
from dataclasses import replace
from pathlib import Path

import pipeline
from pipeline.render.terminal.progress import show_progress
from tools.punctuation import punctuated
from workflows.predict.loading import BUNDLED_MODEL

_SETTINGS = {"epochs": 10, "mention_epochs": 8}
"""Fewer than the preset's, since an epoch meets each recipe twice."""


def build(train: Path, cache: Path, out: Path) -> None:
    """The corpus has next to no punctuation and users' recipes do, so the model sees each recipe both ways."""
    recipes = pipeline.read(train)
    both = [*recipes, *(replace(punctuated(each, commas=True), id=f"{each.id}.punctuated") for each in recipes)]
    with show_progress() as progress:
        extracted = pipeline.extract(both, cache=cache, progress=progress)
        pipeline.train(
            both,
            cache=cache,
            out=out,
            preset="recipe",
            settings=_SETTINGS,
            text_features=extracted.text_set,
            visual_features="none",
            progress=progress,
        )


def print_scores(test: Path, cache: Path, folder: Path) -> None:
    model, recipes = pipeline.load(folder), list(pipeline.read(test))
    written = [punctuated(recipe, commas=False) for recipe in recipes]
    for spelling, gold in (("as published", recipes), ("sentence case and full stops", written)):
        for start, gold_mentions in (("gold mentions", True), ("raw words", False)):
            scores = pipeline.score(gold, model.predict(gold, cache=cache, gold_mentions=gold_mentions)).to_json()
            shown = {"links": scores["links"], "relations": scores["relations"]["overall"]}
            shown |= {} if gold_mentions else {"mentions": scores["mentions"]}
            print(f"{spelling}, {start}:", ", ".join(f"{name} {100 * each['f1']:.1f}" for name, each in shown.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder given to `pipeline fetch` as --out")
    parser.add_argument("--cache", type=Path, default=Path("runs/bundled-model"), help="where the word vectors go")
    parser.add_argument("--out", type=Path, default=BUNDLED_MODEL, help="the model folder")
    parser.add_argument("--score-only", action="store_true", help="score the model at --out without rebuilding it")
    options = parser.parse_args()
    corpus = options.data / "chop-and-change"
    try:
        if not options.score_only:
            build(corpus / "train", options.cache, options.out)
        print_scores(corpus / "test", options.cache, options.out)
    except pipeline.PipelineError as error:
        parser.exit(1, f"error: {error}\n")


if __name__ == "__main__":
    main()
