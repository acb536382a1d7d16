"""On real worker processes."""

import json
import os
import re
import resource

import polars as pl
import psutil

import pipeline
from tests.support.command import run
from tests.support.grids import write_grid


def test_a_failed_cell_is_reported_and_a_rerun_loads_neither_dask_nor_torch(project, tmp_path):
    grid = write_grid(project, "axes.learning_rate = [1e30, 0.02]")
    done = run("ablate", grid, "--workers", 2, status=3, cwd=tmp_path)
    assert "Row 'learning_rate=1e+30' failed with seed 0: Training diverged" in done.stderr
    assert "1 trained, 0 reused, 1 failed" in done.stdout
    assert "0 of 1" in done.stdout
    results = pl.read_parquet(project / "runs/grid/results.parquet")
    assert "diverged" in results.filter(learning_rate=1e30)["error"].item()
    assert results.filter(learning_rate=0.02)["f1"].null_count() == 0

    again = run("ablate", write_grid(project), "--json", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert json.loads(again.stdout)["cells"] == {"trained": 0, "reused": 1, "failed": 0}
    imported = set(re.findall(r"\| +(\w+)$", again.stderr, re.MULTILINE))
    assert "polars" in imported
    assert not imported & {"torch", "transformers", "distributed"}


def test_the_cell_of_a_killed_worker_is_run_again(project, unforked_workers):
    killed = []

    def kill_the_worker(stage, done, total):
        if (stage, done) == ("cells", 1):
            killed.extend(child for child in psutil.Process().children() if child not in others)
            for worker in killed:
                worker.kill()

    others = psutil.Process().children()
    report = pipeline.ablate(write_grid(project, "seeds = [0, 1]"), workers=1, progress=kill_the_worker)
    assert killed
    assert (report.trained, report.failures) == (2, [])


def test_a_disk_that_takes_no_more_is_named_and_the_old_tables_stay(ablate, project):
    out = ablate(grid := write_grid(project)).out
    before = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    done = run("ablate", grid, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert "results.parquet: File too large" in done.stderr
    assert {path: path.read_bytes() for path in out.rglob("*") if path.is_file()} == before
