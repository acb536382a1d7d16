"""The word vectors that extraction stores by default, with their gradients."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from features import pretrained
from features.checkpoints import Checkpoint
from features.text.encoder import TextEncoder, default_layers
from features.text.packing import enable_packing, pack, packed_word_positions
from features.text.tokens import Window, WordTokenizer


class TrainableWordVectors:
    """`width` is that of all the layers side by side."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        identity = TextEncoder(checkpoint).identity
        self._layers = default_layers(identity.depth)
        self.width = identity.width * len(self._layers)
        self.model = pretrained.load_model(checkpoint)
        self.blocks = pretrained.find_blocks(self.model, identity.depth)
        self._tokenizer = WordTokenizer(checkpoint, identity, self.model)
        self._packs = enable_packing(self.model)

    def encode(self, texts: Sequence[Sequence[str]]) -> list[Tensor]:
        """[words, width] for each text, in fp32 on the CPU."""
        windows = [window for words in texts for window in self._tokenizer.windows(words)]
        rows = [windows] if self._packs else [[window] for window in windows]
        vectors = torch.cat([self._forward(row) for row in rows])  # [words of all texts, width]
        return list(torch.split(vectors, [len(words) for words in texts]))

    def save(self, folder: Path) -> None:
        pretrained.save(self.model, folder)
        self._tokenizer.save(folder)

    def _forward(self, row: Sequence[Window]) -> Tensor:
        """[kept words, width] for windows that run as one row. A model that cannot pack gets one window at a time."""
        if self._packs:
            inputs = pack(self.model, row)
        else:
            inputs = {"input_ids": torch.tensor([row[0].ids], device=self.model.device)}
        output = self.model(**inputs, output_hidden_states=True)
        states = [*output.hidden_states[:-1], output.last_hidden_state]  # each [1, tokens, width of a layer]
        positions = packed_word_positions(row)
        return torch.cat([states[layer][0, positions] for layer in self._layers], dim=1).float().cpu()
