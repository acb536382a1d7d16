"""The encoder parts of `gpu.py`: ours beside the loops that they replace, on random weights."""

import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
import transformers

from features.checkpoints import find_checkpoint
from features.encoder import Encoder
from features.frames.encoder import VisionEncoder
from features.hardware import supports_bf16
from features.pretrained import save
from features.text.encoder import TextEncoder
from storage.cache.identity import FeatureSet, Precision

Encode = Callable[[Any], Any]
"""From frames or documents to their vectors, in arrays whose last axis is the width."""

_SMALL: dict[str, Any] = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
_LEAST_COSINE = {"fp32": 0.9999, "bf16": 0.99}
_CHECKED_INPUTS = 10


def compare_vit(device: str, *, small: bool) -> bool:
    frame_count = 20 if small else 2560
    frames = np.random.default_rng(0).integers(0, 256, (frame_count, 224, 224, 3), np.uint8)
    config = transformers.ViTConfig(**_SMALL) if small else transformers.ViTConfig()
    model: Any = transformers.ViTModel(config, add_pooling_layer=False).eval()
    processor = transformers.ViTImageProcessor()

    def loop(frames: np.ndarray) -> list[np.ndarray]:
        vectors = []
        for start in range(0, len(frames), 5):
            pixels = processor(list(frames[start : start + 5]), return_tensors="pt").to(model.device)
            vectors.append(model(**pixels).last_hidden_state[:, 0].cpu().numpy())
        return vectors

    with TemporaryDirectory() as folder:
        save(model, Path(folder))
        save(processor, Path(folder))
        ours = VisionEncoder(find_checkpoint(folder))
        return _compare(ours, model, loop, frames, device, count=frame_count, unit="frames")


def compare_bert(device: str, *, small: bool) -> bool:
    random = np.random.default_rng(0)
    words = [f"w{number}" for number in range(2000)]
    lengths = random.integers(30, 150, 20 if small else 2000)
    documents = [random.choice(words, length).tolist() for length in lengths]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    tokenizer = transformers.BertTokenizer(vocab={piece: number for number, piece in enumerate(pieces)})
    sizes = _SMALL if small else {}
    config = transformers.BertConfig(vocab_size=len(pieces), **sizes)
    model: Any = transformers.BertModel(config, add_pooling_layer=False).eval()

    def loop(documents: list[list[str]]) -> list[np.ndarray]:
        vectors = []
        for document in documents:
            tokens = tokenizer(document, is_split_into_words=True, return_tensors="pt").to(model.device)
            vectors.append(model(**tokens).last_hidden_state[0, 1:-1].cpu().numpy())  # without [CLS] and [SEP]
        return vectors

    with TemporaryDirectory() as folder:
        save(model, Path(folder))
        save(tokenizer, Path(folder))
        ours = TextEncoder(find_checkpoint(folder))
        return _compare(ours, model, loop, documents, device, count=int(lengths.sum()), unit="words")


@torch.no_grad()
def _compare(ours: Encoder, model: Any, loop: Encode, inputs: Any, device: str, *, count: int, unit: str) -> bool:
    """`loop` runs `model`, which is on the CPU at first and there gives the expected vectors."""
    expected = _rows(loop(inputs[:_CHECKED_INPUTS]))
    model.to(device)
    _, loop_s = _timed(loop, inputs)
    print(f"plain loop, fp32: {count / loop_s:,.0f} {unit}/s", flush=True)

    precisions: list[Precision] = ["fp32", "bf16"] if supports_bf16(device) else ["fp32"]
    layers = (ours.depth,) if ours.modality == "text" else ()
    agrees = True
    for precision in precisions:
        ours.load(FeatureSet(encoder=ours.identity, precision=precision, layers=layers), device)
        vectors, our_s = _timed(ours.encode, inputs)
        found = _rows(vectors)[: len(expected)]
        cosine = float(torch.cosine_similarity(found, expected, dim=1).min())
        speed = f"{count / our_s:,.0f} {unit}/s, {loop_s / our_s:.1f} times as fast"
        print(f"pipeline, {precision}: {speed}; least cosine to the CPU {cosine:.5f}", flush=True)
        agrees = agrees and cosine >= _LEAST_COSINE[precision]
    return agrees


def _timed(encode: Encode, inputs: Any) -> tuple[Any, float]:
    """Results come back to the CPU, so the clock needs no synchronising. A first pass warms up."""
    encode(inputs[: len(inputs) // 8])
    began = time.perf_counter()
    vectors = encode(inputs)
    return vectors, time.perf_counter() - began


def _rows(arrays: Any) -> torch.Tensor:
    """[words or frames, width]"""
    return torch.from_numpy(np.concatenate([array.reshape(-1, array.shape[-1]) for array in arrays]))
