"""Run a transformers or timm model over frames that are already cut to size."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from features import pretrained
from features.batching import Batcher
from features.checkpoints import Checkpoint
from features.frames.preprocessing import Preprocessing
from features.onednn import speed_up_linear_layers
from features.torch_state import DTYPES, exact_inference, own_random_state
from storage.cache.identity import FeatureSet
from storage.errors import PipelineError

_CPU_BATCH_FRAMES = 5
_GPU_BATCH_FRAMES = 64
_PER_TOKEN_PARTS = ("mlp", "attention.o_proj", "self_attn.out_proj", "attn.proj")
"""The parts of a block, under any library's name, that come after attention has mixed the tokens."""


class VisionInference:
    def __init__(self, checkpoint: Checkpoint, preprocessing: Preprocessing, features: FeatureSet, device: str) -> None:
        self._name = checkpoint.name
        self._preprocessing = preprocessing
        self._width = features.encoder.width
        self._device = device
        self._dtype = DTYPES[features.precision]
        self._is_clip = str(checkpoint.settings().get("model_type")).startswith("clip")

        with own_random_state():
            self._model, last_block = _load_model(checkpoint, features.encoder.depth, self._dtype)
        self._model.requires_grad_(False).to(device)
        if device == "cpu":
            speed_up_linear_layers(self._model, self._dtype, may_prepack=False)
        if last_block is not None:
            _finish_cls_only(last_block)
        self._batcher = Batcher(_CPU_BATCH_FRAMES if device == "cpu" else _GPU_BATCH_FRAMES)
        self._sender = _FrameSender(device)
        self._lock = threading.Lock()

    def encode(self, frames: Sequence[NDArray[np.uint8]]) -> NDArray[np.float32]:
        """From frames of [height, width, 3] to a vector for each. A GPU is waited for once, after the last batch."""
        size = self._preprocessing.geometry.crop or self._preprocessing.geometry.resize
        for frame in frames:
            if frame.dtype != np.uint8 or frame.shape[:2] != size or frame.shape[2:] != (3,):
                raise ValueError(f"Expected uint8 RGB frames of size {size}, but got {frame.dtype} {frame.shape}.")

        with self._lock, exact_inference(self._device):
            vectors = torch.empty(len(frames), self._width, dtype=torch.float32, device=self._device)

            def encode_batch(batch: slice) -> None:
                pixels = normalise(self._sender.send(frames[batch]), self._preprocessing).to(self._dtype)
                vectors[batch] = self._forward(pixels)

            self._batcher.run([1] * len(frames), encode_batch)
            return vectors.cpu().numpy()

    def _forward(self, pixels: torch.Tensor) -> torch.Tensor:
        output = self._model(pixels)
        if isinstance(output, torch.Tensor):  # from timm
            vectors = output
        elif self._is_clip:  # CLIP applies its final norm only in the pooler.
            vectors = output.pooler_output
        else:  # ViT's pooler is a further layer, and often untrained.
            vectors = output.last_hidden_state[:, 0]
        if vectors.shape[1:] != (self._width,):
            raise PipelineError(
                f"Model '{self._name}' gives {vectors.shape[1]} numbers a frame, but its files say {self._width}. "
                "Correct num_features in its config.json."
            )
        return vectors


class _FrameSender:
    """Brings batches of frames to the device. On a GPU they travel on a stream of their own, beside the computation."""

    def __init__(self, device: str) -> None:
        self._device = device
        self._stream = torch.cuda.Stream(device) if device.startswith("cuda") else None

    def send(self, frames: Sequence[NDArray[np.uint8]]) -> torch.Tensor:
        """[frames, height, width, 3]. The host copies them once, into memory that a GPU can read by itself."""
        stacked = torch.empty(len(frames), *frames[0].shape, dtype=torch.uint8, pin_memory=self._stream is not None)
        np.stack(frames, out=stacked.numpy())
        if self._stream is None:
            return stacked.to(self._device, non_blocking=True)
        with torch.cuda.stream(self._stream):
            on_device = stacked.to(self._device, non_blocking=True)
        computation = torch.cuda.current_stream(self._device)
        computation.wait_stream(self._stream)
        on_device.record_stream(computation)  # Its memory is not reused until the computation has read it.
        return on_device


def normalise(frames: torch.Tensor, preprocessing: Preprocessing) -> torch.Tensor:
    """From uint8 [frames, height, width, 3] to float32 [frames, 3, height, width], on the same device."""
    mean, std = torch.tensor([preprocessing.mean, preprocessing.std]).to(frames.device, non_blocking=True)
    pixels = frames.float().mul_(preprocessing.scale).sub_(mean).div_(std)
    return pixels.permute(0, 3, 1, 2)


def _load_model(checkpoint: Checkpoint, depth: int, dtype: torch.dtype) -> tuple[Any, torch.nn.Module | None]:
    """The model, and its last block if only the CLS token of that is read."""
    if checkpoint.is_timm:
        from features.frames import timm_models  # Importing timm takes seconds.

        model = timm_models.load_model(checkpoint).to(dtype)
        return model, timm_models.cls_block(model)
    model = pretrained.load_model(checkpoint, dtype=dtype)
    blocks = pretrained.find_blocks(model, depth)
    return model, blocks[-1] if blocks else None


def _finish_cls_only(block: torch.nn.Module) -> None:
    """Skip three quarters of the last block, whose other tokens nothing reads.

    The parts see the first token alone. Their result is broadcast onto the residual, of which that token stays right.
    """

    def first_token(part: torch.nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        tokens, *others = inputs
        return tokens[:, :1], *others

    for name, part in block.named_modules():
        if name in _PER_TOKEN_PARTS:
            part.register_forward_pre_hook(first_token)
