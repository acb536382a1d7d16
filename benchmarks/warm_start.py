"""What `train --init recipe` gains on 20 recipes that follow other guidelines, those of MMAR.

    python -m benchmarks.warm_start DIR --cache runs/warm-start

The bundled model learnt most of MMAR's recipes under other labels. So the scored ones are those that are also in Chop
and Change test, which it never saw, and the 20 are the first of the others.
"""

import warnings
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, stdev

import pipeline
from benchmarks.measuring import argument_parser

_TRAINING_RECIPES = 20
_SEEDS = (0, 1, 2)


def print_scores(name: str, models: Sequence[pipeline.Model], test: Sequence[pipeline.Document], cache: Path) -> None:
    reports = [pipeline.score(test, model.predict(test, cache=cache)) for model in models]
    assert not any(report.leaked for report in reports)
    links = [100 * report.to_json()["links"]["f1"] for report in reports]
    relations = [100 * report.to_json()["relations"]["overall"]["f1"] for report in reports]
    print(f"{name}: links {_mean_and_spread(links)}, relations {_mean_and_spread(relations)}")


def _mean_and_spread(scores: Sequence[float]) -> str:
    spread = f" ± {stdev(scores):.1f}" if len(scores) > 1 else ""
    return f"{fmean(scores):.1f}{spread}"


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("data", type=Path, help="holds mmar/ and chop-and-change/")
    parser.add_argument("--cache", type=Path, required=True)
    options = parser.parse_args()
    warnings.simplefilter("ignore", pipeline.PipelineWarning)

    unseen = {recipe.video for recipe in pipeline.read(options.data / "chop-and-change/test")}
    recipes = sorted(pipeline.read(options.data / "mmar/en_train"), key=lambda recipe: recipe.id)
    test = [recipe for recipe in recipes if recipe.video in unseen]
    train = [recipe for recipe in recipes if recipe.video not in unseen][:_TRAINING_RECIPES]
    pipeline.extract([*train, *test], cache=options.cache)

    print(f"F1 from raw words on {len(test)} recipes")
    print_scores("the bundled model", [pipeline.load("recipe")], test, options.cache)
    for name, init in (("trained on the 20 alone", None), ("--init recipe", "recipe")):
        models = [
            pipeline.train(train, cache=options.cache, init=init, visual_features="none", seed=seed) for seed in _SEEDS
        ]
        print_scores(name, models, test, options.cache)


if __name__ == "__main__":
    main()
