"""How far reduced precision moves an encoder's vectors from fp32, and how much time it saves on one CPU thread.

    python -m benchmarks.precision text google-bert/bert-base-uncased CORPUS... [--sample DOCUMENTS]
    python -m benchmarks.precision frames google/vit-base-patch16-224 FOLDER_OF_PICTURES... [--sample PICTURES]

The worst vector counts, since the mean hides the few that are ruined. For text it is the worst over the layers that
`extract` stores by default. `features/catalogue.py` lists the encoders that passed with a wide margin.
"""

import argparse
import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

import pipeline
from features.catalogue import find_encoder
from features.encoder import Encoder
from features.geometry import Geometry
from features.text.encoder import default_layers
from storage.cache.file_digests import FileDigests
from storage.cache.identity import FeatureSet, Modality, Precision

Encode = Callable[[], NDArray[np.float32]]


class MixedLinear(torch.nn.Module):
    """Multiplies in bf16, while the rest of the model stays in fp32."""

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.linear = linear.bfloat16()

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        products: torch.Tensor = self.linear(rows.bfloat16())
        return products.float()


def mix_precision(model: torch.nn.Module, dtype: torch.dtype, *, may_prepack: bool) -> None:
    for name, module in list(model.named_modules()):
        if isinstance(module, torch.nn.Linear):
            model.set_submodule(name, MixedLinear(module))


def load(modality: Modality, model: str, precision: Precision) -> Encoder:
    encoder = find_encoder(modality, model, FileDigests(None))
    layers = default_layers(encoder.depth) if modality == "text" else ()
    encoder.load(FeatureSet(encoder=encoder.identity, precision=precision, layers=layers), "cpu")
    return encoder


def text_runs(model: str, corpora: Sequence[Path], sample: int | None) -> dict[str, Encode]:
    texts = [document.words for document in pipeline.read(corpora)]
    if sample:
        texts = random.Random(0).sample(texts, sample)

    def run(encoder: Encoder) -> Encode:
        return lambda: np.concatenate(list(encoder.encode(texts)))

    runs = {"fp32": run(load("text", model, "fp32"))}
    runs["bf16"] = run(load("text", model, "bf16"))
    with patch("features.text.inference.speed_up_linear_layers", mix_precision):
        runs["only linear layers in bf16"] = run(load("text", model, "fp32"))
    return runs


def frame_runs(model: str, folders: Sequence[Path], sample: int | None) -> dict[str, Encode]:
    paths = sorted(path for folder in folders for path in folder.rglob("*") if path.suffix in (".jpg", ".png"))
    if sample:
        paths = random.Random(0).sample(paths, sample)
    exact = load("visual", model, "fp32")
    rough = load("visual", model, "bf16")
    assert exact.geometry is not None
    frames = [read_picture(path, exact.geometry) for path in paths]
    # Videos also fade out and show blank cards, which no collection of pictures has.
    frames += [frames[divisor % len(frames)] // divisor for divisor in (2, 4, 8, 16, 32, 64, 128)]
    frames += [np.full_like(frames[0], grey) for grey in (0, 16, 128, 235, 255)]

    def run(encoder: Encoder) -> Encode:
        return lambda: np.asarray(encoder.encode(frames))[:, None]

    return {"fp32": run(exact), "bf16": run(rough)}


def read_picture(path: Path, geometry: Geometry) -> NDArray[np.uint8]:
    size = geometry.crop or geometry.resize
    height, width = (size, size) if isinstance(size, int) else size
    with Image.open(path) as picture:
        return np.asarray(picture.convert("RGB").resize((width, height), Image.Resampling.BILINEAR))


def timed(encode: Encode) -> tuple[NDArray[np.float32], float]:
    """[words or frames, layers, width], and the CPU seconds."""
    start = time.process_time()
    vectors = encode()
    return vectors, time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=("text", "frames"))
    parser.add_argument("model")
    parser.add_argument("inputs", type=Path, nargs="+")
    parser.add_argument("--sample", type=int, help="use only this many documents or pictures")
    options = parser.parse_args()
    torch.set_num_threads(1)
    make_runs = text_runs if options.kind == "text" else frame_runs
    runs = make_runs(options.model, options.inputs, options.sample)

    exact, exact_s = timed(runs.pop("fp32"))
    print(f"{options.model}: {len(exact):,} {'words' if options.kind == 'text' else 'frames'}, {exact_s:.0f} s in fp32")
    for name, encode in runs.items():
        rough, rough_s = timed(encode)
        cosines = (rough * exact).sum(-1) / np.linalg.norm(rough, axis=-1) / np.linalg.norm(exact, axis=-1)
        worst = cosines.min(axis=1)
        print(
            f"  {name}: worst cosine {worst.min():.4f}, median {np.median(worst):.5f}, "
            f"{(worst < 0.99).sum()} under 0.99, {exact_s / rough_s:.2f} times as fast"
        )


if __name__ == "__main__":
    main()
