"""Time training, prediction and grids beside an earlier checkout, as whole commands on the same cores.

    git worktree add ../baseline 2522975
    python -m benchmarks.heads --baseline ../baseline --data DIR --work DIR [PART ...]

--data holds chop-and-change/, mmar/en_train/, model-labelled/ and codi-crac-2022/. --work keeps their caches for next
time. Use a quiet machine.
"""

import argparse
import tempfile
import warnings
from pathlib import Path

import pipeline
from benchmarks.extraction import machine
from benchmarks.training import commands

PARTS = {
    "train": commands.train,
    "dialogue": commands.dialogue,
    "predict": commands.predict,
    "warm": commands.warm,
    "long": commands.long_recipe,
    "grid": commands.grid,
    "memory": commands.memory,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    for name in ("--baseline", "--data", "--work"):
        parser.add_argument(name, type=lambda path: Path(path).absolute(), required=True, metavar="DIR")
    parser.add_argument("--seeds", type=int, default=3, help="for train, dialogue and grid")
    parser.add_argument("--baseline-seeds", type=int, default=3, help="for train and dialogue")
    options = parser.parse_args()
    if strangers := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(strangers)}")

    warnings.simplefilter("ignore", pipeline.PipelineWarning)
    print(machine.describe(), flush=True)
    options.work.mkdir(parents=True, exist_ok=True)
    for part in options.parts or PARTS:
        print(f"\n## {part}", flush=True)
        with tempfile.TemporaryDirectory(dir=options.work) as scratch:
            for line in PARTS[part](options, Path(scratch)):
                print(line, flush=True)


if __name__ == "__main__":
    main()
