"""Train the successor heads. They read the model's own mentions and links, as they will in prediction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional

from heads.crossing import device_of, to_cpu, to_device
from heads.metrics.counts import match, pool
from heads.recipe.flow.decoding import FlowPredictor, likely_transfers
from heads.recipe.flow.features import StepTable
from heads.recipe.flow.network import ENDS, StepBatch, SuccessorHead, Successors
from heads.recipe.flow.windows import FlowWindow
from heads.recipe.settings import RecipeSettings
from heads.trainer import Stage, numbered
from storage.document import Transfer

_WEIGHT_OF_SHARES = 0.5


@dataclass(frozen=True)
class _Example:
    """A window, and the gold transfers of its own steps."""

    window: FlowWindow
    table: StepTable
    transfers: Sequence[Transfer]

    def targets(self, padded_steps: int) -> Tensor:
        """[steps, steps + ends] of 0 and 1. A row of zeros teaches nothing: it is context, or its result leaves."""
        window = self.window
        columns: dict[int | str, int] = {end: padded_steps + index for index, end in enumerate(ENDS)}
        columns.update(window.places.items())
        targets = torch.zeros(padded_steps, padded_steps + len(ENDS))
        targets[window.own.start : window.own.stop, columns["nowhere"]] = 1
        for transfer in self.transfers:
            targets[window.places[transfer.step], columns["nowhere"]] = 0
            if transfer.to in columns:
                targets[window.places[transfer.step], columns[transfer.to]] = 1
        return targets


def successor_stages(
    predictor: FlowPredictor, train: Sequence[FlowWindow], dev: Sequence[FlowWindow], settings: RecipeSettings
) -> list[Stage]:
    """A stage for each of the predictor's heads. The windows are of documents with a gold flow."""
    examples = [_example(window, table) for window, table in predictor.tables(train)]
    dev_examples = [_example(window, table) for window, table in predictor.tables(dev)]
    return numbered([_stage(head, examples, dev_examples, predictor, settings) for head in predictor.heads])


def _example(window: FlowWindow, table: StepTable) -> _Example:
    own_steps = {window.steps[place] for place in window.own}
    transfers = [transfer for transfer in window.document.flow if transfer.step in own_steps]
    return _Example(window, table, transfers)


def _stage(
    head: SuccessorHead,
    examples: Sequence[_Example],
    dev_examples: Sequence[_Example],
    predictor: FlowPredictor,
    settings: RecipeSettings,
) -> Stage:
    def loss(indexes: Sequence[int]) -> Tensor:
        batch = [examples[index] for index in indexes]
        vectors = predictor.features([excerpt for example in batch for excerpt in example.window.excerpts])
        vectors, steps = to_device((vectors, StepBatch.of([example.table for example in batch])), device_of(head))
        passes = to_cpu(head(vectors, steps))
        padded_steps = max(len(example.window) for example in batch)
        targets = torch.stack([example.targets(padded_steps) for example in batch])
        losses = torch.stack([_loss(scores, targets) for scores in passes])
        return losses.mean() / settings.batch_words

    return Stage(
        name="successor head",
        network=head,
        sizes=[example.window.word_count for example in examples],
        loss=loss,
        dev_score=lambda: _transfer_f1(replace(predictor, heads=[head]), dev_examples),
        epochs=settings.flow_epochs,
    )


def _loss(scores: Successors, targets: Tensor) -> Tensor:
    """Summed over the steps. Several takers share a step's main probability, and a discarded part gets none of it."""
    discarded = ENDS.index("discarded") - len(ENDS)
    counts = targets.sum(-1)  # [windows, steps]
    main_targets = targets.clone()
    main_targets[counts > 1, discarded] = 0
    main_targets /= main_targets.sum(-1, keepdim=True).clamp(min=1)
    of_main = -(scores.main.log_softmax(-1) * main_targets).sum()
    of_shares = functional.binary_cross_entropy_with_logits(scores.shares, targets, reduction="none")
    return of_main + _WEIGHT_OF_SHARES * of_shares[counts > 0].sum()


def _transfer_f1(predictor: FlowPredictor, examples: Sequence[_Example]) -> float:
    """0 if no dev document has a flow, so that the last epoch is kept."""
    counts = []
    scored = predictor.scores((example.window, example.table) for example in examples)
    for example, (window, probabilities) in zip(examples, scored, strict=True):
        gold = {(transfer.step, transfer.to) for transfer in example.transfers}
        found = likely_transfers(window, probabilities, takers=set())
        counts.append(match(gold, {(transfer.step, transfer.to) for transfer in found}))
    return pool(counts).f1
