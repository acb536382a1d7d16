"""A stand-in for a GPU: tensors that compute on the CPU but, as CUDA's do, refuse to mix with the CPU's."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

ELSEWHERE = torch.device("meta")
aten = torch.ops.aten
_INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)


class Remote(torch.Tensor):
    def __new__(cls, inner):
        with torch.inference_mode(inner.is_inference()):  # As on a real device, a view is of its base's kind.
            return torch.Tensor._make_wrapper_subclass(
                cls, inner.shape, inner.stride(), dtype=inner.dtype, device=ELSEWHERE
            )

    def __init__(self, inner):
        self.inner = inner

    def tolist(self):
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
    if operation.overloadpacket is aten.to:  # Only inference mode hands it over undecomposed.
        with OtherDevice():
            return operation.decompose(*args, **kwargs)
    tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
    remote = any(isinstance(each, Remote) for each in tensors)
    if operation.overloadpacket in _INDEXING and isinstance(args[0], Remote):
        tensors = [args[0], *args[2:3]]
    if remote and operation is not aten.copy_.default and any(not isinstance(x, Remote) and x.dim() for x in tensors):
        raise RuntimeError(f"{operation} has tensors on two devices")
    if kwargs.get("device"):
        remote, kwargs = kwargs["device"] == ELSEWHERE, kwargs | {"device": torch.device("cpu")}
    inner_args, inner_kwargs = tree_map_only(Remote, lambda each: each.inner, (args, kwargs))
    result = operation(*inner_args, **inner_kwargs)
    if operation._schema.is_mutable and isinstance(result, torch.Tensor) and result is inner_args[0]:
        return args[0]
    return tree_map_only(torch.Tensor, Remote, result) if remote else result
