"""The training loop of every objective: AdamW, a warm-up then a linear decay, and a state to resume from."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import nn

from features.batching import is_out_of_memory
from features.finetuning.folder import STATE, claim, publish
from features.finetuning.objective import Objective, Tally
from features.finetuning.settings import Settings
from features.hardware import choose_device, supports_bf16
from features.torch_state import exact_fp32, own_random_state, seed_device
from features.tuning_record import TuningRecord
from storage.atomic import atomic_file
from storage.errors import PipelineError
from storage.progress import OnEvent, Progress

SAVE_EVERY_S = 120.0

_WARM_UP_SHARE = 0.1
_WEIGHT_DECAY = 0.01
_LARGEST_GRADIENT_NORM = 1.0
_HELD_OUT_SEED = 0
_SCAFFOLD_RATE = 2e-3
"""Layers that start from nothing need a far higher learning rate than a trained encoder can bear."""

Scores = dict[str, float]


def finetune(
    build: Callable[[], Objective],
    out: Path,
    plan: TuningRecord,
    *,
    device: str,
    precision: str,
    progress: Progress,
    on_event: OnEvent | None,
) -> TuningRecord:
    """Train what `build` gives into the folder `out`, going on from the state there if there is one."""
    settings = Settings(**plan.settings)
    device = choose_device(device)
    if precision == "auto":
        # This rounds only the products of training. The weights stay in fp32, and no vector is stored.
        precision = "bf16" if supports_bf16(device) else "fp32"

    with claim(out, plan), own_random_state(device), exact_fp32(device), torch.enable_grad():
        seed_device(settings.seed_for("new weights"), device)
        objective = build()
        run = _Run(objective, settings, device=device, bf16=precision == "bf16", progress=progress)
        try:
            before, steps = run.train(out / STATE, on_event)
            after = run.evaluate("held-out, after")
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            advice = "Lower --batch-size, or train fewer layers with --top-layers."
            raise PipelineError(f"Out of memory. {advice}") from error
        record = replace(plan, before=before, after=after, steps=steps, precision=precision)
        with publish(out, record) as folder:
            objective.save(folder)
    return record


class _Run:
    def __init__(
        self, objective: Objective, settings: Settings, *, device: str, bf16: bool, progress: Progress
    ) -> None:
        self._objective = objective
        self._settings = settings
        self._device = device
        self._progress = progress
        self._autocast = torch.autocast(torch.device(device).type, torch.bfloat16, enabled=bf16)

        self._model: nn.Module = objective.model.to(device)
        self._frozen = _freeze_below(self._model, objective.blocks, settings.top_layers)
        groups = _weight_groups(self._model, settings.learning_rate)
        if objective.scaffold is not None:
            groups += _weight_groups(objective.scaffold, _SCAFFOLD_RATE)
            self._model = nn.ModuleDict({"model": self._model, "scaffold": objective.scaffold})
        self._weights = [weight for weight in self._model.parameters() if weight.requires_grad]
        self._optimiser = torch.optim.AdamW(groups, fused=True)

    def train(self, state: Path, on_event: OnEvent | None) -> tuple[Scores, int]:
        """Returns the held-out scores from before training, and the number of steps."""
        shuffle = torch.Generator().manual_seed(self._settings.seed_for("order"))
        batches = []
        for _ in range(self._settings.epochs):
            batches += self._objective.batches(shuffle)
        steps_per_epoch = len(batches) // self._settings.epochs

        if state.exists():
            first_step, before = self._load_state(state)
        else:
            first_step, before = 0, self.evaluate("held-out, before")
        self._progress("fine-tuning", first_step, len(batches))

        saved_at = epoch_began_at = time.monotonic()
        losses = []
        for step in range(first_step, len(batches)):
            losses.append(self._step(batches[step], step, len(batches)))
            done = step + 1
            if on_event and done % steps_per_epoch == 0:
                on_event(self._epoch_event(done // steps_per_epoch, fmean(losses), time.monotonic() - epoch_began_at))
                losses = []
                epoch_began_at = time.monotonic()
            if time.monotonic() - saved_at >= SAVE_EVERY_S:
                self._save_state(state, done, before)
                saved_at = time.monotonic()
            self._progress("fine-tuning", done, len(batches))
        return before, len(batches)

    @torch.no_grad()
    def evaluate(self, stage: str) -> Scores:
        """Mean loss and accuracy on the held-out examples, with the same random draws every time."""
        self._model.eval()
        tallies = []
        for index, batch in enumerate(self._objective.held_out):
            seed_device(_HELD_OUT_SEED + index, self._device)
            with self._autocast:
                tallies.append(self._objective.attempt(batch, training=False))
            self._progress(stage, index + 1, len(self._objective.held_out))
        total = Tally.total(tallies)
        return {"loss": float(total.loss) / total.size, "accuracy": total.right / max(total.asked, 1)}

    def _step(self, batch: Sequence[int], step: int, steps: int) -> float:
        """Returns the mean loss."""
        self._model.train()
        for module in self._frozen:
            module.eval()
        for group in self._optimiser.param_groups:
            group["lr"] = group["peak"] * _share_of_peak_rate(step, steps)

        seed_device(self._settings.seed_for("step", step), self._device)
        with self._autocast:
            tally = self._objective.attempt(batch, training=True)
        (tally.loss / tally.size).backward()
        gradient_norm = nn.utils.clip_grad_norm_(self._weights, _LARGEST_GRADIENT_NORM)
        if not gradient_norm.isfinite():
            raise PipelineError(f"Training diverged at step {step + 1}. Start again with a lower --learning-rate.")
        self._optimiser.step()
        self._optimiser.zero_grad()
        return tally.loss.item() / tally.size

    def _epoch_event(self, epoch: int, loss: float, seconds: float) -> dict[str, Any]:
        scores = {f"dev_{name}": value for name, value in self.evaluate("held-out").items()}
        return {"event": "epoch", "stage": "fine-tuning", "epoch": epoch, "loss": loss, "seconds": seconds, **scores}

    def _save_state(self, path: Path, steps_done: int, before: Scores) -> None:
        """Write what an interrupted run needs to go on: the trained weights, the optimiser's moments and the step."""
        tensors = _changing_tensors(self._model)
        for index, moments in self._optimiser.state_dict()["state"].items():
            for name, tensor in moments.items():
                tensors[f"optimizer/{index}/{name}"] = tensor
        on_cpu = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
        with atomic_file(path) as temporary:
            try:
                save_file(on_cpu, temporary, {"step": str(steps_done), "before": json.dumps(before)})
            except SafetensorError as error:
                raise PipelineError(f"{path} cannot be written: {error}. Free some space and run again.") from error

    def _load_state(self, path: Path) -> tuple[int, Scores]:
        """Restore the model and the optimiser. Returns the steps done, and the scores from before the first."""
        moments: dict[int, dict[str, torch.Tensor]] = {}
        try:
            with safe_open(path, "pt") as file, torch.no_grad():
                for name, tensor in _changing_tensors(self._model).items():
                    tensor.copy_(file.get_tensor(name))
                for key in file.offset_keys():
                    if key.startswith("optimizer/"):
                        _, index, name = key.split("/")
                        moments.setdefault(int(index), {})[name] = file.get_tensor(key).clone()
                notes = file.metadata()
        except SafetensorError as error:
            raise PipelineError(f"{path} is damaged. Delete it to start the run again.") from error
        self._optimiser.load_state_dict({**self._optimiser.state_dict(), "state": moments})
        return int(notes["step"]), json.loads(notes["before"])


