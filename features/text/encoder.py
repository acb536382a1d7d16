"""A vector for every word of a document, from chosen layers of a transformers encoder."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from features import pretrained
from features.batching import Batcher
from features.checkpoints import Checkpoint
from features.hardware import choose_device
from features.text.packing import enable_packing, pack
from features.text.prepacked import prepack
from features.text.spec import describe_text
from features.text.tokens import Passage, WordTokenizer
from features.torch_state import DTYPES, exact_inference, own_random_state
from storage.cache.identity import Precision
from storage.errors import PipelineError

_CPU_BATCH_TOKENS = 1024
_GPU_BATCH_TOKENS = 16384


class _HighEnough(Exception):
    """Ends a forward pass once the highest wanted layer is known."""


class TextEncoder:
    """`layers` count from 1, like the `hidden_states` of transformers. Threads may share one encoder."""

    def __init__(
        self, checkpoint: Checkpoint, *, layers: Sequence[int], precision: Precision = "fp32", device: str = "cpu"
    ) -> None:
        encoder = describe_text(checkpoint)
        if not layers or not all(1 <= layer <= encoder.depth for layer in layers):
            raise PipelineError(
                f"Model '{checkpoint.name}' has layers 1 to {encoder.depth}, but {list(layers)} were asked for."
            )
        self.layers, self.width = tuple(layers), encoder.width
        self._device = choose_device(device)
        with own_random_state():
            self._model = pretrained.load_model(checkpoint, dtype=DTYPES[precision])
        self._tokenizer = WordTokenizer(checkpoint, self._model)
        self._blocks = pretrained.find_blocks(self._model, encoder.depth)
        self._depth = encoder.depth
        self._model.requires_grad_(False).to(self._device)
        # A GPU would lose more on an attention call for each passage than it does on padding.
        self._packs = self._device == "cpu" and enable_packing(self._model)
        if self._packs:
            prepack(self._model, DTYPES[precision])
        self._batcher = Batcher(_CPU_BATCH_TOKENS if self._device == "cpu" else _GPU_BATCH_TOKENS)
        self._lock = threading.Lock()

    def encode(self, documents: Sequence[Sequence[str]]) -> list[NDArray[np.float32]]:
        """An array [words, layers, width] for each document's words."""
        vectors = [np.empty((len(words), len(self.layers), self.width), np.float32) for words in documents]
        with self._lock, exact_inference(self._device):
            jobs = [
                (passage, array[passage.kept.start : passage.kept.stop])
                for words, array in zip(documents, vectors, strict=True)
                for passage in self._tokenizer.passages(words)
            ]
            jobs.sort(key=lambda job: -len(job[0].ids))

            def work(batch: slice) -> None:
                results = self._forward([passage for passage, _ in jobs[batch]])
                for (_, target), result in zip(jobs[batch], results, strict=True):
                    target[:] = result.numpy()

            self._batcher.run([len(passage.ids) for passage, _ in jobs], work)
        return vectors

    def _forward(self, passages: Sequence[Passage]) -> tuple[torch.Tensor, ...]:
        """[kept words, layers, width] for each passage."""
        if self._packs:
            inputs = pack(self._model, passages)
            starts = list(accumulate((len(passage.ids) for passage in passages[:-1]), initial=0))
        else:
            ids, real = self._tokenizer.pad(passages)
            inputs = {"input_ids": ids.to(self._device), "attention_mask": real.long().to(self._device)}
            starts = list(range(0, ids.numel(), ids.shape[1]))
        firsts = [start + first for start, passage in zip(starts, passages, strict=True) for first in passage.firsts]
        states = self._states(inputs)
        # Longformer and BigBird pad their inner layers further.
        tokens = inputs["input_ids"].shape[1]
        words = torch.stack([states[layer][:, :tokens].flatten(0, 1)[firsts] for layer in self.layers], dim=1)
        return torch.split(words.cpu().float(), [len(passage.firsts) for passage in passages])

    def _states(self, inputs: dict[str, Any]) -> dict[int, torch.Tensor]:
        """[rows, tokens, width] by layer. Hooks spare the memory of other layers and the time of higher ones."""
        if self._blocks is None:
            return dict(enumerate(self._model(**inputs, output_hidden_states=True).hidden_states))
        states: dict[int, torch.Tensor] = {}

        def keep(layer: int, block: torch.nn.Module, arguments: object, output: Any) -> None:
            states[layer] = output if isinstance(output, torch.Tensor) else output[0]
            if layer == max(self.layers):
                raise _HighEnough

        with ExitStack() as hooks, suppress(_HighEnough):
            for layer in set(self.layers) - {self._depth}:
                hooks.enter_context(self._blocks[layer - 1].register_forward_hook(partial(keep, layer)))
            # The last layer is read from the output, because some models put a norm after it.
            states[self._depth] = self._model(**inputs).last_hidden_state
        return states
