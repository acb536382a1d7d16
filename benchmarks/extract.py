"""Time `pipeline extract` beside the scripts that it replaces. Every contestant is a whole process, start-up included.

    python -m benchmarks.extract --work DIR                    # everything
    python -m benchmarks.extract --work DIR video text rerun   # parts named together share their cold runs

DIR keeps the generated inputs (1 GB) for next time; `prepare` makes them and times nothing. Use a quiet machine.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.extraction import feeding, growth, machine, speed
from benchmarks.extraction.bench import Bench, Options
from features.frames.spec import DEFAULT_VISION_MODEL

PARTS = {
    "video": speed.video,
    "ceiling": speed.ceiling,
    "text": speed.text,
    "rerun": speed.rerun,
    "keyframes": speed.keyframes,
    "layout": speed.layout,
    "stand-in": feeding.stand_in,
    "scale": growth.scale,
    "planning": growth.planning,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"prepare, {', '.join(PARTS)}")
    add("--work", type=Path, required=True, metavar="DIR", help="where the generated inputs are kept")
    add("--recipes", type=Path, nargs="+", default=[], metavar="CORPUS", help="for text: Chop and Change, both splits")
    add("--videos", type=int, default=16, help="for video and rerun; scale takes as many, and ten times as many")
    add("--subset", type=int, default=4, help="videos for keyframes and layout")
    add("--seconds", type=int, default=240, help="the length of each video, 30 or more")
    add("--height", type=int, default=720, help="the height of their frames")
    add("--items", type=int, default=100_000, help="the size of the cache for planning")
    add("--text-model", default="google-bert/bert-large-uncased")
    add("--vision-model", default=DEFAULT_VISION_MODEL, help="a transformers ViT")
    arguments = vars(parser.parse_args())
    parts = arguments.pop("parts") or list(PARTS)
    if strangers := set(parts) - {"prepare", *PARTS}:
        parser.error(f"no such part: {', '.join(strangers)}")
    options = Options(**arguments | {"work": arguments["work"].absolute()})
    if "text" in parts and not options.recipes:
        parser.error("the text part needs --recipes")

    print(machine.describe(), flush=True)
    options.work.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=options.work, prefix="run-") as scratch:
        bench = Bench(options, Path(scratch))
        for part in parts:
            print(f"\n## {part}", flush=True)
            for line in (PARTS | {"prepare": growth.prepare})[part](bench):
                print(line, flush=True)


if __name__ == "__main__":
    main()
