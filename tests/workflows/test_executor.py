"""The executors, apart from any workflow."""

import os
from contextlib import ExitStack
from functools import partial

import pytest

from tests.support.clusters import Cluster
from workflows.executor.executor import WorkerDied, Workload
from workflows.executor.in_process import in_process
from workflows.executor.options import on_dask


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
