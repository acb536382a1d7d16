"""Whatever happens to a run, the cache ends as an undisturbed run leaves it."""

import resource
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import dask.config
import numpy as np
import pytest
from distributed import Client

import pipeline
from pipeline import PipelineError, PipelineWarning
from storage.cache.garbage import collect_garbage
from storage.cache.verification import verify_cache
from tests.support import clusters
from tests.support.annotated import recipes
from tests.support.caches import assert_same_contents, contents
from tests.support.clusters import descendants, is_alive, wait_for
from tests.support.command import PIPELINE
from tests.support.videos import write_video
from workflows.extract.report import ItemCounts


def after_first_video(action):
    """A `Progress` that acts once. The driver hands out its next task only when this has returned."""
    return lambda stage, done, total: action() if (stage, done) == ("segments", 3) else None


def freeze_decoder(worker, *, address=None, then=None):
    """Stop a worker's idle decoder. `then` is called with it, in a thread, once the worker waits for its answer."""
    [decoder] = descendants(worker.pid, "pyav_child")
    decoder.suspend()

    def later():
        with Client(address, set_as_default=False) as client:
            wait_for(lambda: "readinto" in (stacks := str(client.call_stack())) and "process.py" in stacks)
        then(decoder)

    if then:
        threading.Thread(target=later, daemon=True).start()


def test_killing_driver_and_worker_at_many_points_loses_no_committed_item(kitchen, cache, cluster, undisturbed):
    command = [PIPELINE, *kitchen.command(cache, "--scheduler", cluster.address)]
    kept = set()
    for shards in (0, 1, 2, 4, 7, 11, 16):
        cluster.add_worker(setup=clusters.commit_every_segment)
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as driver:
            wait_for(lambda n=shards: (cache / "sets").exists() and len([*cache.glob("sets/*/shards/*.parquet")]) >= n)
            driver.kill()
            cluster.remove_workers()
        assert kept <= (kept := set(contents(cache)))
        assert len(kept) >= shards

    cluster.add_worker()
    report = kitchen.extract(cache, scheduler=cluster.address)
    assert report.text.cached + report.visual.cached == len(kept)
    assert_same_contents(cache, undisturbed)
    collect_garbage(cache)
    verification = verify_cache(cache)
    assert (verification.damage, verification.leftovers) == ({}, 0)


def test_a_killed_workers_task_goes_to_one_that_joins_late(kitchen, cache, cluster, undisturbed):
    worker, decoders = cluster.add_worker(), []

    def replace_worker(decoder):
        decoders.append(decoder)
        worker.kill()
        cluster.add_worker()

    fault = after_first_video(partial(freeze_decoder, worker, address=cluster.address, then=replace_worker))
    with pytest.warns(PipelineWarning) as warnings:
        report = kitchen.extract(cache, scheduler=cluster.address, progress=fault)
    assert "1 of the workers died" in str(warnings[-1].message)
    assert (report.visual, report.workers) == (ItemCounts(computed=24), 2)
    assert not is_alive(decoders[0])
    assert_same_contents(cache, undisturbed)


@pytest.mark.parametrize(("setup", "reason"), [("die_on_word", "its worker died"), ("raise_on_word", "ZeroDivision")])
def test_only_the_document_that_harms_its_worker_is_blamed(
    kitchen, cache, cluster, undisturbed, setup, reason, recwarn
):
    for _ in range(5 if setup == "die_on_word" else 1):
        cluster.add_worker(setup=partial(getattr(clusters, setup), "poison"), nthreads=2)
    first = kitchen.documents[0]
    poisoned = replace(first, id="poisoned", words=("poison", *first.words[1:]))
    [failure] = kitchen.extract(cache, [poisoned, *kitchen.documents], scheduler=cluster.address).failures
    assert failure.id == "poisoned"
    assert reason in failure.reason
    assert_same_contents(cache, undisturbed)


@pytest.mark.parametrize("fault", ["hung", "crashed"])
def test_a_lost_decoder_fails_its_video_which_the_next_run_retries(kitchen, cache, cluster, undisturbed, fault):
    worker = cluster.add_worker()
    crash = (lambda decoder: decoder.send_signal(signal.SIGKILL)) if fault == "crashed" else None
    progress = after_first_video(partial(freeze_decoder, worker, address=cluster.address, then=crash))
    with dask.config.set({"pipeline.decoder-deadline": "3s" if fault == "hung" else "5 minutes"}):
        report = kitchen.extract(cache, scheduler=cluster.address, progress=progress)
    assert report.visual == ItemCounts(computed=21, failed=3)
    assert all(f"decoder {fault}" in failure.reason for failure in report.failures)
    assert kitchen.extract(cache, scheduler=cluster.address).visual == ItemCounts(computed=3, cached=21)
    assert_same_contents(cache, undisturbed)


