"""A model inside someone else's program, which forks and has threads, with torch's default threads."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import pipeline
from tests.support.annotated import recipes
from tests.support.caches import fill_cache
from workflows.own_thread import run_torch


@pytest.fixture(scope="module")
def results():
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    command = [sys.executable, "-m", "tests.support.host_program"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.pretrained
def test_a_model_works_the_same_in_threads_and_forked_children_and_leaves_the_host_alone(results):
    alone = results["alone"]
    assert all(any(len(cluster) > 1 for cluster in clusters) for clusters, _ in alone)
    assert results["threads"] == alone * 3
    assert results["a child that imports us itself"] == alone
    assert results["a child that inherits the model"] == alone
    assert results["a child that copies the model"] == alone[0]
    assert results["spaCy alone"][0] == [["Maria", "She"], ["the report", "it"]]
    assert results["spaCy in two processes"] == results["spaCy alone"]
    assert results["state after"] == results["state before"]


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_threads_and_a_forked_child_read_one_cache(tmp_path):
    documents = recipes(20)
    cache = pipeline.Cache(fill_cache(tmp_path, documents).path)

    def read_all(reader):
        return [reader.words(document).tolist() for document in documents]

    expected = read_all(pipeline.Cache(cache.path))
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(read_all, [cache] * 8)) == [expected] * 8

    def read_in_child():
        assert read_all(cache) == expected

    child = multiprocessing.get_context("fork").Process(target=read_in_child, daemon=True)
    child.start()
    assert read_all(cache) == expected
    child.join(300)
    assert child.exitcode == 0


def test_ctrl_c_stops_the_work_and_frees_the_turn():
    def endless():
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        while True:
            time.sleep(0.01)

    with pytest.raises(KeyboardInterrupt):
        run_torch(endless)
    assert run_torch(lambda: run_torch(lambda: "nested")) == "nested"


def test_training_loads_neither_prediction_nor_extraction():
    code = "import sys, pipeline; pipeline.train; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "workflows.model" in modules
    assert not [name for name in modules if name.startswith(("workflows.resolving", "workflows.extract"))]
