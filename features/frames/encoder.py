"""A vector for every frame: the CLS token after the final norm, or what a timm model gives its classifier."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from features import pretrained
from features.batching import Batcher
from features.checkpoints import Checkpoint
from features.frames.pixels import normalise
from features.frames.spec import describe_vision, is_timm, read_preprocessing
from features.hardware import choose_device
from features.torch_state import DTYPES, exact_inference, own_random_state
from features.video.pictures import Pixels
from storage.cache.identity import Precision
from storage.errors import PipelineError

_CPU_BATCH_FRAMES = 5
_GPU_BATCH_FRAMES = 128
# The parts of a block, under any library's name, that come after attention has mixed the tokens.
_PER_TOKEN_PARTS = ("mlp", "attention.o_proj", "self_attn.out_proj", "attn.proj")


class VisionEncoder:
    """Encodes frames that are already cut to `geometry`. Threads may share one encoder."""

    def __init__(self, checkpoint: Checkpoint, *, precision: Precision = "fp32", device: str = "cpu") -> None:
        encoder = describe_vision(checkpoint, {})
        self._preprocessing = read_preprocessing(checkpoint)
        self.geometry, self.width = self._preprocessing.geometry, encoder.width
        self._name, self._device, self._dtype = checkpoint.name, choose_device(device), DTYPES[precision]
        if is_timm(checkpoint):
            from features.frames import timm_models

            with own_random_state():
                self._model = timm_models.load_model(checkpoint).to(self._dtype)
            last_block = timm_models.cls_block(self._model)
        else:
            with own_random_state():
                self._model = pretrained.load_model(checkpoint, dtype=self._dtype)
            blocks = pretrained.find_blocks(self._model, encoder.depth)
            last_block = blocks[-1] if blocks else None
        self._is_clip = str(checkpoint.settings().get("model_type")).startswith("clip")
        self._model.requires_grad_(False).to(self._device)
        if last_block is not None:
            _finish_cls_only(last_block)
        self.batch_frames = _CPU_BATCH_FRAMES if self._device == "cpu" else _GPU_BATCH_FRAMES
        self._batcher = Batcher(self.batch_frames)
        self._lock = threading.Lock()

    def encode(self, frames: Sequence[Pixels] | Pixels) -> NDArray[np.float32]:
        """uint8 [n, height, width, 3] to float32 [n, width]."""
        size, frames = self.geometry.crop or self.geometry.resize, np.asarray(frames)
        if frames.dtype != np.uint8 or frames.shape[1:3] != size or frames.shape[3:] != (3,):
            raise ValueError(f"Expected uint8 RGB frames of size {size}, but got {frames.dtype} {frames.shape}.")
        vectors = np.empty((len(frames), self.width), np.float32)

        def work(batch: slice) -> None:
            pixels = normalise(torch.from_numpy(frames[batch].copy()).to(self._device), self._preprocessing)
            vectors[batch] = self._forward(pixels.to(self._dtype)).cpu().float().numpy()

        with self._lock, exact_inference(self._device):
            self._batcher.run([1] * len(frames), work)
        return vectors

    def _forward(self, pixels: torch.Tensor) -> torch.Tensor:
        output = self._model(pixels)
        if not isinstance(output, torch.Tensor):
            # ViT's pooler is a further layer, often untrained, but CLIP applies its final norm nowhere else.
            output = output.pooler_output if self._is_clip else output.last_hidden_state[:, 0]
        vectors: torch.Tensor = output
        if vectors.shape[1:] != (self.width,):
            raise PipelineError(
                f"Model '{self._name}' gives {vectors.shape[1]} numbers a frame, but its files say {self.width}. "
                "Correct num_features in its config.json."
            )
        return vectors


def _finish_cls_only(block: torch.nn.Module) -> None:
    """Skip three quarters of the last block, whose other tokens nothing reads.

    The parts see the first token alone. Their result is broadcast onto the residual, of which that token stays right.
    """

    def first_token(part: torch.nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        return inputs[0][:, :1], *inputs[1:]

    for name, part in block.named_modules():
        if name in _PER_TOKEN_PARTS:
            part.register_forward_pre_hook(first_token)
