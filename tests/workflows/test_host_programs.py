"""A model inside someone else's program, which forks and has threads, with torch's default threads."""

import ctypes
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import polars  # noqa: F401 - it changes how Ctrl-C reaches a thread that waits
import psutil
import pytest

import pipeline
from features import pretrained, torch_state
from heads import threads as head_threads
from tests.support.annotated import recipes
from tests.support.caches import fill_cache
from workflows.own_thread import run_torch
from workflows.train import training

HUNG_AFTER_S = 60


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


def succeeds_in_child(work):
    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join(HUNG_AFTER_S)
    child.kill()
    return child.exitcode == 0


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_a_fork_waits_for_the_call_of_another_thread_and_both_processes_go_on():
    begun, ended = threading.Event(), threading.Event()

    def work():
        begun.set()
        time.sleep(0.5)
        ended.set()

    def in_child():
        assert run_torch(ended.is_set)

    with ThreadPoolExecutor(1) as other_thread:
        other_thread.submit(run_torch, work)
        begun.wait()
        assert succeeds_in_child(in_child)
        assert other_thread.submit(run_torch, ended.is_set).result(HUNG_AFTER_S)


def run_as_training_does(work):
    with head_threads.thread_pool() as pool:
        return pool.submit(work).result()


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
@pytest.mark.parametrize("run", [run_torch, run_as_training_does])
def test_a_fork_waits_for_the_libraries_that_clean_up_after_a_calls_thread(run):
    libc, key = ctypes.CDLL(None), ctypes.c_uint()
    libc.pthread_key_create(ctypes.byref(key), libc.usleep)

    def work():
        libc.pthread_setspecific(key, ctypes.c_void_p(200_000))  # So the thread sleeps for 0.2 s as it ends.
        return threading.get_native_id()

    thread_id = run(work)
    child = os.fork()
    if child == 0:
        os._exit(0)
    alive = [thread.id for thread in psutil.Process().threads()]
    os.waitpid(child, 0)
    assert thread_id not in alive


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_a_call_may_fork_during_its_own_turn():
    def fork():
        child = os.fork()
        if child == 0:
            os._exit(0)
        return os.waitpid(child, 0)[1]

    assert run_torch(fork) == 0


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_a_child_does_not_inherit_the_locks_that_another_thread_holds():
    locks = [head_threads._THREAD_COUNT_LOCK, torch_state._lock, pretrained._LOADING, training._RANDOM_STATE]

    def take_all(then=lambda: None):
        with locks[0].held(), locks[1].held(), locks[2].held(), locks[3].held():
            then()

    all_taken, forked = threading.Event(), threading.Event()

    def hold():
        all_taken.set()
        forked.wait()

    threading.Thread(target=take_all, args=[hold], daemon=True).start()
    all_taken.wait()
    succeeded = succeeds_in_child(take_all)
    forked.set()
    assert succeeded


def test_ctrl_c_stops_the_work_and_frees_the_turn():
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:  # A shell starts its background jobs so.
        signal.signal(signal.SIGINT, signal.default_int_handler)
    finished = threading.Event()

    def long_work():
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        for _ in range(100 * HUNG_AFTER_S):
            time.sleep(0.01)
        finished.set()

    with pytest.raises(KeyboardInterrupt):
        run_torch(long_work)
    assert not finished.is_set()
    assert run_torch(lambda: run_torch(lambda: "nested")) == "nested"


def test_training_loads_neither_prediction_nor_extraction():
    code = "import sys, pipeline; pipeline.train; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "workflows.model" in modules
    assert not [name for name in modules if name.startswith(("workflows.resolving", "workflows.extract"))]
