"""The probability of each link, as its share among sampled readings of the whole recipe."""

from collections.abc import Sequence

import numpy as np
import torch

from heads.batches import Vectors
from heads.inventory.network import ChoiceNetwork, Choices, Layout
from heads.inventory.nodes import Array, Nodes
from heads.inventory.state import Inventory
from heads.settings import InventorySettings
from heads.spans import STEP
from storage.document import RELATIONS


def link_probabilities(
    networks: Sequence[ChoiceNetwork], nodes: Nodes, vectors: Vectors, settings: InventorySettings
) -> Array:
    """[anaphors, antecedents, relations]. The draws have a fixed seed, so that a recipe always gets the same answer.

    A reading draws each mention's antecedents from the latest to the earliest, until it draws none. Adding up the
    probabilities that it drew from, and not the draws, makes a few readings enough.
    """
    layout = Layout.of(nodes, settings)
    encoded = [network.encode(vectors, layout) for network in networks]
    inventory, random = Inventory(nodes, settings.readings), np.random.default_rng(0)
    total = np.zeros((len(nodes), len(nodes), len(RELATIONS)), dtype=np.float32)
    offset = 0
    for node, count in enumerate(inventory.firsts.tolist()):
        if nodes.kinds[node] == STEP:
            inventory.close(node)
            continue
        state, rows = inventory.clues(node), np.arange(count + 1)
        chosen = np.zeros((settings.readings, len(nodes)), dtype=bool)
        last, going = np.full(settings.readings, node), np.full(settings.readings, count > 0)
        while going.any():
            allowed = going[:, None] & ((rows < last[:, None]) | (rows == count))
            readings, candidates = np.nonzero(allowed)
            clues = np.concatenate([state, inventory.set_clues(node, chosen, last)], axis=2)[allowed]
            choices = Choices(*map(torch.from_numpy, (offset + candidates, last[readings], clues)))
            scores = torch.stack([network(each, choices) for network, each in zip(networks, encoded, strict=True)])
            table = torch.full((*allowed.shape, 1 + len(RELATIONS)), -1e9)
            table[torch.from_numpy(allowed)] = scores.mean(0)
            chances = table[..., 0].softmax(1).numpy() * going[:, None]
            total[node, :count] += (chances[..., None] * table[..., 1:].softmax(2).numpy()).sum(0)[:count]

            # One draw from each of as many equal slices as there are readings covers the choices evenly.
            draws = (random.permutation(settings.readings) + random.random(settings.readings)) / settings.readings
            picks = (chances.cumsum(1) <= draws[:, None]).sum(1)
            going &= picks < count
            last = np.where(going, picks, last)
            chosen[going, picks[going]] = True
        inventory.link(node, chosen)
        offset += count + 1
    return total / settings.readings
