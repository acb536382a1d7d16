"""From the successor heads' scores to a document's flow."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import torch
from torch import Tensor

from heads.batches import FeatureSource, Vectors
from heads.crossing import device_of, fetched, run_on
from heads.recipe.flow.features import StepTable
from heads.recipe.flow.network import ENDS, StepBatch, SuccessorHead
from heads.recipe.flow.windows import FlowWindow, flow_windows
from heads.thresholds import shown
from storage.document import Document, End, Transfer

Probabilities = tuple[Tensor, Tensor]
"""Of a window's `main` successors and of its `shares`, each [steps, steps + ends]."""

_SHARE_THRESHOLD = 0.7
"""Near one half, a second taker more often means doubt about the first than a result that is divided."""


@dataclass(frozen=True)
class FlowPredictor:
    """Gives documents their flow, by the mean of several heads."""

    heads: Sequence[SuccessorHead]
    features: FeatureSource
    layer_width: int

    def tables(self, windows: Iterable[FlowWindow]) -> Iterator[tuple[FlowWindow, StepTable]]:
        """Each window with its table."""
        first_layers = ((window, self.features(window.excerpts).words[:, : self.layer_width]) for window in windows)
        for window, first_layer in fetched(device_of(self.heads[0]), first_layers):
            yield window, StepTable.of(window, first_layer)

    def scores(self, tables: Iterable[tuple[FlowWindow, StepTable]]) -> Iterator[tuple[FlowWindow, Probabilities]]:
        """Each window with the heads' mean probabilities."""
        batches = ((window, (self.features(window.excerpts), StepBatch.of([table]))) for window, table in tables)
        return run_on(device_of(self.heads[0]), self._mean_probabilities, batches)

    def flows_of(self, documents: Sequence[Document], predicted: Sequence[Document]) -> list[tuple[Transfer, ...]]:
        """`predicted` holds the documents with the model's mentions and links."""
        by_document = [list(flow_windows(*both)) for both in zip(documents, predicted, strict=True)]
        scored = self.scores(self.tables(window for windows in by_document for window in windows))
        flows = []
        for windows in by_document:
            flow: list[Transfer] = []
            takers: set[int | End] = set()
            for window, probabilities in islice(scored, len(windows)):
                flow += likely_transfers(window, probabilities, takers)
            flows.append(tuple(flow))
        return flows

    def _mean_probabilities(self, batch: tuple[Vectors, StepBatch]) -> Probabilities:
        passes = [head(*batch)[-1] for head in self.heads]
        main = torch.cat([scores.main for scores in passes]).softmax(-1).mean(0)
        shares = torch.cat([scores.shares for scores in passes]).sigmoid().mean(0)
        return main, shares


def likely_transfers(window: FlowWindow, probabilities: Probabilities, takers: set[int | End]) -> list[Transfer]:
    """Those from the window's own steps. `takers` holds the steps that were given food so far, and is added to."""
    main, shares = probabilities
    targets: list[int | End] = [*window.steps, "dish", "discarded"]
    nowhere = len(window) + ENDS.index("nowhere")

    transfers = []
    for place in window.own:
        step = window.steps[place]
        # Food that was given to a step cannot end there.
        likeliest = int(main[place, :nowhere].argmax() if step in takers else main[place].argmax())
        if likeliest == nowhere:
            continue
        also = torch.nonzero(shares[place, :nowhere] > _SHARE_THRESHOLD).flatten().tolist()
        for column in sorted({likeliest, *also}):
            probability = max(float(main[place, column]), float(shares[place, column]))
            transfers.append(Transfer(step, targets[column], shown(probability)))
            takers.add(targets[column])
    return transfers
