"""The encoder parts of `gpu.py`: ours beside the loops that they replace, on random weights.

They need only torch, transformers, NumPy and Pillow.
"""

import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
import transformers

from features.checkpoints import Checkpoint
from features.frames.inference import VisionInference
from features.frames.preprocessing import transformers_preprocessing
from features.hardware import supports_bf16
from features.pretrained import save
from features.text.inference import TextInference
from storage.cache.identity import EncoderIdentity, FeatureSet, Modality, Precision

Encode = Callable[[Any], Any]
"""From frames or documents to their vectors, in arrays whose last axis is the width."""
Load = Callable[[Precision, str], Encode]
"""Our encoder at a precision, on a device."""

SMALL: dict[str, Any] = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
LEAST_COSINE = {"fp32": 0.9999, "bf16": 0.99}
_CHECKED_INPUTS = 10
_SMALL_CALLS = 5


def compare_vit(device: str, *, small: bool) -> bool:
    frame_count = 20 if small else 2560
    frames = np.random.default_rng(0).integers(0, 256, (frame_count, 224, 224, 3), np.uint8)
    config = transformers.ViTConfig(**SMALL) if small else transformers.ViTConfig()
    model: Any = transformers.ViTModel(config, add_pooling_layer=False).eval()
    processor = transformers.ViTImageProcessor()

    def loop(frames: np.ndarray) -> list[np.ndarray]:
        vectors = []
        for start in range(0, len(frames), 5):
            pixels = processor(list(frames[start : start + 5]), return_tensors="pt").to(model.device)
            vectors.append(model(**pixels).last_hidden_state[:, 0].cpu().numpy())
        return vectors

    with TemporaryDirectory() as folder:
        checkpoint = _saved(Path(folder), model, processor)
        preprocessing = transformers_preprocessing(checkpoint, usual_processor="ViT")

        def load(precision: Precision, device: str) -> Encode:
            return VisionInference(checkpoint, preprocessing, _features("visual", config, precision), device).encode

        _compare_small_call(load, frames[:5], device, name="five frames")
        return _compare(load, model, loop, frames, device, count=frame_count, unit="frames")


def compare_bert(device: str, *, small: bool) -> bool:
    random = np.random.default_rng(0)
    words = [f"w{number}" for number in range(2000)]
    lengths = random.integers(30, 150, 20 if small else 2000)
    documents = [random.choice(words, length).tolist() for length in lengths]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    tokenizer = transformers.BertTokenizer(vocab={piece: number for number, piece in enumerate(pieces)})
    sizes = SMALL if small else {}
    config = transformers.BertConfig(vocab_size=len(pieces), **sizes)
    model: Any = transformers.BertModel(config, add_pooling_layer=False).eval()

    def loop(documents: list[list[str]]) -> list[np.ndarray]:
        vectors = []
        for document in documents:
            tokens = tokenizer(document, is_split_into_words=True, return_tensors="pt").to(model.device)
            vectors.append(model(**tokens).last_hidden_state[0, 1:-1].cpu().numpy())  # without [CLS] and [SEP]
        return vectors

    with TemporaryDirectory() as folder:
        checkpoint = _saved(Path(folder), model, tokenizer)

        def load(precision: Precision, device: str) -> Encode:
            return TextInference(checkpoint, _features("text", config, precision), device).encode

        _compare_small_call(load, documents[:1], device, name=f"{len(documents[0])} words")
        some = documents[:11]  # about the size from which `auto` takes a GPU
        _compare_small_call(load, some, device, name=f"{sum(map(len, some))} words")
        return _compare(load, model, loop, documents, device, count=int(lengths.sum()), unit="words")


def _saved(folder: Path, *parts: Any) -> Checkpoint:
    """Without digests, since no cache names its vectors."""
    for part in parts:
        save(part, folder)
    return Checkpoint(name=str(folder), revision=None, folder=folder, digests={})


def _features(modality: Modality, config: Any, precision: Precision) -> FeatureSet:
    depth = config.num_hidden_layers
    encoder = EncoderIdentity(modality=modality, width=config.hidden_size, depth=depth, settings={}, model="random")
    return FeatureSet(encoder=encoder, precision=precision, layers=(depth,) if modality == "text" else ())


def _compare_small_call(load: Load, inputs: Any, device: str, *, name: str) -> None:
    """The first call counts the loading of the weights too."""
    first_s = {}
    later_s = {}
    for place in ("cpu", device):
        began = time.perf_counter()
        encode = load("fp32", place)
        encode(inputs)
        first_s[place] = time.perf_counter() - began
        later_s[place] = min(timeit.repeat(partial(encode, inputs), number=1, repeat=_SMALL_CALLS))
    print(f"a first call on {name}: {first_s[device]:.2f} s; on the CPU {first_s['cpu']:.2f} s")
    print(f"a later one: {1000 * later_s[device]:.1f} ms; on the CPU {1000 * later_s['cpu']:.1f} ms", flush=True)


@torch.no_grad()
def _compare(load: Load, model: Any, loop: Encode, inputs: Any, device: str, *, count: int, unit: str) -> bool:
    """`loop` runs `model`, which is on the CPU at first and there gives the expected vectors."""
    expected = _rows(loop(inputs[:_CHECKED_INPUTS]))
    model.to(device)
    _, loop_s = _timed(loop, inputs)
    print(f"plain loop, fp32: {count / loop_s:,.0f} {unit}/s", flush=True)

    precisions: list[Precision] = ["fp32", "bf16"] if supports_bf16(device) else ["fp32"]
    agrees = True
    for precision in precisions:
        vectors, our_s = _timed(load(precision, device), inputs)
        found = _rows(vectors)[: len(expected)]
        cosine = float(torch.cosine_similarity(found, expected, dim=1).min())
        speed = f"{count / our_s:,.0f} {unit}/s, {loop_s / our_s:.1f} times as fast"
        print(f"pipeline, {precision}: {speed}; least cosine to the CPU {cosine:.5f}", flush=True)
        agrees = agrees and cosine >= LEAST_COSINE[precision]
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
