"""The CPU time that `pipeline extract` spends on decoding, which is what bounds a GPU.

    python -m benchmarks.decoding --work DIR

It compares one vision encoder with three, and exact sampling with keyframes. DIR keeps the generated videos.
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import pipeline
from benchmarks.footage import add_footage_options, make_videos, recipes_for
from benchmarks.measuring import argument_parser, describe_machine, run_pipeline
from storage.cache.identity import FRAMES_PER_SEGMENT

_MODELS = ("google/vit-base-patch16-224", "facebook/dinov2-small", "timm/resnet18.a1_in1k")
"""Each wants its frames in another size."""


def decoding_s(videos: list[Path], recipes: list[pipeline.Document], models: Sequence[str], sampling: str) -> float:
    """The CPU seconds of the decoders' processes in one whole command, from their start to the last resized frame."""
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder, "recipes.jsonl")
        pipeline.write(recipes, corpus)
        command = ["extract", corpus, "--videos", videos[0].parent, "--cache", Path(folder, "cache"), "--json"]
        command += ["--text-model", "none", "--sampling", sampling]
        for model in models:
            command += ["--vision-model", model]
        return float(run_pipeline(*command).report["seconds"]["decode"])


def main() -> None:
    parser = argument_parser(__doc__)
    add_footage_options(parser)
    options = parser.parse_args()
    print(describe_machine())

    videos = make_videos(options.work, count=options.videos, seconds=options.seconds, height=options.height)
    recipes = recipes_for(videos, seconds=options.seconds)
    frame_count = FRAMES_PER_SEGMENT * sum(len(recipe.sentences) for recipe in recipes)
    print(f"{frame_count} frames of {len(videos)} videos at {options.height}p")

    one_s = decoding_s(videos, recipes, _MODELS[:1], "exact")
    print(f"one encoder: {one_s:.1f} CPU seconds, {frame_count / one_s:.1f} frames a second on each core")
    three_s = decoding_s(videos, recipes, _MODELS, "exact")
    print(f"three encoders: {three_s:.1f} CPU seconds, {three_s / one_s:.2f} times as much")
    keyframes_s = decoding_s(videos, recipes, _MODELS[:1], "keyframes")
    print(f"one encoder, keyframes: {keyframes_s:.1f} CPU seconds, {one_s / keyframes_s:.2f} times cheaper")


if __name__ == "__main__":
    main()
