"""Our encoders beside the loops that they replace. Each part yields lines, and whether their results agree."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
import transformers

from features.checkpoints import resolve
from features.frames.encoder import VisionEncoder
from features.hardware import supports_bf16
from features.pretrained import save
from features.text.encoder import TextEncoder

_SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
_LEAST_COSINE = {"fp32": 0.9999, "bf16": 0.99}
_CHECKED = 10


def vit(device: str, small: bool) -> Iterator[tuple[str, bool]]:
    frames = np.random.default_rng(0).integers(0, 256, (20 if small else 2560, 224, 224, 3), np.uint8)
    model = transformers.ViTModel(transformers.ViTConfig(**_SMALL if small else {}), add_pooling_layer=False).eval()
    processor = transformers.ViTImageProcessor()

    def loop(frames: np.ndarray) -> list[np.ndarray]:
        fives = (processor(list(frames[at : at + 5]), return_tensors="pt") for at in range(0, len(frames), 5))
        return [model(**five.to(model.device)).last_hidden_state[:, 0].cpu().numpy() for five in fives]

    yield from _compare("frames/s", len(frames), frames, model, processor, loop, VisionEncoder, device)


def bert(device: str, small: bool) -> Iterator[tuple[str, bool]]:
    random, words = np.random.default_rng(0), [f"w{number}" for number in range(2000)]
    documents = [random.choice(words, size).tolist() for size in random.integers(30, 150, 20 if small else 2000)]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    tokenizer = transformers.BertTokenizer(vocab={piece: number for number, piece in enumerate(pieces)})
    config = transformers.BertConfig(vocab_size=len(pieces), **_SMALL if small else {})
    model = transformers.BertModel(config, add_pooling_layer=False).eval()

    def loop(documents: Sequence[list[str]]) -> list[np.ndarray]:
        tokens = (tokenizer(each, is_split_into_words=True, return_tensors="pt") for each in documents)
        return [model(**each.to(model.device)).last_hidden_state[0, 1:-1].cpu().numpy() for each in tokens]

    ours = partial(TextEncoder, layers=[config.num_hidden_layers])
    yield from _compare("words/s", sum(map(len, documents)), documents, model, tokenizer, loop, ours, device)


@torch.no_grad()
def _compare(
    unit: str,
    count: int,
    inputs: Any,
    model: Any,
    preparation: Any,
    loop: Callable[[Any], Any],
    ours: Callable[..., Any],
    device: str,
) -> Iterator[tuple[str, bool]]:
    def rows(arrays: Any) -> np.ndarray:
        return np.concatenate([each.reshape(-1, model.config.hidden_size) for each in arrays])

    def timed(encode: Callable[[Any], Any]) -> tuple[float, float]:
        """Results come back to the CPU, so the clock needs no synchronising. A first pass warms up."""
        encode(inputs[: len(inputs) // 8])
        began, result = time.perf_counter(), encode(inputs)
        rate, found = count / (time.perf_counter() - began), rows(result)[: len(expected)]
        return rate, (
            (found * expected).sum(1) / np.linalg.norm(found, axis=1) / np.linalg.norm(expected, axis=1)
        ).min()

    expected = rows(loop(inputs[:_CHECKED]))
    with TemporaryDirectory() as folder:
        for part in (model, preparation):
            save(part, Path(folder))
        model.to(device)
        plain, _ = timed(loop)
        yield f"plain loop, fp32: {plain:,.0f} {unit}", True
        for precision in ("fp32", "bf16")[: 1 + supports_bf16(device)]:
            rate, cosine = timed(ours(resolve(folder), precision=precision, device=device).encode)
            line = (
                f"pipeline, {precision}: {rate:,.0f} {unit}, {rate / plain:.1f}x; least cosine to the CPU {cosine:.5f}"
            )
            yield line, cosine >= _LEAST_COSINE[precision]
