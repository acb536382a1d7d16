"""Time `pipeline extract` on videos beside the scripts that researchers write, on the same frames and precision.

    python -m benchmarks.video --work DIR

Every contestant is a whole process, start-up included. The scripts for decord and torchcodec run where those are
installed. DIR keeps the generated videos for next time.
"""

import json
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import pipeline
from benchmarks.footage import add_footage_options, make_videos, recipes_for
from benchmarks.matrix_limit import most_frames_per_s
from benchmarks.measuring import argument_parser, describe_machine, least_cosine, print_rival, run_pipeline, run_python
from features.checkpoints import find_checkpoint
from features.frames.encoder import DEFAULT_VISION_MODEL
from features.video.sampling import draw_times
from storage.cache.items import segments_of

_RIVALS = {"av": "pyav_frames", "decord": "decord_frames", "torchcodec": "torchcodec_frames"}


def write_job(videos: list[Path], recipes: list[pipeline.Document], path: Path) -> None:
    """Tell the rivals the times that `extract` draws."""
    job = {}
    for video, recipe in zip(videos, recipes, strict=True):
        job[str(video)] = [draw_times(segment, seed=0) for segment in segments_of(recipe) if segment]
    path.write_text(json.dumps(job))


def main() -> None:
    parser = argument_parser(__doc__)
    add_footage_options(parser)
    parser.add_argument("--vision-model", default=DEFAULT_VISION_MODEL, help="a transformers ViT")
    parser.add_argument("--precision", default="auto", choices=("auto", "fp32", "bf16"))
    options = parser.parse_args()
    print(describe_machine())

    videos = make_videos(options.work, count=options.videos, seconds=options.seconds, height=options.height)
    recipes = recipes_for(videos, seconds=options.seconds)
    model = find_checkpoint(options.vision_model)  # This reads the weights, so that no contestant waits for the disk.
    with tempfile.TemporaryDirectory(dir=options.work) as folder:
        scratch = Path(folder)
        pipeline.write(recipes, scratch / "recipes.jsonl")
        extract = ["extract", scratch / "recipes.jsonl", "--videos", videos[0].parent, "--cache", scratch / "cache"]
        extract += ["--text-model", "none", "--vision-model", model.name]
        extract += ["--precision", options.precision, "--device", "cpu", "--json"]
        ours = run_pipeline(*extract)

        cache = pipeline.Cache(scratch / "cache")
        precision = cache.select("visual").precision
        vectors = np.concatenate([cache.segments(recipe)[0] for recipe in recipes])  # [segments, 5 * width]
        frame_count = 5 * len(vectors)
        print(f"{frame_count} frames of {len(videos)} videos at {options.height}p, {model.name} in {precision}")
        print(f"pipeline extract: {ours}; {frame_count / ours.wall_s:.2f} frames/s")
        print(f"  seconds, summed over {ours.report['workers']} workers: {ours.report['seconds']}")
        print(f"the same again, with nothing to do: {run_pipeline(*extract).wall_s:.2f} s")

        write_job(videos, recipes, scratch / "job.json")
        for library, name in _RIVALS.items():
            if find_spec(library) is None:
                print(f"{name}: {library} is not installed")
                continue
            out = scratch / f"{name}.npy"
            rival = run_python("-m", f"benchmarks.rivals.{name}", model.folder, precision, scratch / "job.json", out)
            theirs = np.load(out)  # [segments, 5, width]
            cosine = least_cosine(vectors.reshape(theirs.shape), theirs)
            print_rival(name, rival, ours, cosine=cosine, precision=precision)

    if options.vision_model == DEFAULT_VISION_MODEL:
        limit = most_frames_per_s(precision)
        share = frame_count / ours.wall_s / limit
        print(f"matrix products alone would allow {limit:.2f} frames/s; pipeline reaches {share:.0%} of that")


if __name__ == "__main__":
    main()
