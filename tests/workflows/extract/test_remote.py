"""`--scheduler`: workers that someone else started, and that may be unfit."""

import json
import os
import shutil
import subprocess
from collections import Counter
from functools import partial
from pathlib import Path

import dask.config
import pytest
from distributed import Client, Security

from pipeline import PipelineError, PipelineWarning
from tests.support import clusters
from tests.support.caches import assert_same_contents, contents
from tests.support.clusters import Cluster, descendants, wait_for
from tests.support.command import PIPELINE, run
from tests.support.encoders import tiny_text_model
from workflows.executor.pool import WorkerPool

# One path that is another folder for each process, as a local disk is for each machine.
OWN_FOLDER = Path("/proc/self/cwd")
needs_proc = pytest.mark.skipif(not OWN_FOLDER.exists(), reason="there is no /proc")


def test_the_dask_commands_work_over_tls_with_a_worker_that_comes_late(kitchen, cache, undisturbed, tmp_path):
    security, cert, key = Security.temporary(), tmp_path / "cert.pem", tmp_path / "key.pem"
    cert.write_text(security.tls_ca_file)
    key.write_text(security.tls_client_key)
    tls = {"DASK_DISTRIBUTED__COMM__TLS__CA_FILE": str(cert)}
    for role in ("CLIENT", "SCHEDULER", "WORKER"):
        tls |= {f"DASK_DISTRIBUTED__COMM__TLS__{role}__CERT": str(cert)}
        tls |= {f"DASK_DISTRIBUTED__COMM__TLS__{role}__KEY": str(key)}

    cluster = Cluster(tmp_path, "--protocol", "tls", env=tls)
    try:
        command = kitchen.command(cache, "--scheduler", cluster.address, "--json")
        assert "certificates" in run(*command, status=1).stderr
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([PIPELINE, *command], env=os.environ | tls, **pipes) as driver:
            assert "has no usable worker. Waiting" in driver.stderr.readline()
            cluster.add_dask_worker()
            report = json.loads(driver.communicate(timeout=300)[0])
    finally:
        cluster.close()
    assert cluster.address.startswith("tls://")
    assert_same_contents(cache, undisturbed)
    assert all(report["seconds"][stage] > 0 for stage in ("start", "decode", "encode", "write"))
    assert min(report["throughput"].values()) > 0


def test_models_load_once_videos_open_once_and_a_job_leaves_no_decoder(kitchen, cache, cluster, tmp_path):
    worker = cluster.add_worker(setup=partial(clusters.log_calls, tmp_path / "log"), nthreads=4)
    with Client(cluster.address, set_as_default=False) as client:
        kitchen.extract(cache, scheduler=client)
        assert client.status == "running"
    calls = Counter((tmp_path / "log").read_text().split())
    assert calls == {"TextEncoder.load": 1, "VisionEncoder.load": 1, "FrameReader.read": 8}
    wait_for(lambda: not descendants(worker.pid, "pyav_child"), "the decoders to end")


@needs_proc
@pytest.mark.parametrize(
    ("lacks", "message"),
    [
        ("cache", "cannot see the folder .*cache"),
        ("same cache", "another folder"),
        ("videos", "cannot see 8 of the input"),
    ],
)
def test_a_worker_that_lacks_the_files_is_named_before_any_work(
    kitchen, cluster, undisturbed, tmp_path, monkeypatch, lacks, message
):
    here, there = tmp_path / "here", tmp_path / "there"
    shutil.copytree(kitchen.videos, here / "videos")
    shutil.copytree(kitchen.videos, there / ("films" if lacks == "videos" else "videos"))
    if lacks != "cache":
        shutil.copytree(undisturbed, there / "cache")
    monkeypatch.chdir(here)
    cluster.add_worker(name="node7", setup=partial(os.chdir, there))
    with pytest.raises(PipelineError, match=f"Worker node7 .* {message}"):
        kitchen.extract(OWN_FOLDER / "cache", videos=OWN_FOLDER / "videos", scheduler=cluster.address)
    assert not contents(here / "cache")


@needs_proc
def test_the_fit_workers_go_on_without_an_unfit_one(kitchen, cluster, undisturbed, tmp_path, monkeypatch, recwarn):
    monkeypatch.chdir(tmp_path)
    cluster.add_worker(name="fit", setup=partial(os.chdir, tmp_path))
    cluster.add_worker(name="unfit", setup=partial(os.chdir, kitchen.videos))
    named_first = []

    def progress(stage, done, total):
        named_first.append(any("Worker unfit" in str(warning.message) for warning in recwarn))

    assert kitchen.extract(OWN_FOLDER / "cache", scheduler=cluster.address, progress=progress).workers == 1
    assert named_first[0]
    assert_same_contents(tmp_path / "cache", undisturbed)


def test_a_late_worker_with_other_weights_gets_no_work(kitchen, cache, cluster, undisturbed, tmp_path, recwarn):
    model = shutil.copytree(kitchen.text_model, tmp_path / "model")
    first = cluster.add_worker()

    def progress(stage, done, total):
        if (stage, done) == ("segments", 3):
            shutil.rmtree(model)
            tiny_text_model(model, seed=1)
            first.kill()
            cluster.add_worker(name="late")

    with dask.config.set({"pipeline.patience": "4s"}), pytest.raises(PipelineError, match="no usable worker"):
        kitchen.extract(cache, text_model=model, scheduler=cluster.address, progress=progress)
    assert any("Worker late" in str(each.message) and "other weights" in str(each.message) for each in recwarn)
    assert len(contents(cache)) == 9 + 3


@pytest.mark.filterwarnings("ignore:No task has finished")
def test_a_worker_paused_at_its_memory_limit_is_noticed(kitchen, cache, cluster):
    cluster.add_worker(name="small", memory_limit="100MB")
    with (
        dask.config.set({"pipeline.patience": "2s"}),
        pytest.warns(PipelineWarning, match="paused worker small"),
        pytest.raises(PipelineError, match="paused at their memory limit"),
    ):
        kitchen.extract(cache, scheduler=cluster.address)


def test_workers_that_all_die_loading_a_model_end_the_run(kitchen, cache, cluster):
    for _ in range(3):
        cluster.add_worker(setup=clusters.die_while_loading)
    with pytest.raises(PipelineError, match="3 workers died while they loaded"):
        kitchen.extract(cache, scheduler=cluster.address)


def test_the_workers_of_a_host_have_ranks_by_which_they_take_its_gpus(cluster):
    first = cluster.add_worker(name="first")
    with Client(cluster.address, set_as_default=False) as client:
        pool = WorkerPool(client)

        def ranks():
            pool.listen()
            for worker in pool.workers.values():
                if worker.rank is None:
                    pool.give_rank(worker, gpus=None)
            return {worker.name: worker.rank for worker in pool.workers.values()}

        assert ranks() == {"first": 0}
        cluster.add_worker(name="second")
        wait_for(lambda: ranks() == {"first": 0, "second": 1})
        first.kill()
        wait_for(lambda: "first" not in ranks())
        cluster.add_worker(name="third")
        wait_for(lambda: ranks() == {"second": 1, "third": 0})
