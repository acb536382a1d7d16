"""Time training from the cache beside what it replaces.

    python -m benchmarks.train --data DIR --recipe-cache DIR --dialogue-cache DIR [PART ...]

DIR holds chop-and-change/ and codi-crac-2022/. The recipe cache holds BERT-large features of the training recipes, and
the dialogue cache BERT-base features of CODI-CRAC. Use a quiet machine.
"""

import argparse
import warnings
from pathlib import Path

import pipeline
from benchmarks.extraction import machine
from benchmarks.training import dialogues, recipes

PARTS = {
    "epoch": recipes.epoch,
    "pairs": recipes.pairs,
    "model": recipes.model,
    "two-stage": dialogues.two_stage,
    "long": dialogues.long_document,
    "meeting": dialogues.meeting,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    add("--data", type=Path, required=True, metavar="DIR")
    add("--recipe-cache", type=Path, metavar="DIR", help="for epoch, pairs and model")
    add("--dialogue-cache", type=Path, metavar="DIR", help="for two-stage and long")
    add("--recipes", type=int, default=64, help="how many recipes epoch and pairs use")
    add("--words", type=int, default=60_000, help="the length of the long document")
    options = parser.parse_args()
    parts = options.parts or list(PARTS)
    for part in parts:
        if part not in PARTS:
            parser.error(f"no such part: {part}")
        cache = "recipe" if PARTS[part].__module__ == recipes.__name__ else "dialogue"
        if part != "meeting" and getattr(options, f"{cache}_cache") is None:
            parser.error(f"the {part} part needs --{cache}-cache")

    warnings.simplefilter("ignore", pipeline.PipelineWarning)
    print(machine.describe(), flush=True)
    for part in parts:
        print(f"\n## {part}", flush=True)
        for line in PARTS[part](options):
            print(line, flush=True)


if __name__ == "__main__":
    main()
