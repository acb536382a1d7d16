"""How the time and memory of `pipeline extract` grow with ten times the corpus.

    python -m benchmarks.growth --work DIR

The encoders are small and random, and the videos have 72 lines, so that encoding hides none of the other costs.
"""

import tempfile
from pathlib import Path

import pipeline
from benchmarks.footage import make_videos, recipes_for
from benchmarks.measuring import THIS_CHECKOUT, Run, argument_parser, describe_machine, run_pipeline

_SMALL_ENCODERS = THIS_CHECKOUT / "tests" / "fixtures" / "format-1" / "encoders"
_VIDEO_S = 240
_HEIGHT = 72


def extract(work: Path, video_count: int) -> Run:
    videos = make_videos(work, count=video_count, seconds=_VIDEO_S, height=_HEIGHT)
    with tempfile.TemporaryDirectory(dir=work) as folder:
        scratch = Path(folder)
        pipeline.write(recipes_for(videos, seconds=_VIDEO_S), scratch / "recipes.jsonl")
        inputs = [scratch / "recipes.jsonl", "--videos", videos[0].parent]
        encoders = ["--text-model", _SMALL_ENCODERS / "text", "--vision-model", _SMALL_ENCODERS / "vision"]
        return run_pipeline("extract", *inputs, *encoders, "--cache", scratch / "cache", "--device", "cpu", "--json")


def working_s(run: Run) -> float:
    """The time after start-up."""
    seconds: dict[str, float] = run.report["seconds"]
    return seconds["elapsed"] - seconds["start"]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--work", type=Path, required=True, metavar="DIR", help="where the generated videos are kept")
    parser.add_argument("--videos", type=int, default=16, help="in the smaller corpus")
    options = parser.parse_args()
    print(describe_machine())

    runs = []
    for video_count in (options.videos, 10 * options.videos):
        run = extract(options.work, video_count)
        print(f"{video_count} videos: {run}; {working_s(run):.1f} s after start-up")
        runs.append(run)
    small, large = runs
    time_ratio = working_s(large) / working_s(small)
    memory_growth = large.peak_mib / small.peak_mib - 1
    print(f"ten times the corpus: {time_ratio:.1f} times the time after start-up, and {memory_growth:+.1%} memory")


if __name__ == "__main__":
    main()
