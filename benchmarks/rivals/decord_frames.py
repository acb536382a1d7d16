"""decord takes all of a video's frames in one call, and is closed before the encoder runs, so its threads rest.

Usage: MODEL fp32|bf16 JOB.json OUT.npy, where the job maps each video's path to the times of each segment's frames.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from transformers import AutoImageProcessor, AutoModel

# isort: split
import decord  # After torch, as its issue tracker advises.

name, precision, job, out = sys.argv[1:]
dtype = torch.bfloat16 if precision == "bf16" else torch.float32
processor = AutoImageProcessor.from_pretrained(name)
model = AutoModel.from_pretrained(name, dtype=dtype).eval()

vectors = []
for path, segments in json.loads(Path(job).read_text()).items():
    reader = decord.VideoReader(path)
    numbers = [int(time_s * reader.get_avg_fps()) for times_s in segments for time_s in times_s]
    frames = reader.get_batch(numbers).asnumpy()  # [frames, height, width, 3]
    del reader
    for segment_frames in np.split(frames, len(segments)):
        pixels = processor(list(segment_frames), return_tensors="pt")["pixel_values"]
        with torch.inference_mode():
            vectors.append(model(pixels.to(dtype)).last_hidden_state[:, 0].float().numpy().copy())
np.save(out, np.stack(vectors))  # [segments, 5, width]
