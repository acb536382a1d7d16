"""Time `extract`, `train` and `predict` with their defaults, as whole commands, and score the predictions.

    python -m benchmarks.commands chop-and-change/train chop-and-change/test
    git worktree add ../baseline COMMIT && python -m benchmarks.commands TRAIN TEST --baseline ../baseline

A baseline is any other checkout of this project. It runs with the same libraries, but its own cache and model.
"""

import tempfile
import warnings
from argparse import Namespace
from pathlib import Path

import pipeline
from benchmarks.measuring import THIS_CHECKOUT, Run, argument_parser, describe_machine, run_pipeline


def run_commands(checkout: Path, options: Namespace, scratch: Path) -> dict[str, Run]:
    cache = scratch / "cache"
    model = scratch / "model"
    predicted = scratch / "predicted.jsonl"
    commands = {
        "extract": [options.train, options.test, "--text-model", options.text_model],
        "train": [options.train, "--out", model, "--seed", options.seed],
        "predict": [options.test, "--model", model, "--out", predicted],
    }
    runs = {}
    for command, arguments in commands.items():
        runs[command] = run_pipeline(command, *arguments, "--cache", cache, checkout=checkout)
        print(f"  {command}: {runs[command]}", flush=True)

    scores = pipeline.score(options.test, predicted).to_json()
    metric = "links" if "links" in scores else "conll"
    print(f"  {metric} F1: {100 * scores[metric]['f1']:.1f}")
    return runs


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("train", type=Path, help="the corpus to train on")
    parser.add_argument("test", type=Path, help="the corpus to predict")
    parser.add_argument("--baseline", type=Path, metavar="CHECKOUT")
    parser.add_argument("--text-model", default="google-bert/bert-base-uncased")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.baseline and not (options.baseline / "pipeline" / "__init__.py").is_file():
        parser.error(f"{options.baseline} is not a checkout of this project")
    warnings.simplefilter("ignore", pipeline.PipelineWarning)
    print(describe_machine())

    print("this checkout")
    with tempfile.TemporaryDirectory() as scratch:
        ours = run_commands(THIS_CHECKOUT, options, Path(scratch))
    if not options.baseline:
        return

    print(options.baseline)
    with tempfile.TemporaryDirectory() as scratch:
        theirs = run_commands(options.baseline.absolute(), options, Path(scratch))
    for command in ours:
        print(f"{command} is {theirs[command].wall_s / ours[command].wall_s:.2f} times as fast as the baseline's")


if __name__ == "__main__":
    main()
