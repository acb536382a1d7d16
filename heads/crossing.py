"""The one place where the heads' tensors cross between the CPU and a GPU.

A head's indexes and features are made on the CPU, and its scores are read there. A plain copy in either direction
waits until the GPU has done all its work, which takes longer than a head's arithmetic. So a batch goes over as one copy
that does not wait, and its results come back as one. On the CPU, none of this copies anything.

A batch is a tensor, or any nesting of tensors in tuples, lists and dataclasses.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

Batch = TypeVar("Batch")
Key = TypeVar("Key")
Result = TypeVar("Result")

_GPU_WORDS = 50_000
_GROUP_BYTES = 1 << 30


def device_of(network: nn.Module) -> torch.device:
    return next(network.parameters()).device


def words_at_a_time(device: torch.device, *, on_cpu: int) -> int:
    """A CPU works best on what fits in its cache, and a GPU on much at once."""
    return on_cpu if device.type == "cpu" else _GPU_WORDS


def to_device(batch: Batch, device: torch.device) -> Batch:
    """The batch with all its tensors on the device. Those that travel carry no gradient back."""
    if device.type == "cpu":
        return batch
    travellers = [tensor for tensor in _tensors_in(batch) if tensor.is_cpu]
    if not travellers:
        return batch
    # With the widest types first, each tensor begins at a multiple of its own width.
    travellers.sort(key=Tensor.element_size, reverse=True)
    sizes = [tensor.nbytes for tensor in travellers]
    packed = torch.empty(sum(sizes), dtype=torch.uint8, pin_memory=device.type == "cuda")
    for tensor, place in zip(travellers, packed.split(sizes), strict=True):
        place.view(tensor.dtype).view(tensor.shape).copy_(tensor.detach())

    arrived = []
    for tensor, place in zip(travellers, packed.to(device, non_blocking=True).split(sizes), strict=True):
        # As views of one tensor, all would count as changed for autograd as soon as one is.
        arrived.append(place.view(tensor.dtype).view(tensor.shape).clone())
    return _replacing(batch, travellers, arrived)


def to_cpu(results: Result) -> Result:
    """The results with all their tensors on the CPU. They travel as fp32, and their gradients go back as one too."""
    travellers = [tensor for tensor in _tensors_in(results) if not tensor.is_cpu]
    if not travellers:
        return results
    packed = torch.cat([tensor.float().flatten() for tensor in travellers]).cpu()
    places = packed.split([tensor.numel() for tensor in travellers])
    arrived = [
        place.view(tensor.shape).to(tensor.dtype, copy=True) for tensor, place in zip(travellers, places, strict=True)
    ]
    return _replacing(results, travellers, arrived)


def run_on(
    device: torch.device, work: Callable[[Batch], Result], batches: Iterable[tuple[Key, Batch]]
) -> Iterator[tuple[Key, Result]]:
    """Each key with the result of `work` for its batch, on the CPU. The keys stay there.

    The CPU takes a batch only when its result is asked for, so that it holds one at a time. A GPU takes many at once.
    """
    if device.type == "cpu":
        for key, batch in batches:
            yield key, work(batch)
        return
    for keys, group in _groups(batches):
        results = [work(batch) for batch in to_device(group, device)]
        yield from zip(keys, to_cpu(results), strict=True)


def fetched(device: torch.device, batches: Iterable[tuple[Key, Batch]]) -> Iterator[tuple[Key, Batch]]:
    """Each key with its batch, which is on the device, on the CPU."""
    return run_on(device, lambda batch: batch, batches)


def _groups(batches: Iterable[tuple[Key, Batch]]) -> Iterator[tuple[list[Key], list[Batch]]]:
    """The keys and the batches, as many at a time as fill `_GROUP_BYTES`."""
    keys: list[Key] = []
    group: list[Batch] = []
    filled = 0
    for key, batch in batches:
        keys.append(key)
        group.append(batch)
        filled += sum(tensor.nbytes for tensor in _tensors_in(batch))
        if filled >= _GROUP_BYTES:
            yield keys, group
            keys, group, filled = [], [], 0
    if group:
        yield keys, group


def _tensors_in(batch: object) -> list[Tensor]:
    """Each once, however often the batch holds it."""
    found: dict[int, Tensor] = {}
    _map_tensors(batch, lambda tensor: found.setdefault(id(tensor), tensor))
    return list(found.values())


def _replacing(batch: Batch, old: Sequence[Tensor], new: Sequence[Tensor]) -> Batch:
    replacements = dict(zip(map(id, old), new, strict=True))
    replaced: Batch = _map_tensors(batch, lambda tensor: replacements.get(id(tensor), tensor))
    return replaced


def _map_tensors(value: Any, change: Callable[[Tensor], Tensor]) -> Any:
    if isinstance(value, Tensor):
        return change(value)
    if isinstance(value, list | tuple):
        return type(value)(_map_tensors(item, change) for item in value)
    if not is_dataclass(value):
        return value
    changed = copy(value)  # `dataclasses.replace` would compute the derived fields again, and on the device.
    for field in fields(value):
        object.__setattr__(changed, field.name, _map_tensors(getattr(value, field.name), change))
    return changed
