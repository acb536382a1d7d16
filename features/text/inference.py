"""Run a transformers model over documents, and keep a vector for every word from the chosen layers."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from features import pretrained
from features.batching import Batcher
from features.checkpoints import Checkpoint
from features.onednn import speed_up_linear_layers
from features.text.packing import enable_packing, pack, packed_word_positions
from features.text.tokens import Window, WordTokenizer
from features.torch_state import DTYPES, exact_inference, own_random_state
from storage.cache.identity import FeatureSet

_CPU_BATCH_TOKENS = 1024
_GPU_BATCH_TOKENS = 16384


class _HighEnough(Exception):
    """Ends a forward pass once the highest wanted layer is known."""


class TextInference:
    """Layers count from 1, like the `hidden_states` of transformers."""

    def __init__(self, checkpoint: Checkpoint, features: FeatureSet, device: str) -> None:
        self._layers = features.layers
        self._width = features.encoder.width
        self._depth = features.encoder.depth
        self._device = device
        dtype = DTYPES[features.precision]

        with own_random_state():
            self._model = pretrained.load_model(checkpoint, dtype=dtype)
        self._model.requires_grad_(False).to(device)
        self._tokenizer = WordTokenizer(checkpoint, features.encoder, self._model)
        self._blocks = pretrained.find_blocks(self._model, self._depth)

        # A GPU would lose more on an attention call for each window than it does on padding.
        self._packs = device == "cpu" and enable_packing(self._model)
        if device == "cpu":
            speed_up_linear_layers(self._model, dtype, may_prepack=self._packs)
        self._batcher = Batcher(_CPU_BATCH_TOKENS if device == "cpu" else _GPU_BATCH_TOKENS)
        self._lock = threading.Lock()

    def encode(self, documents: Sequence[Sequence[str]]) -> list[NDArray[np.float32]]:
        """An array [words, layers, width] for each document's words."""
        vectors = [np.empty((len(words), len(self._layers), self._width), np.float32) for words in documents]
        with self._lock, exact_inference(self._device):
            jobs: list[tuple[Window, NDArray[np.float32]]] = []  # each window, with its document's array
            for words, array in zip(documents, vectors, strict=True):
                jobs += [(window, array) for window in self._tokenizer.windows(words)]
            jobs.sort(key=lambda job: len(job[0].ids), reverse=True)

            def encode_batch(batch: slice) -> None:
                results = self._forward([window for window, _ in jobs[batch]])
                for (window, array), result in zip(jobs[batch], results, strict=True):
                    array[window.kept.start : window.kept.stop] = result.numpy()

            self._batcher.run([len(window.ids) for window, _ in jobs], encode_batch)
        return vectors

    def _forward(self, windows: Sequence[Window]) -> tuple[torch.Tensor, ...]:
        """[kept words, layers, width] for each window."""
        if self._packs:
            inputs = pack(self._model, windows)
            positions = packed_word_positions(windows)
        else:
            inputs, positions = self._pad(windows)
        kept_tokens = torch.tensor(positions, dtype=torch.long).to(self._device, non_blocking=True)
        states = self._hidden_states(inputs)

        tokens = inputs["input_ids"].shape[1]  # Longformer and BigBird pad their inner layers further.
        by_layer = []
        for layer in self._layers:
            all_tokens = states[layer][:, :tokens].flatten(0, 1)  # [rows * tokens, width]
            by_layer.append(all_tokens.index_select(0, kept_tokens))
        words = torch.stack(by_layer, dim=1).cpu().float()  # [kept words of all windows, layers, width]
        return torch.split(words, [len(window.kept) for window in windows])

    def _pad(self, windows: Sequence[Window]) -> tuple[dict[str, Any], list[int]]:
        """The inputs with a row for each window, and where each kept word begins once the rows are joined."""
        ids, is_real = self._tokenizer.pad(windows)
        positions = []
        for row, window in enumerate(windows):
            positions += [row * ids.shape[1] + start for start in window.word_starts]
        ids, mask = torch.stack([ids, is_real.long()]).to(self._device, non_blocking=True)
        return {"input_ids": ids, "attention_mask": mask}, positions

    def _hidden_states(self, inputs: dict[str, Any]) -> dict[int, torch.Tensor]:
        """[rows, tokens, width] by layer. Hooks spare the memory of other layers and the time of higher ones."""
        if not self._blocks:
            return dict(enumerate(self._model(**inputs, output_hidden_states=True).hidden_states))
        states: dict[int, torch.Tensor] = {}

        def keep(layer: int, block: torch.nn.Module, arguments: object, output: Any) -> None:
            states[layer] = output if isinstance(output, torch.Tensor) else output[0]
            if layer == max(self._layers):
                raise _HighEnough

        with ExitStack() as hooks, suppress(_HighEnough):
            for layer in self._layers:
                if layer < self._depth:
                    hooks.enter_context(self._blocks[layer - 1].register_forward_hook(partial(keep, layer)))
            # The last layer is read from the output, because some models put a norm after it.
            states[self._depth] = self._model(**inputs).last_hidden_state
        return states
