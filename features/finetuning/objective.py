"""What the training loop asks of an objective."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn


@dataclass(frozen=True, kw_only=True)
class Tally:
    """The `loss` summed over `size` items, and how many of `asked` questions were answered `right`."""

    loss: Tensor
    size: int
    right: int
    asked: int

    @classmethod
    def of_classes(cls, logits: Tensor, classes: Tensor) -> "Tally":
        """Cross-entropy and accuracy, from logits [items, classes] and the right classes [items]."""
        loss = nn.functional.cross_entropy(logits.float(), classes, reduction="sum")
        right = int((logits.argmax(-1) == classes).sum())
        return cls(loss=loss, size=len(classes), right=right, asked=len(classes))

    @classmethod
    def total(cls, parts: Sequence["Tally"]) -> "Tally":
        return cls(
            loss=torch.stack([part.loss for part in parts]).sum(),
            size=sum(part.size for part in parts),
            right=sum(part.right for part in parts),
            asked=sum(part.asked for part in parts),
        )


class Objective(ABC):
    """A model with its examples. A batch is a list of indexes of examples."""

    model: Any

    blocks: Sequence[nn.Module]
    """The model's layers from the bottom up, which `top_layers` counts."""

    held_out: Sequence[Sequence[int]]
    """The batches that are scored and never trained on."""

    scaffold: nn.Module | None = None
    """New layers that train beside the model, on the CPU and at a rate of their own. They are not saved."""

    @abstractmethod
    def batches(self, generator: torch.Generator) -> list[list[int]]:
        """One epoch of training examples. Every epoch has as many batches."""

    @abstractmethod
    def attempt(self, batch: Sequence[int], *, training: bool) -> Tally:
        """Run the model on a batch. All randomness comes from torch's global generator, which the loop has seeded."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write the model so that its own library, and `extract`, can load it."""


def in_batches(indexes: Sequence[int], size: int) -> list[list[int]]:
    return [list(indexes[start : start + size]) for start in range(0, len(indexes), size)]
