"""torchcodec decodes a segment's frames in one call, on all CPUs, and trusts the file's header in place of a scan.

Usage: MODEL fp32|bf16 JOB.json OUT.npy, where the job maps each video's path to the times of each segment's frames.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from torchcodec.decoders import VideoDecoder
from transformers import AutoImageProcessor, AutoModel

name, precision, job, out = sys.argv[1:]
dtype = torch.bfloat16 if precision == "bf16" else torch.float32
processor = AutoImageProcessor.from_pretrained(name)
model = AutoModel.from_pretrained(name, dtype=dtype).eval()

vectors = []
for path, segments in json.loads(Path(job).read_text()).items():
    decoder = VideoDecoder(path, num_ffmpeg_threads=0, seek_mode="approximate")
    for times_s in segments:
        frames = decoder.get_frames_played_at(times_s).data  # [5, 3, height, width]
        pixels = processor(frames, return_tensors="pt")["pixel_values"]
        with torch.inference_mode():
            vectors.append(model(pixels.to(dtype)).last_hidden_state[:, 0].float().numpy().copy())
np.save(out, np.stack(vectors))  # [segments, 5, width]
