"""From the successor heads' scores to a document's flow."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from heads.batches import FeatureSource
from heads.recipe.flow.features import StepTable
from heads.recipe.flow.network import ENDS, SuccessorHead
from heads.recipe.flow.windows import FlowWindow, flow_windows
from heads.thresholds import shown
from storage.document import Document, End, Transfer

_SHARE_THRESHOLD = 0.5


@dataclass(frozen=True)
class FlowPredictor:
    """Gives documents their flow, by the mean of several heads."""

    heads: Sequence[SuccessorHead]
    features: FeatureSource
    layer_width: int

    def table(self, window: FlowWindow) -> StepTable:
        first_layer = self.features(window.excerpts).words[:, : self.layer_width]
        return StepTable.of(window, first_layer)

    def flow_of(self, document: Document, predicted: Document) -> tuple[Transfer, ...]:
        """`predicted` is the document with the model's mentions and links."""
        flow: list[Transfer] = []
        takers: set[int | End] = set()
        for window in flow_windows(document, predicted):
            flow += self.transfers(window, self.table(window), takers)
        return tuple(flow)

    def transfers(self, window: FlowWindow, table: StepTable, takers: set[int | End]) -> list[Transfer]:
        """Those from the window's own steps. `takers` holds the steps that were given food so far, and is added to."""
        vectors = self.features(window.excerpts)
        passes = [head(vectors, [table])[-1] for head in self.heads]
        main = torch.cat([scores.main for scores in passes]).softmax(-1).mean(0).cpu()  # [steps, steps + ends]
        shares = torch.cat([scores.shares for scores in passes]).sigmoid().mean(0).cpu()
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
