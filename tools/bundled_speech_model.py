"""Rebuild the bundled model for a cook's speech from the bundled recipe model. `benchmarks.speech` scores it."""

import argparse
import random
from dataclasses import replace
from pathlib import Path

import pipeline
from pipeline.render.terminal.progress import show_progress
from storage.model_folder import read_model, write_model
from tools.bundled_model import halve
from tools.clips import as_clip
from tools.labels import narrations, written_recipes
from tools.mention_types import with_types
from workflows.bundled import MODELS
from workflows.splits import hold_out

_SETTINGS = {"epochs": 8, "mention_epochs": 6}
_CLIPS_PER_RECIPE = 2
_THRESHOLDS = {"step": 0.22, "mention": 0.2, "link": 0.16}
"""The heads are less sure of real speech than of the written narrations, on which `train` chooses higher ones.

These were chosen on the thirty labelled transcripts and the share `settings` of `benchmarks.speech`.
"""


def clips() -> list[pipeline.Document]:
    """They are the same for every seed, so that their vectors are computed once."""
    draw = random.Random(0)
    recipes = written_recipes()
    return [as_clip(recipe, number, draw) for number in range(_CLIPS_PER_RECIPE) for recipe in recipes]


def build(cache: Path, out: Path, *, init: str, seed: int) -> None:
    """The terms of the real transcripts allow no bundled model, so it learns from speech that was written for it."""
    train, dev = hold_out(narrations(), fraction=0.125, fold=0)
    train = [*train, *clips()]
    with show_progress() as progress:
        pipeline.extract([*train, *dev], cache=cache, progress=progress)
        pipeline.train(
            with_types(train),
            dev=with_types(dev),
            init=init,
            cache=cache,
            out=out,
            settings=_SETTINGS,
            visual_features="none",
            seed=seed,
            progress=progress,
        )
    halve(out)
    set_thresholds(out)


def set_thresholds(folder: Path) -> None:
    record, weights = read_model(folder)
    write_model(folder, replace(record, thresholds={**record.thresholds, **_THRESHOLDS}), weights)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, default=Path("runs/bundled-model"), help="where the word vectors go")
    parser.add_argument("--out", type=Path, default=MODELS / "spoken-recipe", help="the model folder")
    parser.add_argument("--init", default=str(MODELS / "recipe"), help="the model to start from")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    try:
        build(options.cache, options.out, init=options.init, seed=options.seed)
    except pipeline.PipelineError as error:
        parser.exit(1, f"error: {error}\n")


if __name__ == "__main__":
    main()
