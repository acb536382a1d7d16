"""Time the default `train`, or the workflow `encoders`, beside another checkout's, from one full cache.

    git worktree add ../baseline COMMIT
    python -m benchmarks.training train DIR --cache CACHE --baseline ../baseline
    python -m benchmarks.training grid DIR --cache CACHE --baseline ../baseline [--encoders 1]

DIR holds chop-and-change. What CACHE lacks is extracted before any clock starts. `train` also times `predict` on the
test set with the model that it made, and scores it. `--encoders N` cuts the grid to its first N encoders, of five
cells each.
"""

import json
import tempfile
import tomllib
import warnings
from argparse import Namespace
from pathlib import Path

import pipeline
from benchmarks.measuring import THIS_CHECKOUT, Run, argument_parser, describe_machine, run_pipeline

_WORKFLOW = tomllib.loads((THIS_CHECKOUT / "workflows/bundled/workflows/encoders.toml").read_text("utf-8"))
_ENCODERS = _WORKFLOW["axes"]["text_model"]


def time_train(checkout: Path, options: Namespace, scratch: Path) -> dict[str, Run]:
    train, test = options.data / "chop-and-change/train", options.data / "chop-and-change/test"
    extracted = pipeline.extract([train, test], cache=options.cache, text_model=_ENCODERS[0])
    assert extracted.text_set is not None
    vectors = ["--cache", options.cache, "--text-features", extracted.text_set.digest]
    model, predicted = scratch / "model", scratch / "predicted.jsonl"
    runs = {
        "train": run_pipeline("train", train, *vectors, "--out", model, checkout=checkout),
        "predict": run_pipeline("predict", test, *vectors, "--model", model, "--out", predicted, checkout=checkout),
    }
    print(f"{checkout}: link F1 {100 * pipeline.score(test, predicted).to_json()['links']['f1']:.1f}")
    return runs


def time_grid(checkout: Path, options: Namespace, scratch: Path) -> dict[str, Run]:
    encoders = _ENCODERS[: options.encoders]
    for encoder in encoders:
        pipeline.extract(options.data / _WORKFLOW["train"], cache=options.cache, text_model=encoder)
    workflow = scratch / "encoders.toml"
    lines = [f'train = "{_WORKFLOW["train"]}"', f"folds = {_WORKFLOW['folds']}", "[axes]"]
    workflow.write_text("\n".join([*lines, f"text_model = {json.dumps(encoders)}"]), "utf-8")
    places = ["--data", options.data, "--cache", options.cache, "--out", scratch / "out"]
    run = run_pipeline("run", workflow, *places, "--from", "train", checkout=checkout)
    print(run.output)  # The table of F1.
    return {"run": run}


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("work", choices=("train", "grid"))
    parser.add_argument("data", type=Path, metavar="DIR")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--baseline", type=Path, required=True, metavar="CHECKOUT")
    parser.add_argument("--encoders", type=int, default=len(_ENCODERS), metavar="N")
    options = parser.parse_args()
    options.data, options.cache = options.data.absolute(), options.cache.absolute()
    if not (options.baseline / "pipeline" / "__init__.py").is_file():
        parser.error(f"{options.baseline} is not a checkout of this project")
    warnings.simplefilter("ignore", pipeline.PipelineWarning)
    print(describe_machine())

    time_work = time_train if options.work == "train" else time_grid
    with tempfile.TemporaryDirectory() as scratch:
        ours = time_work(THIS_CHECKOUT, options, Path(scratch))
    with tempfile.TemporaryDirectory() as scratch:
        theirs = time_work(options.baseline.absolute(), options, Path(scratch))
    for command, run in ours.items():
        ratio = theirs[command].wall_s / run.wall_s
        print(f"{command}: {run}; the baseline {theirs[command]}; {ratio:.2f} times as fast")


if __name__ == "__main__":
    main()