def test_a_video_that_is_written_to_while_it_is_read_leaves_no_vector(kitchen, cache, cluster, tmp_path):
    kitchen, worker = kitchen.with_own_videos(tmp_path / "videos"), cluster.add_worker()

    def overwrite(decoder):
        write_video(kitchen.videos / "training" / "under_score.mp4", seed=99)
        decoder.resume()

    fault = after_first_video(partial(freeze_decoder, worker, address=cluster.address, then=overwrite))
    report = kitchen.extract(cache, scheduler=cluster.address, progress=fault)
    assert report.visual == ItemCounts(computed=21, failed=3)
    assert "changed while it was being read" in report.failures[0].reason


def test_a_full_disk_ends_the_run_and_keeps_what_was_finished(kitchen, cache, cluster, undisturbed):
    worker = cluster.add_worker()
    _, most = worker.rlimit(resource.RLIMIT_FSIZE)
    fill_disk = after_first_video(lambda: worker.rlimit(resource.RLIMIT_FSIZE, (1000, most)))
    with pytest.raises(PipelineError, match=r"Cannot write to the cache .* free space"):
        kitchen.extract(cache, scheduler=cluster.address, progress=fill_disk)
    assert not list(cache.rglob("*.tmp"))

    worker.rlimit(resource.RLIMIT_FSIZE, (most, most))
    report = kitchen.extract(cache, scheduler=cluster.address)
    assert (report.text, report.visual) == (ItemCounts(cached=9), ItemCounts(computed=21, cached=3))
    assert_same_contents(cache, undisturbed)


def test_two_runs_fill_one_cache_at_once(kitchen, cache, scheduler, undisturbed):
    both_planned = threading.Barrier(2, timeout=300)

    def extract(_):
        def progress(stage, done, total):
            if (stage, done) == ("documents", 0):
                both_planned.wait()

        return kitchen.extract(cache, scheduler=scheduler, name="both", progress=progress)

    with ThreadPoolExecutor(2) as pool:
        assert [report.visual for report in pool.map(extract, range(2))] == [ItemCounts(computed=24)] * 2
    assert_same_contents(cache, undisturbed)
    assert not verify_cache(cache).damage


def test_training_beside_two_extracting_processes_gives_the_same_model(kitchen, cache, scheduler, undisturbed):
    def train():
        settings = {"epochs": 1, "mention_epochs": 1}
        model = pipeline.train(
            recipes(4), cache=cache, preset="chop-and-change", settings=settings, visual_features="none"
        )
        return model.predict(recipes(2), cache=cache)

    kitchen.extract(cache, recipes(4), videos=None, scheduler=scheduler)
    alone, command = train(), [PIPELINE, *kitchen.command(cache, "--scheduler", scheduler)]
    with subprocess.Popen(command) as first, subprocess.Popen(command) as second:
        while first.poll() is None or second.poll() is None:
            assert train() == alone
    assert (first.returncode, second.returncode) == (0, 0)
    found = contents(cache)
    for key, vectors in contents(undisturbed).items():
        np.testing.assert_allclose(found[key], vectors, rtol=0, atol=1e-4)
    assert not verify_cache(cache).damage


def test_a_reader_beside_a_run_sees_whole_items_and_gc_spares_its_set(kitchen, cache, scheduler, undisturbed):
    expected, seen = pipeline.Cache(undisturbed), []

    def read_all(stage, done, total):
        if stage == "segments" and done:
            reader = pipeline.Cache(cache)
            digest = reader.items_digest(kitchen.documents, reader.select("visual"))
            for document in kitchen.documents:
                vectors, mask = reader.segments(document)
                np.testing.assert_allclose(vectors[mask], expected.segments(document)[0][mask], atol=1e-4)
            seen.append((reader, digest))
            with pytest.raises(PipelineError, match="running job"):
                collect_garbage(cache, remove=[reader.select("visual").digest])

    kitchen.extract(cache, scheduler=scheduler, progress=read_all)
    assert len({digest for _, digest in seen}) > 1
    assert all(reader.items_digest(kitchen.documents, reader.select("visual")) == digest for reader, digest in seen)
    assert_same_contents(cache, undisturbed)


def test_a_lost_scheduler_ends_the_run_and_keeps_what_was_finished(kitchen, cache, cluster, scheduler, undisturbed):
    cluster.add_worker()
    with pytest.raises(PipelineError, match=r"scheduler at .* was lost"):
        kitchen.extract(cache, scheduler=cluster.address, progress=after_first_video(cluster.scheduler.kill))
    assert kitchen.extract(cache, scheduler=scheduler).visual.cached >= 3
    assert_same_contents(cache, undisturbed)
