import os

import pytest
import torch

from features import hardware
from features.batching import Batcher
from features.hardware import allowed_cpus, choose_device, supports_bf16, visible_gpus
from features.torch_state import exact_fp32
from storage.errors import PipelineError, PipelineWarning
from tests.support.encoders import needs_gpu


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


def test_gpus_of_other_makers_are_not_passed_over_in_silence(tmp_path, monkeypatch):
    (tmp_path / "rocm-smi").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.warns(PipelineWarning, match="only NVIDIA's GPUs"):
        assert choose_device("auto") == "cpu"
    with pytest.raises(PipelineError, match="'mps' is not supported"):
        choose_device("mps")


def test_a_device_that_does_not_exist_is_refused():
    with pytest.raises(PipelineError, match="no such GPU"):
        choose_device(f"cuda:{torch.cuda.device_count()}")
    with pytest.raises(PipelineError, match="Unknown device 'tpu'"):
        choose_device("tpu")


@pytest.mark.skipif(torch.cuda.is_available(), reason="this GPU works")
def test_auto_says_why_it_passes_over_a_gpu_that_the_driver_lists(monkeypatch):
    monkeypatch.setattr(hardware, "visible_gpus", lambda: ["0"])
    with pytest.warns(PipelineWarning, match=r"CPU is used.*\(.*(CUDA|NVIDIA).*\)"):
        assert choose_device("auto") == "cpu"
    with pytest.raises(hardware.DeviceLost, match="cuda:0 has stopped working"):
        hardware.require_working("cuda:0")


def test_workers_take_the_gpus_in_turn(monkeypatch):
    monkeypatch.setattr(hardware, "_trouble", lambda gpu: None)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert [hardware.try_device("cuda", rank=rank)[0] for rank in range(3)] == ["cuda:0", "cuda:1", "cuda:0"]


@needs_gpu()
def test_an_fp32_convolution_on_a_gpu_is_as_exact_as_on_the_cpu():
    pictures, kernels, gpu = torch.randn(8, 64, 32, 32), torch.randn(64, 64, 3, 3), choose_device("cuda")
    with exact_fp32(gpu):
        on_gpu = torch.conv2d(pictures.to(gpu), kernels.to(gpu)).cpu()
    torch.testing.assert_close(on_gpu, torch.conv2d(pictures, kernels), rtol=0, atol=2e-3)


@pytest.mark.parametrize(
    "message",
    [
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
        "cuDNN error: CUDNN_STATUS_ALLOC_FAILED",
        "cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED",
        "CUDA error: out of memory",
    ],
)
def test_the_batch_is_halved_however_a_library_says_that_memory_ran_out(message):
    done = []

    def work(batch):
        if batch.stop - batch.start > 2:
            raise RuntimeError(message)
        done.append((batch.start, batch.stop))

    Batcher(4).run([1] * 4, work)
    assert done == [(0, 2), (2, 4)]
