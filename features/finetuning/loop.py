"""The training loop of every objective: AdamW, a warm-up then a linear decay, and a state to resume from."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch import nn

from features.batching import is_out_of_memory
from features.finetuning.folder import STATE, claim, publish
from features.finetuning.objective import Objective, Outcome
from features.finetuning.settings import Settings
from features.finetuning.state import load_state, save_state
from features.hardware import choose_device, choose_precision
from features.torch_state import exact_fp32, own_random_state, seed_device
from features.tuning_record import TuningRecord
from storage.errors import PipelineError
from storage.progress import OnEvent, Progress

SAVE_EVERY_S = 120.0

_WARM_UP = 0.1
_WEIGHT_DECAY = 0.01
_HELD_OUT_SEED = 0
_SCAFFOLD_RATE = 2e-3
"""Layers that start from nothing need a far higher learning rate than a trained encoder can bear."""


def finetune(
    build: Callable[[], Objective],
    out: Path,
    plan: TuningRecord,
    settings: Settings,
    *,
    device: str,
    precision: str,
    progress: Progress,
    on_event: OnEvent | None,
) -> TuningRecord:
    """Train what `build` gives into the folder `out`, going on from the state there if there is one."""
    device = choose_device(device)
    precision = choose_precision(precision, device)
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
            raise PipelineError(
                "Out of memory. Lower --batch-size, or train fewer layers with --top-layers."
            ) from error
        record = replace(plan, before=before, after=after, steps=steps, precision=precision)
        with publish(out, record) as folder:
            objective.save(folder)
    return record


class _Run:
    def __init__(self, objective: Objective, settings: Settings, *, device: str, bf16: bool, progress: Progress):
        self.objective, self.settings, self.progress = objective, settings, progress
        self.device = device
        self.model: nn.Module = objective.model.to(device)
        self.autocast = torch.autocast(torch.device(device).type, torch.bfloat16, enabled=bf16)
        self.frozen = _freeze_below(self.model, objective.blocks, settings.top_layers)
        groups = _weight_groups(self.model, settings.learning_rate)
        if objective.scaffold is not None:
            groups += _weight_groups(objective.scaffold, _SCAFFOLD_RATE)
            self.model = nn.ModuleDict({"model": self.model, "scaffold": objective.scaffold})
        self.weights = [weight for weight in self.model.parameters() if weight.requires_grad]
        self.optimizer = torch.optim.AdamW(groups, fused=True)

    def train(self, state: Path, on_event: OnEvent | None) -> tuple[dict[str, float], int]:
        """Return the held-out scores from before training, and the number of steps."""
        shuffle = torch.Generator().manual_seed(self.settings.seed_for("order"))
        epochs = [list(self.objective.batches(shuffle)) for _ in range(self.settings.epochs)]
        batches = [batch for epoch in epochs for batch in epoch]
        ending_at = {steps: number for number, steps in enumerate(accumulate(map(len, epochs)), 1)}
        if state.exists():
            done, before = load_state(state, self.model, self.optimizer)
        else:
            done, before = 0, self.evaluate("held-out, before")
        saved = began = time.monotonic()
        losses = []
        self.progress("fine-tuning", done, len(batches))
        for step in range(done, len(batches)):
            losses.append(self._step(batches[step], step, len(batches)))
            if on_event and step + 1 in ending_at:
                spent = {"epoch": ending_at[step + 1], "loss": fmean(losses), "seconds": time.monotonic() - began}
                scores = {f"dev_{name}": value for name, value in self.evaluate("held-out").items()}
                on_event({"event": "epoch", "stage": "fine-tuning", **spent, **scores})
                losses, began = [], time.monotonic()
            if time.monotonic() - saved >= SAVE_EVERY_S:
                save_state(state, self.model, self.optimizer, step=step + 1, before=before)
                saved = time.monotonic()
            self.progress("fine-tuning", step + 1, len(batches))
        return before, len(batches)

    @torch.no_grad()
    def evaluate(self, stage: str) -> dict[str, float]:
        """Mean loss and accuracy on the held-out examples, with the same random draws every time."""
        self.model.eval()
        outcomes = []
        for index, batch in enumerate(self.objective.held_out):
            seed_device(_HELD_OUT_SEED + index, self.device)
            with self.autocast:
                outcomes.append(self.objective.attempt(batch, training=False))
            self.progress(stage, index + 1, len(self.objective.held_out))
        total = Outcome.total(outcomes)
        return {"loss": float(total.loss) / total.size, "accuracy": total.right / max(total.asked, 1)}

    def _step(self, batch: Sequence[int], step: int, steps: int) -> float:
        """Returns the mean loss."""
        self.model.train()
        for module in self.frozen:
            module.eval()
        warm_up = max(1, round(_WARM_UP * steps))
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * min((step + 1) / warm_up, (steps - step) / (steps - warm_up + 1))
        seed_device(self.settings.seed_for("step", step), self.device)
        with self.autocast:
            outcome = self.objective.attempt(batch, training=True)
        (outcome.loss / outcome.size).backward()
        if not nn.utils.clip_grad_norm_(self.weights, 1.0).isfinite():
            raise PipelineError(f"Training diverged at step {step + 1}. Start again with a lower --learning-rate.")
        self.optimizer.step()
        self.optimizer.zero_grad()
        return outcome.loss.item() / outcome.size


def _weight_groups(module: nn.Module, peak_rate: float) -> list[dict[str, Any]]:
    """Biases and norms do not decay."""
    weights = [weight for weight in module.parameters() if weight.requires_grad]
    return [
        {"params": [weight for weight in weights if weight.ndim > 1], "weight_decay": _WEIGHT_DECAY, "peak": peak_rate},
        {"params": [weight for weight in weights if weight.ndim <= 1], "weight_decay": 0.0, "peak": peak_rate},
    ]


def _freeze_below(model: nn.Module, blocks: Sequence[nn.Module], top_layers: int | None) -> list[nn.Module]:
    """Freeze all that comes before the top blocks, so that no backward pass reaches it; return those modules."""
    if top_layers is None:
        return []
    if top_layers > len(blocks):
        raise PipelineError(
            f"--top-layers is {top_layers}, but the model has {len(blocks)} separate layers. Lower it, or leave it out."
        )
    lowest = blocks[-top_layers]
    modules = list(model.modules())
    frozen = [module for module in modules[: modules.index(lowest)] if lowest not in module.modules()]
    # A table such as DeBERTa's relative positions is listed after the blocks, but feeds them all.
    frozen += [module for module in modules if isinstance(module, nn.Embedding)]
    for module in modules[: modules.index(lowest)] + frozen:
        for weight in module.parameters(recurse=False):
            weight.requires_grad_(False)
    return frozen
