"""The parts that ask how time and memory grow. They use small random encoders, so that the encoder hides nothing."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import pipeline
from benchmarks.extraction.bench import Bench, Extraction
from benchmarks.extraction.footage import documents_for, make_videos
from benchmarks.extraction.processes import run_python
from features.video.sampling import draw_times
from storage.atomic import atomic_folder
from storage.cache.identity import FRAMES_PER_SEGMENT
from storage.cache.items import segments_of
from storage.cache.layout import create_cache
from storage.cache.sets import create_set
from storage.cache.shards import Item, write_shard
from storage.cache.video_ids import record_video_ids
from storage.digests import digest_bytes, digest_json
from tests.support.encoders import tiny_text_model, tiny_vision_model

_SMALL_HEIGHT = 72
_DOCUMENTS_PER_SHARD = 16
_OPEN = """
import sys, pipeline
cache, [document] = pipeline.Cache(sys.argv[1]), pipeline.read(sys.argv[2])
assert len(cache.words(document)) and cache.segments(document)[1].all()
"""


def prepare(bench: Bench) -> Iterator[str]:
    yield f"{len(bench.videos)} videos in {bench.videos[0].parent}"
    yield f"{len(_small_videos(bench, 10 * bench.options.videos))} small videos"
    yield f"a large cache in {_large_cache(bench)}"


def scale(bench: Bench) -> Iterator[str]:
    yield f"Text and video, with small random encoders and {_SMALL_HEIGHT}p videos"
    runs = []
    for count in bench.options.videos, 10 * bench.options.videos:
        run = bench.cold(_of_small_videos(bench, count))
        working_s = run.report["seconds"]["elapsed"] - run.report["seconds"]["start"]
        runs.append((run.wall_s, working_s, run.peak_mib))
        yield f"{count} videos: {run.wall_s:.1f} s, of which {working_s:.1f} s after start-up; {run.peak_mib:.0f} MiB"
    wall, working, memory = np.divide(runs[1], runs[0])
    yield f"ten times the corpus: {wall:.1f}x the time, {working:.1f}x after start-up, peak memory {memory - 1:+.1%}"


def planning(bench: Bench) -> Iterator[str]:
    folder = _large_cache(bench)
    arguments = folder / "corpus.jsonl", "--videos", folder / "videos", *_small_models(bench)
    extraction = Extraction(arguments, folder / "cache")
    # A real cold run leaves the digests of the videos remembered, and this untimed one does the same.
    extraction.run_with_nothing_to_do()
    planned = extraction.run_with_nothing_to_do()
    opened = run_python("-c", _OPEN, extraction.cache, folder / "last.jsonl")
    documents, segments = (planned.report[modality]["cached"] for modality in ("text", "visual"))
    shards = len(list(extraction.cache.rglob("*.h5")))
    yield f"{documents + segments} made-up items ({documents} documents, {segments} segments) in {shards} shards"
    yield f"extract finds nothing to do in {planned.wall_s:.1f} s, {planned.peak_mib:.0f} MiB"
    yield f"a new process reads one document's words and segments in {opened.wall_s:.1f} s, {opened.peak_mib:.0f} MiB"


def _small_videos(bench: Bench, count: int) -> list[Path]:
    return make_videos(bench.options.work, count=count, seconds=bench.options.seconds, height=_SMALL_HEIGHT)


def _small_models(bench: Bench) -> tuple[object, ...]:
    folder = bench.options.work / "small-encoders"
    if not folder.exists():
        with atomic_folder(folder) as temporary:
            tiny_text_model(temporary / "text", positions=512)
            tiny_vision_model(temporary / "vision")
    return "--text-model", folder / "text", "--vision-model", folder / "vision"


def _of_small_videos(bench: Bench, count: int) -> Extraction:
    videos, corpus = _small_videos(bench, count), bench.scratch / f"{count}-small.jsonl"
    pipeline.write(documents_for([video.stem for video in videos], seconds=bench.options.seconds), corpus)
    return bench.extraction(corpus, "--videos", videos[0].parent, *_small_models(bench))


def _large_cache(bench: Bench) -> Path:
    """Laid out as extraction leaves it, with a shard for each video. The vectors are zeros and the videos stand-ins."""
    sample = _of_small_videos(bench, 1)
    bench.cold(sample)
    text, visual = (pipeline.Cache(sample.cache).select(modality) for modality in ("text", "visual"))
    folder = bench.options.work / f"{bench.options.items}-items-{digest_json([text.digest, visual.digest])[:8]}"
    if folder.exists():
        return folder
    count = math.ceil(bench.options.items / 9)  # a document and eight segments
    documents = documents_for([f"video{number}" for number in range(count)], seconds=240)
    digests = {document.id: digest_bytes(document.id.encode()) for document in documents}
    words = np.zeros((len(documents[0].words), len(text.layers), text.encoder.width), np.float32)
    frames = np.zeros((FRAMES_PER_SEGMENT, visual.encoder.width), np.float32)
    with atomic_folder(folder) as temporary:
        root, videos = temporary / "cache", temporary / "videos"
        videos.mkdir()
        create_cache(root)
        create_set(root, text)
        create_set(root, visual)

        def add(batch: list[pipeline.Document]) -> None:
            write_shard(root, text, [Item.of_words(each.id, each.words, words) for each in batch])
            for document in batch:
                (videos / f"{document.id}.mp4").write_text(document.id)
                items = []
                for segment in filter(None, segments_of(document)):
                    times_s = draw_times(segment.video, (segment.start_s, segment.end_s), 0)
                    digest = digests[segment.video]
                    items.append(Item.of_segment(segment, digest, frames, frame_times_s=times_s, decoder="pyav"))
                write_shard(root, visual, items)

        with ThreadPoolExecutor(4) as pool:  # Most of the time goes in waiting for the disk.
            size = _DOCUMENTS_PER_SHARD
            list(pool.map(add, (documents[start : start + size] for start in range(0, count, size))))
        record_video_ids(root, digests)
        pipeline.write(documents, temporary / "corpus.jsonl")
        pipeline.write(documents[-1:], temporary / "last.jsonl")
    return folder