def _share_of_peak_rate(step: int, steps: int) -> float:
    warm_up = max(1, round(_WARM_UP_SHARE * steps))
    rising = (step + 1) / warm_up
    falling = (steps - step) / (steps - warm_up + 1)
    return min(rising, falling)


def _weight_groups(module: nn.Module, peak_rate: float) -> list[dict[str, Any]]:
    """Matrices decay. Biases and norms do not."""
    weights = [weight for weight in module.parameters() if weight.requires_grad]
    return [
        {"params": [weight for weight in weights if weight.ndim > 1], "weight_decay": _WEIGHT_DECAY, "peak": peak_rate},
        {"params": [weight for weight in weights if weight.ndim <= 1], "weight_decay": 0.0, "peak": peak_rate},
    ]


def _freeze_below(model: nn.Module, blocks: Sequence[nn.Module], top_layers: int | None) -> list[nn.Module]:
    """Freeze all that comes before the top blocks, so that no backward pass reaches it.

    Returns the modules that are frozen with all their parts, which are to run without dropout.
    """
    if top_layers is None:
        return []
    if top_layers > len(blocks):
        raise PipelineError(
            f"--top-layers is {top_layers}, but the model has {len(blocks)} separate layers. Lower it, or leave it out."
        )
    lowest_trained = blocks[-top_layers]
    modules = list(model.modules())
    earlier = modules[: modules.index(lowest_trained)]  # These include the containers of that block.
    # A table such as DeBERTa's relative positions is listed after the blocks, but feeds them all.
    tables = [module for module in modules if isinstance(module, nn.Embedding)]
    for module in (*earlier, *tables):
        for weight in module.parameters(recurse=False):
            weight.requires_grad_(False)
    return [module for module in (*earlier, *tables) if lowest_trained not in module.modules()]


def _changing_tensors(model: nn.Module) -> dict[str, torch.Tensor]:
    """Trainable weights, and buffers such as batch norm's running means. Frozen weights stay in the base model."""
    weights = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    saved_names = model.state_dict().keys()
    buffers = {name: buffer for name, buffer in model.named_buffers() if name in saved_names}
    return {**weights, **buffers}
