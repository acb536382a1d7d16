"""What an interrupted run needs to go on: the trained weights, the optimiser's moments and the step."""

import json
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from storage.atomic import atomic_file
from storage.errors import PipelineError


def save_state(
    path: Path, model: torch.nn.Module, optimizer: torch.optim.Optimizer, *, step: int, before: Mapping[str, float]
) -> None:
    tensors = _changing(model)
    for index, moments in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in moments.items()}
    with atomic_file(path) as temporary:
        try:
            copies = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
            save_file(copies, temporary, {"step": str(step), "before": json.dumps(before)})
        except SafetensorError as error:
            raise PipelineError(f"{path} cannot be written: {error}. Free some space and run again.") from error


def load_state(path: Path, model: torch.nn.Module, optimizer: torch.optim.Optimizer) -> tuple[int, dict[str, float]]:
    """Restore the model and the optimiser; return the steps done and the held-out scores from before the first."""
    moments: dict[int, dict[str, torch.Tensor]] = {}
    try:
        with safe_open(path, "pt") as file, torch.no_grad():
            for name, tensor in _changing(model).items():
                tensor.copy_(file.get_tensor(name))
            for key in file.offset_keys():
                if key.startswith("optimizer/"):
                    _, index, name = key.split("/")
                    moments.setdefault(int(index), {})[name] = file.get_tensor(key).clone()
            notes = file.metadata()
    except SafetensorError as error:
        raise PipelineError(f"{path} is damaged. Delete it to start the run again.") from error
    optimizer.load_state_dict({**optimizer.state_dict(), "state": moments})
    return int(notes["step"]), json.loads(notes["before"])


def _changing(model: torch.nn.Module) -> dict[str, torch.Tensor]:
    """Trainable weights, and buffers such as batch norm's running means. Frozen weights stay in the base model."""
    trained = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    saved = model.state_dict().keys()
    return {**trained, **{name: buffer for name, buffer in model.named_buffers() if name in saved}}
