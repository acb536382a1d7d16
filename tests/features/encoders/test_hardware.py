import os

import pytest
import torch

from features.hardware import allowed_cpus, choose_device, choose_precision, supports_bf16, visible_gpus
from storage.errors import PipelineError


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 8),
        ({"cpu.max": "max 100000"}, 8),
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu.max": "6400000 100000"}, 8),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
    ],
)
def test_cpus_are_limited_by_affinity_and_quota(tmp_path, monkeypatch, files, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    assert allowed_cpus(cgroup=tmp_path) == expected


@pytest.mark.parametrize(("flags", "expected"), [("avx2 avx512f", False), ("avx512_bf16", True), ("amx_bf16", True)])
def test_bf16_needs_the_instructions(tmp_path, flags, expected):
    (tmp_path / "cpuinfo").write_text(f"flags\t: fpu {flags} sse\n")
    assert supports_bf16(cpuinfo=tmp_path / "cpuinfo") is expected


@pytest.mark.parametrize(
    ("variable", "expected"),
    [(None, ["0", "1"]), ("1", ["1"]), ("", []), ("-1", []), ("1,7,0", ["1"]), ("GPU-ab, 0", ["GPU-ab", "0"])],
)
def test_visible_gpus_follow_the_driver_and_the_variable(tmp_path, monkeypatch, variable, expected):
    program = tmp_path / "nvidia-smi"
    program.write_text("#!/bin/sh\necho 'GPU 0: A100 (UUID: GPU-cd)'\necho 'GPU 1: A100 (UUID: GPU-ab)'\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if variable is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", variable)
    assert visible_gpus() == expected


def test_without_a_driver_auto_is_the_cpu(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert (visible_gpus(), choose_device("auto")) == ([], "cpu")


def test_a_device_or_precision_that_does_not_exist_is_refused():
    with pytest.raises(PipelineError, match="no such GPU"):
        choose_device(f"cuda:{torch.cuda.device_count()}")
    with pytest.raises(PipelineError, match="Unknown device 'tpu'"):
        choose_device("tpu")
    with pytest.raises(PipelineError, match="Unknown precision 'fp16'"):
        choose_precision("fp16", "cpu")
