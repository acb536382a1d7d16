"""Follow a grid in TensorBoard: python track.py GRID.toml LOGS"""

import sys
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

import pipeline


def main(grid, logs):
    def track(event):
        run = f"{event['row']}/seed {event['seed']}" + ("" if event["fold"] is None else f"/fold {event['fold']}")
        if run not in writers:
            writers[run] = SummaryWriter(Path(logs) / run)
        if event["event"] == "epoch":
            for name in ("loss", "dev_f1", "seconds"):
                writers[run].add_scalar(f"{event['stage']}/{name}", event[name], event["epoch"])
            for name, loss in event.get("losses", {}).items():
                writers[run].add_scalar(f"{event['stage']}/loss/{name}", loss, event["epoch"])
        elif event["event"] == "score":
            for name, f1 in event["f1"].items():
                writers[run].add_scalar(f"{event['corpus']}/{name}", f1)

    writers = {}
    pipeline.ablate(grid, on_event=track)
    for writer in writers.values():
        writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
