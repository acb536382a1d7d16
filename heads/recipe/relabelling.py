"""Lay a trained link head's weights out for another corpus's annotation, for a warm start."""

from collections.abc import Mapping

from torch import Tensor, nn

from heads.recipe.network import LinkHead
from storage.model_folder import Scheme


def relabelled(head: LinkHead, weights: Mapping[str, Tensor], *, old: Scheme, new: Scheme) -> dict[str, Tensor]:
    """`weights` were trained for the `old` scheme, and `head` is built for the `new`.

    A label that both have keeps its weights, wherever it now stands. A new label keeps those that `head` began with.
    """
    # A head's first output is the score of a choice, and one for each class follows.
    rows = {0: 0}  # from the old row to the new
    for old_index, link_class in enumerate(old.classes):
        if link_class in new.classes:
            rows[1 + old_index] = 1 + new.classes.index(link_class)
    old_count = 1 + len(old.classes)
    second_half = {old_count + old_row: head.output_count + new_row for old_row, new_row in rows.items()}

    rows_by_name = {"skip": rows | second_half}
    # A subclass may have put any module in place of `rest`.
    linear_layers = [name for name, layer in head.rest.named_modules(prefix="rest") if isinstance(layer, nn.Linear)]
    if linear_layers:
        rows_by_name |= {f"{linear_layers[-1]}.weight": rows, f"{linear_layers[-1]}.bias": rows}
    if old.in_sentence != new.in_sentence and "pair_weights" in weights:
        # The features of links inside a sentence come last, and only one of the two heads has them.
        shared_count = min(len(weights["pair_weights"]), len(head.pair_weights))
        rows_by_name["pair_weights"] = {row: row for row in range(shared_count)}

    own = head.state_dict()
    laid_out = dict(weights)
    for name, moves in rows_by_name.items():
        if name in own and name in weights and own[name].shape[1:] == weights[name].shape[1:]:
            laid_out[name] = own[name].clone()
            laid_out[name][list(moves.values())] = weights[name][list(moves)].to(own[name])
    return laid_out
