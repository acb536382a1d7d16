"""The executors, apart from any workflow."""

import os
import threading
import time
from contextlib import ExitStack
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from distributed import LocalCluster

from features.encoding_queue import EncodingQueue
from features.extractor import Context, Outcome
from features.hardware import DeviceLost
from tests.support.clusters import Cluster, pretend_to_have_gpus, wait_for
from workflows.executor.executor import WorkerDied, Workload
from workflows.executor.options import in_process, on_dask


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    cluster.close()


@pytest.fixture
def cluster(shared_cluster):
    yield shared_cluster
    shared_cluster.remove_workers()


@pytest.fixture(params=["in process", "dask"])
def executor(request):
    with ExitStack() as stack:
        if request.param == "in process":
            yield stack.enter_context(in_process())
        else:
            cluster = request.getfixturevalue("cluster")
            cluster.add_worker()
            cluster.add_worker()
            yield stack.enter_context(on_dask(Workload(), scheduler=cluster.address))


def test_every_job_gets_its_value_or_its_error_and_jobs_are_read_only_as_needed(executor):
    taken, results = [], {}

    def jobs():
        for number in range(12):
            taken.append(number)
            yield number, partial(lambda number, worker: worker.state // number, number)

    executor.prepare(lambda worker: 120)
    for result in executor.run(jobs()):
        assert len(taken) - len(results) <= 3
        results[result.key] = result
    assert [results[number].get() for number in range(1, 12)] == [120 // number for number in range(1, 12)]
    with pytest.raises(ZeroDivisionError):
        results[0].get()


def test_a_job_that_kills_two_workers_is_blamed_and_the_others_finish(cluster):
    for _ in range(3):
        cluster.add_worker()
    jobs = {"harmful": lambda worker: os.kill(os.getpid(), 9), "sound": lambda worker: worker.device}
    with pytest.warns(match="2 of the workers died"), on_dask(Workload(), scheduler=cluster.address) as executor:
        results = {result.key: result for result in executor.run(jobs.items())}
    assert isinstance(results["harmful"].error, WorkerDied)
    assert results["sound"].get() == "cpu"


def test_a_worker_whose_gpu_has_failed_ends_and_its_job_goes_to_another(cluster, tmp_path):
    def job(worker):
        if not (tmp_path / "failed").exists():
            from features import hardware

            (tmp_path / "failed").write_text(str(os.getpid()))
            check = hardware.require_working
            hardware.require_working = lambda device: check("cuda:99")
            raise RuntimeError("CUDA error: an illegal memory access was encountered")
        return os.getpid()

    cluster.add_worker()
    cluster.add_worker()
    with pytest.warns(match="1 of the workers died"), on_dask(Workload(), scheduler=cluster.address) as executor:
        [result] = executor.run([("only", job)])
    assert result.get() != int((tmp_path / "failed").read_text())


def test_an_encoder_error_that_leaves_the_gpu_unusable_is_not_blamed_on_the_input():
    queue = partial(EncodingQueue, SimpleNamespace(encode=lambda inputs: 1 / 0), shape_of=None)
    context = partial(Context, features=None, load=None, write=None, threads=lambda: None, deadline_s=1)
    assert "ZeroDivisionError" in queue(context(device="cpu")).encode([["a"]], Outcome())[0]
    with pytest.raises(DeviceLost):
        queue(context(device="cuda:99")).encode([["a"]], Outcome())


def test_requests_that_wait_are_encoded_in_one_call_and_a_bad_one_fails_alone():
    calls, busy = [], threading.Event()

    def encode(inputs):
        calls.append(len(inputs))
        busy.wait(30)
        return np.array(inputs)[:, None]

    context = Context(features=None, load=None, write=None, device="cpu", threads=lambda: None, deadline_s=1)
    queue = EncodingQueue(SimpleNamespace(encode=encode, address=""), context, shape_of=lambda number: (1,))
    with queue.in_batches(4) as submit:
        futures = [submit([0.0], Outcome())]
        wait_for(lambda: calls, "the first call")
        futures += [submit([value, value], Outcome()) for value in (1, 2, np.nan, 4, 5)]
        busy.set()
    results = [future.result() for future in futures]
    assert calls == [1, 8, 2]
    assert "not finite" in results.pop(3)
    assert [each.ravel().tolist() for each in results] == [[0], [1, 1], [2, 2], [4, 4], [5, 5]]


def test_an_adaptive_cluster_grows_from_nothing_while_jobs_wait():
    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, threads_per_worker=1, memory_limit=0, **options) as cluster:
        cluster.adapt(minimum=0, maximum=3, interval="100ms", wait_count=50)
        with on_dask(Workload(jobs=30), scheduler=cluster) as executor:
            results = list(executor.run((number, lambda worker: time.sleep(0.1)) for number in range(30)))
        assert len({result.worker for result in results}) == 3
        wait_for(lambda: not cluster.scheduler.tasks, "no task to be left")


@pytest.mark.parametrize(("lists", "expected"), [(["0,1", "1,0"], ["0", "1"]), (["4,5", "4,5", "6"], ["4", "5", "6"])])
def test_workers_take_turns_only_with_those_that_see_the_same_gpus(cluster, lists, expected):
    for gpus in lists:
        cluster.add_worker(setup=partial(pretend_to_have_gpus, gpus))
    with on_dask(Workload(), scheduler=cluster.address, device="auto") as executor:
        assert sorted(device.name for device in executor.devices()) == expected
