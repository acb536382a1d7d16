"""Whether decoders keep an accelerator fed: the encoder is a stand-in that waits as a fast GPU would."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from distributed import Client, LocalCluster

import pipeline
from benchmarks.extraction.bench import Bench
from features.frames.spec import read_preprocessing
from features.hardware import allowed_cpus
from features.video.finding import Video
from features.video.reader import ReaderPool, SegmentFrames
from features.video.sampling import Sampling
from storage.cache.identity import FRAMES_PER_SEGMENT

_CALL_S, _FRAME_S = 0.02, 0.0003
_ROUNDS = 5


def stand_in(bench: Bench) -> Iterator[str]:
    """Both rates count from the first video to the last, with a decoder for each CPU. Gives the median round."""
    geometry, cpus, calls = read_preprocessing(bench.vision).geometry, allowed_cpus(), []
    videos, documents = bench.videos, bench.documents  # generated at first use, which must not be timed

    class StandIn:
        def __init__(self, *_: Any, **__: Any) -> None:
            self.geometry = geometry

        def encode(self, frames: Sequence[Any]) -> np.ndarray:
            calls.append(len(np.asarray(frames)))
            time.sleep(_CALL_S + _FRAME_S * len(frames))
            return np.ones((len(frames), bench.vision.settings()["hidden_size"]), np.float32)

    def decode(readers: ReaderPool, sampling: Sampling, path: Path, document: pipeline.Document) -> int:
        segments = [sentence.time for sentence in document.sentences]
        with readers.borrow() as reader:
            read = reader.read(Video(path), document.id, segments, sampling=sampling, geometry=geometry)
            return FRAMES_PER_SEGMENT * sum(isinstance(each, SegmentFrames) for each in read)

    def rates(mode: str, turn: int) -> tuple[float, float]:
        began = time.perf_counter()
        with closing(ReaderPool()) as readers, ThreadPoolExecutor(cpus) as pool:
            frames = sum(pool.map(partial(decode, readers, Sampling(mode, 0)), videos, documents))
            alone = frames / (time.perf_counter() - began)
        worker = {"processes": False, "n_workers": 1, "threads_per_worker": max(cpus, 2), "memory_limit": 0}
        worker |= {"protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
        with (
            patch("features.frames.encoder.VisionEncoder", StandIn),
            patch("workflows.executor.dispatch.jobs_at_once", lambda *_, **__: max(cpus, 2)),  # as for a GPU
            LocalCluster(**worker, host="127.0.0.1") as cluster,
            Client(cluster, set_as_default=False) as client,
        ):
            report = pipeline.extract(
                documents,
                cache=bench.scratch / f"stand-in-{mode}-{turn}",
                videos=videos[0].parent,
                text_model="none",
                vision_model=bench.vision.name,
                sampling=mode,
                scheduler=client,
            )
        if (encoded := FRAMES_PER_SEGMENT * report.visual.computed) != frames:
            raise SystemExit(f"Only {encoded} of {frames} frames were encoded.")
        return report.frames_per_s, alone

    for mode in ("exact", "keyframes"):
        calls.clear()
        rounds = sorted((rates(mode, turn) for turn in range(_ROUNDS)), key=lambda pair: pair[0] / pair[1])
        shares, (ours, alone) = [ours / alone for ours, alone in rounds], rounds[_ROUNDS // 2]
        yield (
            f"{mode}: {ours:.1f} frames/s at {sum(calls) / len(calls):.1f} distinct ones a call; "
            f"decoding alone {alone:.1f}: {ours / alone:.0%} ({shares[0]:.0%} to {shares[-1]:.0%})"
        )
