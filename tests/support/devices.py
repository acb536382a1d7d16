"""A stand-in for a GPU: tensors that compute on the CPU but, as CUDA's do, refuse to mix with the CPU's.

It also notes each operation for which CUDA would copy or wait.
"""

import traceback
from contextlib import contextmanager
from dataclasses import dataclass, field

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only

ELSEWHERE = torch.device("meta")
aten = torch.ops.aten
_INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)
_READ_A_RESULT = (
    *(aten._local_scalar_dense, aten.item, aten.is_nonzero, aten.equal, aten.allclose),
    # The size of their result depends on the numbers.
    *(aten.nonzero, aten.masked_select, aten._unique2, aten.unique_dim, aten.unique_consecutive, aten.bincount),
)
_TAKE_LENGTHS_ON_THE_CPU = (aten._pack_padded_sequence, aten.lstm)


@dataclass
class Traffic:
    """The places in the code at which something crossed. `blocking` has every copy that waits, and every other wait."""

    sent: list[str] = field(default_factory=list)
    blocking: list[str] = field(default_factory=list)


_counts = []


@contextmanager
def counting():
    _counts.append(Traffic())
    try:
        yield _counts[-1]
    finally:
        _counts.pop()


def _note(kind):
    if _counts:
        frames = traceback.StackSummary.extract(traceback.walk_stack(None), lookup_lines=False)
        ours = [frame for frame in frames if "/torch/" not in frame.filename and frame.filename != __file__]
        place = " < ".join(frame.name for frame in ours[:3])
        for traffic in _counts:
            getattr(traffic, kind).append(place)


class Remote(torch.Tensor):
    def __new__(cls, inner):
        with torch.inference_mode(inner.is_inference()):  # As on a real device, a view is of its base's kind.
            return torch.Tensor._make_wrapper_subclass(
                cls, inner.shape, inner.stride(), inner.storage_offset(), dtype=inner.dtype, device=ELSEWHERE
            )

    def __init__(self, inner):
        self.inner = inner

    def tolist(self):
        _note("blocking")
        return self.inner.tolist()

    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return _dispatch(operation, args, kwargs or {})


class OtherDevice(TorchDispatchMode):
    """Must be entered in every thread that moves tensors to `ELSEWHERE`."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        return _dispatch(operation, args, kwargs or {})


def _dispatch(operation, args, kwargs):
    packet = operation.overloadpacket
    if packet in (aten.to, aten._pad_packed_sequence):  # Only inference mode hands them over undecomposed.
        with OtherDevice():
            return operation.decompose(*args, **kwargs)
    tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
    remote = any(isinstance(tensor, Remote) for tensor in tensors)
    if not remote and kwargs.get("device") != ELSEWHERE:
        return operation(*args, **kwargs)

    _note_traffic(operation, args, kwargs)
    if packet in _INDEXING and isinstance(args[0], Remote):
        tensors = [args[0], *args[2:3]]
    may_mix = packet in (aten.copy_, *_TAKE_LENGTHS_ON_THE_CPU)
    if remote and not may_mix and any(not isinstance(tensor, Remote) and tensor.dim() for tensor in tensors):
        raise RuntimeError(f"{operation} has tensors on two devices")
    if kwargs.get("device"):
        remote, kwargs = kwargs["device"] == ELSEWHERE, kwargs | {"device": torch.device("cpu")}
    inner_args, inner_kwargs = tree_map_only(Remote, lambda tensor: tensor.inner, (args, kwargs))
    result = operation(*inner_args, **inner_kwargs)
    if operation._schema.is_mutable and isinstance(result, torch.Tensor) and result is inner_args[0]:
        return args[0]
    if packet is aten._pack_padded_sequence:
        return Remote(result[0]), result[1]
    return tree_map_only(torch.Tensor, Remote, result) if remote else result


def _note_traffic(operation, args, kwargs):
    packet = operation.overloadpacket
    if packet is aten._to_copy:
        goes_there = kwargs.get("device", args[0].device) == ELSEWHERE
        if goes_there != isinstance(args[0], Remote):
            _note("sent" if goes_there and kwargs.get("non_blocking") else "blocking")
    elif packet is aten.copy_:
        if isinstance(args[0], Remote) != isinstance(args[1], Remote) and args[1].dim():
            _note("blocking")
    elif packet in _INDEXING:
        for index in args[1]:
            if index is not None and (not isinstance(index, Remote) or index.dtype == torch.bool):
                _note("blocking")
    elif packet in _READ_A_RESULT or (operation is aten.repeat_interleave.Tensor and kwargs.get("output_size") is None):
        _note("blocking")


@contextmanager
def standing_in(monkeypatch):
    """Lets `device="meta"` name the stand-in, which has bf16 as a GPU of today does."""
    from features import pretrained
    from heads.trainer import _Run

    learn, autocast = _Run.epoch, torch.autocast

    def epoch(run):
        with OtherDevice():
            return learn(run)

    monkeypatch.setattr(_Run, "epoch", epoch)
    monkeypatch.setattr("workflows.train.train.check_device", lambda device: None)
    monkeypatch.setattr("workflows.model.check_device", lambda device: None)
    monkeypatch.setattr(torch, "autocast", lambda device_type, *given, **options: autocast("cpu", *given, **options))
    monkeypatch.setattr("features.hardware.try_device", lambda device: (device.replace("auto", "cpu"), None))
    # transformers builds its models on the real `meta`.
    monkeypatch.setattr("features.pretrained.load_model", _disable_current_modes()(pretrained.load_model))
    monkeypatch.setattr("torch.cuda.get_device_capability", lambda device: (9, 0))
    monkeypatch.setattr("workflows.executor.options.require_working", lambda device: None)
    with OtherDevice():
        yield "meta"
