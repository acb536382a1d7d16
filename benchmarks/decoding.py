"""How many frames a second the decoders deliver with no encoder to wait for, which is what bounds a GPU.

    python -m benchmarks.decoding --work DIR

There is one decoder for each CPU, and frames are cut to 224 by 224 pixels. DIR keeps the generated videos.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pipeline
from benchmarks.footage import add_footage_options, make_videos, recipes_for
from benchmarks.measuring import argument_parser, describe_machine
from features.geometry import Geometry
from features.hardware import allowed_cpus
from features.video.finding import Video
from features.video.reader import ReaderPool, SegmentFailure
from features.video.sampling import Sampling
from storage.cache.items import segments_of

_GEOMETRY = Geometry(resize=(224, 224))


def frames_per_s(videos: list[Path], recipes: list[pipeline.Document], sampling: Sampling) -> float:
    """From the start of the decoders to the last frame."""
    readers = ReaderPool()

    def decode(video: Path, recipe: pipeline.Document) -> int:
        segments = [segment for segment in segments_of(recipe) if segment]
        frame_count = 0
        with readers.borrow() as reader:
            for result in reader.read(Video(video), segments, sampling=sampling, geometry=_GEOMETRY):
                if isinstance(result, SegmentFailure):
                    sys.exit(result.reason)
                frame_count += len(result.frames)
        return frame_count

    began = time.perf_counter()
    with closing(readers), ThreadPoolExecutor(allowed_cpus()) as threads:
        total = sum(threads.map(decode, videos, recipes))
    return total / (time.perf_counter() - began)


def main() -> None:
    parser = argument_parser(__doc__)
    add_footage_options(parser)
    options = parser.parse_args()
    print(describe_machine())

    videos = make_videos(options.work, count=options.videos, seconds=options.seconds, height=options.height)
    recipes = recipes_for(videos, seconds=options.seconds)
    print(f"{len(videos)} videos of {options.seconds} s at {options.height}p")
    for sampling in (Sampling("exact"), Sampling("keyframes")):
        print(f"--sampling {sampling.mode}: {frames_per_s(videos, recipes, sampling):.1f} frames/s")


if __name__ == "__main__":
    main()
