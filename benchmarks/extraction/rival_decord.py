"""Rival (a), the plain script: decord's `get_batch`, the checkpoint's processor, fp32, a segment at a time.

Usage: rival_decord.py MODEL JOB.json OUT.npy, where the job maps each video to the five times of each segment.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from transformers import AutoImageProcessor, AutoModel

# isort: split
import decord  # After torch, as its issue tracker advises.

name, job, out = sys.argv[1:]
processor = AutoImageProcessor.from_pretrained(name)
model = AutoModel.from_pretrained(name, dtype=torch.float32).eval()

vectors = []
for path, segments in json.loads(Path(job).read_text()).items():
    video = decord.VideoReader(path)
    for times_s in segments:
        frames = video.get_batch([int(time_s * video.get_avg_fps()) for time_s in times_s]).asnumpy()
        with torch.inference_mode():
            output = model(**processor(list(frames), return_tensors="pt"))
        vectors.append(output.last_hidden_state[:, 0].numpy().copy())
np.save(out, np.stack(vectors))
