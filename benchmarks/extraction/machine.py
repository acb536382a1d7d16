"""What a figure was measured on."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

import psutil

from features.hardware import allowed_cpus, choose_precision

_PACKAGES = ("anaphora-pipeline", "torch", "transformers", "av", "decord", "pillow", "distributed")


def describe() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return (
        f"{name[1] if name else platform.machine()}, {allowed_cpus()} CPUs, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, best precision {choose_precision('auto', 'cpu')}, "
        f"load {os.getloadavg()[0]:.1f} at the start\n"
        f"{platform.system()}, Python {platform.python_version()}, "
        + ", ".join(f"{package} {version(package)}" for package in _PACKAGES)
    )
