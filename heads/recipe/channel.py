"""The second channel: what the frames of their steps, or any other vectors of steps, add to the pairs of mentions."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from heads.batches import Vectors
from heads.layers.feed_forward import Dropout
from heads.layers.span import pooled, rows_of
from heads.layers.words import WordLayer
from heads.recipe.network import WindowLayout
from heads.recipe.settings import RecipeSettings
from heads.resolver import Inputs

_WIDTH = 64
_GATE_SPEED = 10
"""The gates must open before the layers behind them have learnt a small corpus by heart."""


class FrameAttention(nn.Module):
    """Σ gate · W(a · b) over three comparisons of an anaphor i with a candidate j: (sᵢ, nⱼ), (nᵢ, sⱼ) and (sᵢ, sⱼ).

    n reads a node's words, and s is what it sees when n attends to its step's frames. The gates start at 0. A step
    without frames has s = 0, so it is resolved from its text alone.
    """

    def __init__(self, settings: RecipeSettings, inputs: Inputs) -> None:
        super().__init__()
        output_count = 1 + len(inputs.scheme.classes)
        narrow = settings.model_copy(update={"word_width": _WIDTH, "context_layers": 0, "dropout": 0})
        self.words = WordLayer(inputs.word_width, narrow, mixed_layers=inputs.layer_count)
        self.frame_dropout = Dropout(settings.word_dropout)
        self.frames = nn.Linear(inputs.frame_width, _WIDTH, bias=False)
        self.comparisons = nn.ModuleList(nn.Linear(_WIDTH, output_count, bias=False) for _ in range(3))
        self.gates = nn.Parameter(torch.zeros(len(self.comparisons), output_count))

    @property
    def is_open(self) -> bool:
        return bool(self.gates.any())

    def shut(self) -> None:
        nn.init.zeros_(self.gates)

    def forward(self, vectors: Vectors, layout: WindowLayout) -> Tensor:
        """[pairs, 1 + classes]: what is added to the score of each pair, and to the logits of its relation."""
        named, seen = self._node_vectors(vectors, layout)
        anaphors, candidates = layout.pairs
        anaphor_named, anaphor_seen = rows_of(named, anaphors), rows_of(seen, anaphors)  # each [pairs, width]
        candidate_named, candidate_seen = rows_of(named, candidates), rows_of(seen, candidates)
        products = (anaphor_seen * candidate_named, anaphor_named * candidate_seen, anaphor_seen * candidate_seen)

        terms = torch.stack([layer(product) for layer, product in zip(self.comparisons, products, strict=True)], dim=1)
        added = (_GATE_SPEED * self.gates * terms).sum(1)  # from [pairs, comparisons, 1 + classes]
        chooses_none = (anaphors == candidates)[:, None]
        return added.masked_fill(chooses_none, 0)

    def _node_vectors(self, vectors: Vectors, layout: WindowLayout) -> tuple[Tensor, Tensor]:
        """n and s, each [nodes, width]."""
        assert vectors.frames is not None
        assert vectors.has_video is not None
        nodes = layout.spans
        named = pooled(self.words(vectors), nodes.starts, nodes.ends, total_width=nodes.total_width).vectors()
        frames = rows_of(self.frames(self.frame_dropout(vectors.frames)), layout.steps)  # [nodes, rows, width]
        attention = (frames @ named[:, :, None] * _WIDTH**-0.5).softmax(1)  # [nodes, rows, 1]
        seen = (attention * frames).sum(1)
        has_frames = rows_of(vectors.has_video, layout.steps)[:, None]
        return _normalised(named), _normalised(seen) * has_frames


def _normalised(vectors: Tensor) -> Tensor:
    """With a mean square of 1, so that the gates decide how much the channel counts."""
    return functional.rms_norm(vectors, vectors.shape[-1:])
