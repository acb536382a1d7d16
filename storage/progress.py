"""How a long job tells its caller where it is, since the library never prints."""

from collections.abc import Callable, Mapping
from typing import Any

Progress = Callable[[str, int, int], None]
"""Called with the name of a stage, the units done and the units in all."""

Event = dict[str, Any]
OnEvent = Callable[[Event], None]
"""Called in the caller's own thread with each epoch and cell, as JSON. docs/training.md lists the keys."""


def silent(stage: str, done: int, total: int) -> None:
    """The default `Progress`, which reports to nobody."""


def epoch_events(stage: Mapping[str, Any]) -> list[Event]:
    """From a stage as a model records it."""
    epochs = zip(stage["loss"], stage["dev_f1"], stage["seconds"], strict=True)
    events = [
        {"event": "epoch", "stage": stage["name"], "epoch": number, "loss": loss, "dev_f1": f1, "seconds": seconds}
        for number, (loss, f1, seconds) in enumerate(epochs, 1)
    ]
    for event, named in zip(events, stage.get("losses", ()), strict=False):
        event["losses"] = named
    return events
