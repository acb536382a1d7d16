"""Time whole processes, and say what they were timed on."""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray

from features.hardware import allowed_cpus, supports_bf16

THIS_CHECKOUT = Path(__file__).resolve().parents[1]

_THREAD_LIMITS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
_LIBRARIES = ("torch", "transformers", "av", "pillow", "distributed")
_MEMORY_SAMPLE_EVERY_S = 0.25
_LEAST_COSINE = {"fp32": 0.9999, "bf16": 0.995}


@dataclass(frozen=True)
class Run:
    """`peak_mib` is the most resident memory that the process and its descendants held together."""

    wall_s: float
    peak_mib: float
    output: str

    def __str__(self) -> str:
        return f"{self.wall_s:.1f} s, {self.peak_mib:,.0f} MiB"

    @property
    def report(self) -> Any:
        return json.loads(self.output)


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    """One whose help shows a script's docstring as it is written."""
    return argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)


def describe_machine() -> str:
    processor = platform.machine()
    cpuinfo = Path("/proc/cpuinfo")
    if cpuinfo.exists():
        match = re.search(r"model name\s*: (.+)", cpuinfo.read_text())
        if match:
            processor = match[1]
    memory_gib = psutil.virtual_memory().total / 2**30
    bf16 = "with bf16" if supports_bf16("cpu") else "without bf16"
    libraries = ", ".join(f"{library} {version(library)}" for library in _LIBRARIES)
    return (
        f"{processor} {bf16}, {allowed_cpus()} CPUs, {memory_gib:.0f} GiB, load {os.getloadavg()[0]:.1f} at the start\n"
        f"{platform.system()}, Python {platform.python_version()}, {libraries}\n"
    )


def run_pipeline(*arguments: object, checkout: Path = THIS_CHECKOUT) -> Run:
    return run_python("-m", "pipeline", *arguments, checkout=checkout)


def run_python(*arguments: object, checkout: Path = THIS_CHECKOUT) -> Run:
    """Run Python with the code of `checkout`. It may use every CPU, whatever the limits in this shell."""
    command = [sys.executable, "-P", *map(str, arguments)]
    environment = {name: value for name, value in os.environ.items() if name not in _THREAD_LIMITS}
    environment["PYTHONPATH"] = str(checkout)
    ended = threading.Event()
    memory_samples = [0]

    def sample_memory(pid: int) -> None:
        while not ended.wait(_MEMORY_SAMPLE_EVERY_S):
            with suppress(psutil.Error):
                root = psutil.Process(pid)
                family = [root, *root.children(recursive=True)]
                memory_samples.append(sum(process.memory_info().rss for process in family))

    began = time.perf_counter()
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as child:
        threading.Thread(target=sample_memory, args=[child.pid], daemon=True).start()
        output, errors = child.communicate()
    wall_s = time.perf_counter() - began
    ended.set()
    if child.returncode != 0:
        sys.exit(f"{' '.join(command)} ended with status {child.returncode}:\n{errors[-2000:]}")
    return Run(wall_s, max(memory_samples) / 2**20, output)


def least_cosine(left: NDArray[np.float32], right: NDArray[np.float32]) -> float:
    """Between the vectors of two arrays of the same shape, [..., width]."""
    cosines = (left * right).sum(-1) / np.linalg.norm(left, axis=-1) / np.linalg.norm(right, axis=-1)
    return float(cosines.min())


def print_rival(name: str, rival: Run, ours: Run, *, cosine: float, precision: str) -> None:
    """A rival whose vectors are not ours has done other work, and ends the benchmark."""
    print(f"{name}: {rival}; pipeline is {rival.wall_s / ours.wall_s:.2f} times as fast; least cosine {cosine:.5f}")
    if not cosine >= _LEAST_COSINE[precision]:
        sys.exit("The vectors differ, so the times cannot be compared.")
