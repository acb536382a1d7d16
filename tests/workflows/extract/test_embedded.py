"""The embedded cluster, as whole processes. Each of its workers takes some seconds to load the libraries."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from functools import partial

import psutil
import pytest
from distributed import Client, Security

from features.hardware import allowed_cpus
from tests.support.caches import assert_same_contents
from tests.support.clusters import descendants, encode_only_with_threads, is_alive, kill_tree, wait_for
from tests.support.command import PIPELINE
from workflows.executor import budget
from workflows.executor.connect import connect
from workflows.executor.executor import Workload

pytestmark = pytest.mark.usefixtures("unforked_workers")

# No __main__ guard, and inside a running event loop as in a notebook. It kills its worker after the text.
SCRIPT = """
import asyncio, os, sys, psutil, pipeline

print("started")

def progress(stage, done, total):
    if (stage, done) == ("documents", total):
        [worker] = psutil.Process().children()
        worker.kill()

async def cell(corpus, cache, videos, text, vision):
    pipeline.extract(
        corpus, cache=cache, videos=videos, text_model=text, vision_model=vision, precision="fp32", workers=1,
        progress=progress,
    )

environment = dict(os.environ)
asyncio.run(cell(*sys.argv[1:]))
assert dict(os.environ) == environment
assert not psutil.Process().children(recursive=True)
"""


@contextmanager
def started(command, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen([*map(str, command)], start_new_session=True, **pipes, **options) as process:
        try:
            yield process
        finally:
            kill_tree(process)


def test_a_bare_script_beside_a_features_py_survives_its_workers_death(kitchen, cache, undisturbed, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / "features.py").write_text("raise SystemExit('the wrong features')")
    arguments = [kitchen.corpus, cache, kitchen.videos, kitchen.text_model, kitchen.vision_model]
    with started([sys.executable, tmp_path / "script.py", *arguments], cwd=tmp_path / "work") as script:
        stdout, stderr = script.communicate(timeout=600)
    assert (script.returncode, stdout) == (0, "started\n"), stderr
    assert "distributed" not in stderr
    assert_same_contents(cache, undisturbed)


@pytest.mark.parametrize(
    ("moment", "stop"),
    [
        ("executor.worker", "SIGKILL"),
        ("pyav_child", "SIGKILL"),
        ("pyav_child", "Ctrl-C"),
        ("executor.worker", "SIGTERM"),
    ],
)
def test_a_stopped_run_leaves_no_process_and_resumes(kitchen, cache, scheduler, undisturbed, moment, stop):
    with started([PIPELINE, *kitchen.command(cache, "--workers", 1)]) as driver:
        [youngest] = wait_for(lambda: descendants(driver.pid, moment), moment)
        if moment == "pyav_child":
            youngest.suspend()  # The run cannot end before it is stopped.
        family = driver.children(recursive=True)
        if stop == "SIGKILL":
            driver.kill()
        elif stop == "SIGTERM":
            os.killpg(driver.pid, signal.SIGTERM)
        else:
            os.killpg(driver.pid, signal.SIGINT)
        _, stderr = driver.communicate(timeout=300)
    wait_for(lambda: not any(map(is_alive, family)), "the workers and decoders to end")
    assert driver.returncode == {"Ctrl-C": 130, "SIGTERM": 143, "SIGKILL": -signal.SIGKILL}[stop]
    assert "Traceback" not in stderr

    report = kitchen.extract(cache, scheduler=scheduler)
    assert report.text.cached == (9 if moment == "pyav_child" else 0)
    assert_same_contents(cache, undisturbed)


def test_every_socket_is_on_loopback_and_strangers_are_turned_away(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    us = psutil.Process()

    def listening(process):
        return {each.laddr for each in process.net_connections("inet") if each.status == psutil.CONN_LISTEN}

    before = listening(us)
    with connect(budget.size_embedded(Workload(), 1, "cpu")) as client:
        [worker] = descendants(us.pid, "workflows.executor.worker")
        addresses = (listening(us) - before) | listening(worker)
        assert len(addresses) == 4
        assert {address.ip for address in addresses} == {"127.0.0.1"}
        assert client.submit(os.getenv, "OMP_NUM_THREADS").result() == str(allowed_cpus())
        with pytest.raises((OSError, RuntimeError)):
            Client(client.scheduler.address, security=Security.temporary(), timeout=1, set_as_default=False)
    assert not is_alive(worker)
    assert "OMP_NUM_THREADS" not in os.environ
    for address in addresses:
        with socket.socket() as probe:
            assert probe.connect_ex(tuple(address)) != 0


@pytest.mark.parametrize(("cap", "workers", "threads"), [("", 1, 8), ("", 3, 2), ("", 20, 1), ("2", 1, 2), ("0", 2, 4)])
def test_threads_are_shared_out_under_the_users_cap(monkeypatch, cap, workers, threads):
    monkeypatch.setattr(budget, "allowed_cpus", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", cap)
    assert budget.threads_each(workers) == threads


def test_workers_are_fitted_to_the_memory():
    assert budget.size_embedded(Workload(bytes_each=psutil.virtual_memory().total), None, "cpu").workers == 1
    assert budget.size_embedded(Workload(), None, "cpu").workers == min(allowed_cpus(), 8)


def test_each_visible_gpu_gets_one_worker_with_several_decoders(tmp_path, monkeypatch):
    listing = tmp_path / "nvidia-smi"
    listing.write_text("#!/bin/sh\nfor n in 0 1 2 3; do echo GPU $n: a card; done\n")
    listing.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,2,3")
    size = budget.size_embedded(Workload(jobs=100, streaming=True), None, "auto")
    assert size.workers == 3
    assert size.slots >= 2


def test_the_last_busy_worker_takes_the_threads_of_the_idle(kitchen, cache, cluster, monkeypatch):
    cluster.add_worker(setup=partial(encode_only_with_threads, 2))
    monkeypatch.delenv("OMP_NUM_THREADS")
    monkeypatch.setattr(budget, "allowed_cpus", lambda: 2)
    # A forked worker stands in for the embedded ones, which would take seconds to start.
    monkeypatch.setattr("workflows.executor.connect.connect", lambda _: connect(cluster.address))
    monkeypatch.setattr(budget, "size_embedded", lambda *_: budget.ClusterSize(workers=2, threads=1, slots=1))
    report = kitchen.extract(cache, kitchen.documents[:1], text_model=None, workers=2)
    assert (report.visual.computed, report.failures) == (3, ())
