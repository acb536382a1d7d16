"""Rival (b), the best simple script: PyAV on all CPUs, seeking only across keyframes, and the product's precision.

Usage: rival_pyav.py MODEL JOB.json OUT.npy fp32|bf16, with the job of rival (a).
"""

import json
import sys
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
import torch
from transformers import AutoImageProcessor, AutoModel


def frames_at(path: str, times_s: list[float]) -> Iterator[np.ndarray]:
    with av.open(path) as container:
        stream = container.streams.video[0]
        stream.thread_type = "AUTO"
        keyframe = frame = None
        for time_s in times_s:
            ticks = int(time_s / stream.time_base)
            # The index holds decoding times, which run ahead of display by the delay of the first entry.
            needed = stream.index_entries.search_timestamp(ticks + stream.index_entries[0].timestamp)
            if needed != keyframe:
                container.seek(ticks, stream=stream)
                keyframe, frame, frames = needed, None, container.decode(stream)
            while frame is None or frame.pts + frame.duration <= ticks:
                frame = next(frames)
            yield frame.to_ndarray(format="rgb24")


name, job, out, precision = sys.argv[1:]
dtype = {"fp32": torch.float32, "bf16": torch.bfloat16}[precision]
processor = AutoImageProcessor.from_pretrained(name)
model = AutoModel.from_pretrained(name, dtype=dtype).eval()

vectors = []
for path, segments in json.loads(Path(job).read_text()).items():
    pictures = frames_at(path, list(chain(*segments)))
    for times_s in segments:
        pixels = processor(list(islice(pictures, len(times_s))), return_tensors="pt")["pixel_values"]
        with torch.inference_mode():
            vectors.append(model(pixels.to(dtype)).last_hidden_state[:, 0].float().numpy().copy())
np.save(out, np.stack(vectors))
