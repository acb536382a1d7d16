import os
import subprocess
import sys

from tests.support.manual import ROOT


def test_it_runs_offline_without_dask_or_a_decoder(tmp_path):
    for name in ("av", "dask", "decord", "distributed", "h5py", "polars", "typer"):
        (tmp_path / f"{name}.py").write_text("raise ImportError")
    command = [sys.executable, ROOT / "benchmarks/gpu.py", "--device", "cpu", "--small"]
    hidden = os.environ | {"PYTHONPATH": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    done = subprocess.run(command, cwd=tmp_path, env=hidden, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("pipeline, fp32") == done.stdout.count("links as on the CPU") == 2
