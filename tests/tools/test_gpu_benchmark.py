import os
import subprocess
import sys

from tests.support.manual import ROOT

NOT_NEEDED_BY_ENCODERS = "av chardet dask decord distributed h5py platformdirs polars psutil pyarrow pydantic xxhash"
HIDING = """
import runpy, sys
sys.modules.update(dict.fromkeys(sys.argv.pop(1).split()))
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


def run_benchmark(folder, *parts, hidden=""):
    command = [sys.executable, "-c", HIDING, hidden, ROOT / "benchmarks/gpu.py", *parts, "--device", "cpu", "--small"]
    done = subprocess.run(command, cwd=folder, env=os.environ | {"HF_HUB_OFFLINE": "1"}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_encoders_need_no_library_of_ours_and_the_other_parts_say_what_they_lack(tmp_path):
    output = run_benchmark(tmp_path, hidden=NOT_NEEDED_BY_ENCODERS)
    assert output.count("pipeline, fp32") == 2
    assert output.count("a first call on") == 3
    assert output.count("is not installed") == 2


def test_the_heads_and_a_whole_extraction_are_checked_against_the_cpu(tmp_path):
    output = run_benchmark(tmp_path, "heads", "extract")
    assert output.count("links as on the CPU") == output.count("a call on one document") == 2
    assert "5 frames of 1 videos" in output
