"""What this process may compute on. Torch is imported only to ask about a GPU."""

import ctypes
import gc
import math
import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

from storage.errors import PipelineError, unknown, warn

_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_OBJECTS_BETWEEN_COLLECTIONS = 20_000
_UNSUPPORTED_DEVICES = ("mps", "rocm", "hip", "xpu")
_AMD_TOOLS = ("amd-smi", "rocm-smi")
_AMD_IS_PASSED_OVER = "The CPU is used, since only NVIDIA's GPUs are supported. Give --device cpu to silence this."


class DeviceLost(PipelineError):
    """After some errors of a GPU, every later call in that process fails. Only a new process can go on."""


def allowed_cpus(*, cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """The CPUs that the scheduler and the container's quota leave to this process."""
    has_affinity = hasattr(os, "sched_getaffinity")  # macOS has none.
    cpus = len(os.sched_getaffinity(0)) if has_affinity else (os.cpu_count() or 1)
    quota = _cpu_quota(cgroup)
    return cpus if quota is None else max(1, min(cpus, math.ceil(quota)))


def _cpu_quota(cgroup: Path) -> float | None:
    """How many CPUs' worth of time the control group may use. None if it has no limit."""
    version_2 = _read(cgroup / "cpu.max").split()
    version_1 = [_read(cgroup / "cpu" / file).strip() for file in ("cpu.cfs_quota_us", "cpu.cfs_period_us")]
    for fields in (version_2, version_1):
        if len(fields) == 2 and all(field.isdigit() for field in fields):
            quota_us, period_us = fields
            return int(quota_us) / int(period_us)
    return None


def tune_memory() -> None:
    """Collect garbage less often, and let the C allocator reuse a layer's activations for the next layer.

    At Python's own rate, the collector takes a fifth of the time that importing torch and transformers does. And the
    allocator would return the activations to the kernel, which must zero them again. This holds for the whole process
    and cannot be undone, so only our own processes call it: the command, and the workers that we start.
    """
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)  # the most that glibc allows
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)


def visible_gpus() -> list[str]:
    """The NVIDIA GPUs that this process may use, each as a value for `CUDA_VISIBLE_DEVICES`."""
    program = shutil.which("nvidia-smi")
    if program is None:
        return []
    try:
        listing = subprocess.run([program, "-L"], capture_output=True, text=True, timeout=30, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return []
    present = re.findall(r"^GPU (\d+):", listing, re.MULTILINE)
    if "CUDA_VISIBLE_DEVICES" not in os.environ or not present:
        return present
    visible = []
    for entry in os.environ["CUDA_VISIBLE_DEVICES"].split(","):
        gpu = entry.strip()
        if gpu not in present and not gpu.startswith(("GPU-", "MIG-")):
            break  # as CUDA does: the first invalid entry hides the rest
        visible.append(gpu)
    return visible


def choose_device(device: str = "auto") -> str:
    """Settle `--device`. A GPU that cannot be used is an error, or with `auto` a warning that says why."""
    chosen, fallback = try_device(device)
    if fallback:
        warn(fallback)
    return chosen


def check_device(device: str) -> None:
    if device in _UNSUPPORTED_DEVICES:
        raise PipelineError(f"Device '{device}' is not supported: the only GPUs are NVIDIA's. Use --device cpu.")
    if device not in ("auto", "cpu", "cuda") and not re.fullmatch(r"cuda:\d+", device):
        raise unknown("device", device, ("auto", "cpu", "cuda"))


def try_device(device: str, *, rank: int | None = None) -> tuple[str, str | None]:
    """The device, and why `auto` passed over a GPU. By their `rank`, workers that see the same GPUs take turns."""
    check_device(device)
    if device == "cpu":
        return "cpu", None
    if device == "auto" and not visible_gpus():
        has_rocm = any(map(shutil.which, _AMD_TOOLS))
        return "cpu", _AMD_IS_PASSED_OVER if has_rocm else None
    gpu = _gpu_name(device, rank)
    trouble = _trouble(gpu)
    if trouble is None:
        return gpu, None
    if device == "auto":
        return "cpu", f"The CPU is used, since torch cannot compute on the GPU ({trouble})."
    raise PipelineError(
        f"Device '{device}' was asked for, but torch can use no such GPU ({trouble}). Use --device cpu."
    )


def require_working(device: str) -> None:
    """After an error, tell a fault of the input from one that has left the device unusable."""
    trouble = None if device == "cpu" else _trouble(device)
    if trouble is not None:
        raise DeviceLost(f"The GPU {device} has stopped working ({trouble}). Finished work is kept: run again.")


def _gpu_name(device: str, rank: int | None) -> str:
    import torch

    if device.startswith("cuda:"):
        return device
    if rank is None:
        return "cuda"
    return f"cuda:{rank % max(1, torch.cuda.device_count())}"


def _trouble(gpu: str) -> str | None:
    """Why torch cannot compute on this GPU, if it cannot.

    Only an operation tells: a GPU that torch lists may be too old for its build, or taken by another process.
    """
    import torch

    try:
        (torch.ones(2, 2, device=gpu) @ torch.ones(2, 2, device=gpu)).cpu()
    except Exception as error:  # A build without CUDA raises an AssertionError, and others a RuntimeError.
        return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
    return None


def supports_bf16(device: str = "cpu", *, cpuinfo: Path = Path("/proc/cpuinfo")) -> bool:
    """Whether the device has bf16 instructions. Without them bf16 is emulated, and slower than fp32."""
    if device == "cpu":
        flags = _read(cpuinfo).split()
        return any(flag in flags for flag in ("avx512_bf16", "amx_bf16", "bf16"))
    import torch

    major, _ = torch.cuda.get_device_capability(device)
    return major >= 8  # from Ampere on


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
