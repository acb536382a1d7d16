"""Time a whole process."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

_THREAD_LIMITS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


@dataclass(frozen=True)
class Run:
    """`peak_mib` is the most resident memory that the process and its descendants held together."""

    wall_s: float
    peak_mib: float
    output: str

    @property
    def report(self) -> Any:
        return json.loads(self.output)


def run_python(*arguments: object, checkout: Path | None = None) -> Run:
    """Every contestant may use every CPU, whatever the limits in this shell. A `checkout` is imported first."""
    command = [sys.executable, "-P", *map(str, arguments)]
    environment = {name: value for name, value in os.environ.items() if name not in _THREAD_LIMITS}
    environment |= {"PYTHONPATH": str(checkout)} if checkout else {}
    ended, samples = threading.Event(), [0]

    def watch(pid: int) -> None:
        while not ended.wait(0.25):
            with suppress(psutil.Error):
                root = psutil.Process(pid)
                samples.append(sum(each.memory_info().rss for each in (root, *root.children(recursive=True))))

    began = time.perf_counter()
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as child:
        threading.Thread(target=watch, args=[child.pid], daemon=True).start()
        output, errors = child.communicate()
    wall_s = time.perf_counter() - began
    ended.set()
    if child.returncode:
        sys.exit(f"{' '.join(command)} ended with status {child.returncode}:\n{errors[-2000:]}")
    return Run(wall_s, max(samples) / 2**20, output)
