"""The `extract` part of `gpu.py`: the whole command on generated videos, with a ViT of random weights."""

import tempfile
from pathlib import Path

import distributed  # noqa: F401 (The command needs it, and so its absence is told before any video is made.)
import numpy as np
import transformers
from numpy.typing import NDArray

import pipeline
from benchmarks.footage import make_videos, recipes_for
from benchmarks.gpu_encoders import LEAST_COSINE, SMALL
from benchmarks.measuring import Run, least_cosine, run_pipeline
from features.pretrained import save
from storage.cache.identity import FRAMES_PER_SEGMENT


def compare_extract(device: str, *, small: bool) -> bool:
    """The CPU does the first video alone, to check the vectors."""
    count, seconds, height = (1, 30, 36) if small else (16, 240, 720)
    config = transformers.ViTConfig(**SMALL) if small else transformers.ViTConfig()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        save(transformers.ViTModel(config, add_pooling_layer=False), work / "vit")
        save(transformers.ViTImageProcessor(), work / "vit")
        videos = make_videos(work, count=count, seconds=seconds, height=height)
        recipes = recipes_for(videos, seconds=seconds)
        run, found = _extract(recipes, videos[0].parent, work / "vit", work / "on-device", device)
        _, expected = _extract(recipes[:1], videos[0].parent, work / "vit", work / "on-cpu", "cpu")
        precision = pipeline.Cache(work / "on-device" / "cache").select("visual").precision

    cosine = least_cosine(found[: len(expected)], expected)
    print(f"{len(found)} frames of {count} videos at {height}p in {precision}: {run}")
    print(f"{len(found) / run.wall_s:,.1f} frames/s; least cosine to the CPU {cosine:.5f}")
    print(f"seconds, summed over {run.report['workers']} workers: {run.report['seconds']}", flush=True)
    return cosine >= LEAST_COSINE[precision]


def _extract(
    recipes: list[pipeline.Document], videos: Path, model: Path, work: Path, device: str
) -> tuple[Run, NDArray[np.float32]]:
    """The run, and the vectors that it stored: [frames, width]."""
    work.mkdir()
    pipeline.write(recipes, work / "recipes.jsonl")
    arguments = [work / "recipes.jsonl", "--videos", videos, "--cache", work / "cache", "--vision-model", model]
    precision = "fp32" if device == "cpu" else "auto"
    kind = device.partition(":")[0]
    run = run_pipeline(
        "extract", *arguments, "--text-model", "none", "--precision", precision, "--device", kind, "--json"
    )
    cache = pipeline.Cache(work / "cache")
    by_step = np.concatenate([cache.segments(recipe)[0] for recipe in recipes])  # [steps, frames × width]
    return run, by_step.reshape(FRAMES_PER_SEGMENT * len(by_step), -1)
