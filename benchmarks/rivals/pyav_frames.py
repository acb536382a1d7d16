"""PyAV decodes on all CPUs, and seeks only where the next frame follows another keyframe.

Usage: MODEL fp32|bf16 JOB.json OUT.npy, where the job maps each video's path to the times of each segment's frames.
"""

import json
import sys
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import av
import numpy as np
import torch
from transformers import AutoImageProcessor, AutoModel


def frames_at(path: str, times_s: list[float]) -> Iterator[np.ndarray]:
    with av.open(path) as container:
        stream: Any = container.streams.video[0]
        stream.codec_context.thread_type = "AUTO"
        current_keyframe = None
        for time_s in times_s:
            ticks = int(time_s / stream.time_base)
            # The index holds decoding times, which run ahead of display by the delay of the first entry.
            keyframe = stream.index_entries.search_timestamp(ticks + stream.index_entries[0].timestamp)
            if keyframe != current_keyframe:
                container.seek(ticks, stream=stream)
                current_keyframe = keyframe
                frames: Any = container.decode(stream)
                frame = next(frames)
            while frame.pts + frame.duration <= ticks:
                frame = next(frames)
            yield frame.to_ndarray(format="rgb24")


name, precision, job, out = sys.argv[1:]
dtype = torch.bfloat16 if precision == "bf16" else torch.float32
processor = AutoImageProcessor.from_pretrained(name)
model = AutoModel.from_pretrained(name, dtype=dtype).eval()

vectors = []
for path, segments in json.loads(Path(job).read_text()).items():
    pictures = frames_at(path, list(chain(*segments)))
    for times_s in segments:
        pixels = processor(list(islice(pictures, len(times_s))), return_tensors="pt")["pixel_values"]
        with torch.inference_mode():
            vectors.append(model(pixels.to(dtype)).last_hidden_state[:, 0].float().numpy().copy())
np.save(out, np.stack(vectors))  # [segments, 5, width]
