"""A cache at an s3:// address."""

import os
import subprocess
import sys
import threading
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import pipeline
from storage.cache.compaction import compact_cache
from storage.cache.copying import copy_cache
from storage.cache.remote import cache_root
from storage.cache.verification import verify_cache
from tests.support.annotated import recipes
from tests.support.caches import assert_same_contents, contents, fill_cache
from tests.support.command import PIPELINE, run
from tests.support.encoders import tiny_text_model, tiny_vision_model
from tests.support.grids import SETTINGS, cluster_in_this_process, write_grid
from tests.support.store import KEY, SECRET, s3_server
from tests.support.videos import write_video

DOCUMENTS = recipes(4)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    import s3fs

    with s3_server(tmp_path_factory.mktemp("store")) as store, pytest.MonkeyPatch.context() as patch:
        for name, value in store.environment.items():
            patch.setenv(name, value)
        s3fs.S3FileSystem(skip_instance_cache=True).mkdir("bucket")
        yield store
        s3fs.S3FileSystem.clear_instance_cache()


@pytest.fixture
def store(server, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "copies"))
    monkeypatch.chdir(tmp_path)
    server.refuses = None
    return server


@pytest.fixture
def url(store):
    return f"s3://bucket/{uuid.uuid4().hex}/cache"


@pytest.fixture(scope="module")
def client(server):
    with cluster_in_this_process() as client:
        yield client


@pytest.fixture(scope="module")
def inputs(client, tmp_path_factory):
    """The arguments of `extract`, and a local cache made with them."""
    folder = tmp_path_factory.mktemp("inputs")
    for number, document in enumerate(DOCUMENTS):
        write_video(folder / "videos" / f"{document.video}.mp4", seconds=4, rate=2, seed=number)
    options = {"text_model": tiny_text_model(folder / "bert"), "vision_model": tiny_vision_model(folder / "vit")}
    options |= {"videos": folder / "videos", "scheduler": client}
    pipeline.extract(DOCUMENTS, cache=folder / "cache", **options)
    return options, folder / "cache"


def test_from_extraction_to_a_grid_with_each_shard_fetched_once(store, url, inputs, client, tmp_path):
    options, local = inputs
    pipeline.write(DOCUMENTS, "train.jsonl")
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items() if key != "scheduler"]
    elsewhere = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "another-machine")}
    said = run("extract", "train.jsonl", "--cache", url, "--workers=1", *flags, env=elsewhere)

    store.requests.clear()
    model = pipeline.train(DOCUMENTS, cache=url, out="model", preset="chop-and-change", settings=SETTINGS)
    assert [x.links for x in model.predict(DOCUMENTS, cache=url)] == [
        x.links for x in model.predict(DOCUMENTS, cache=local)
    ]
    assert pipeline.ablate(write_grid(tmp_path), cache=url, scheduler=client).trained == 1
    fetched = Counter(path for method, path in store.requests if method == "GET" and "/shards/" in path)
    assert set(fetched.values()) == {1}
    assert_same_contents(url, local)
    assert pipeline.extract(DOCUMENTS, cache=url, **options).visual.computed == 0
    run("cache", "verify", "--cache", url)

    written = [path.read_bytes() for path in (*cache_root(url).files(), *tmp_path.rglob("*")) if path.is_file()]
    assert not any(secret.encode() in each for secret in (KEY, SECRET) for each in (*written, said.stderr.encode()))
    assert not list(tmp_path.glob("s3*"))


def test_two_runs_at_once_make_one_whole_cache(url, inputs):
    options, local = inputs
    with cluster_in_this_process() as second, ThreadPoolExecutor(2) as pool:
        runs = [options, options | {"scheduler": second}]
        reports = list(pool.map(lambda each: pipeline.extract(DOCUMENTS, cache=url, **each), runs))
    assert not any(report.failures for report in reports)
    assert compact_cache(url).shards_after == 2
    assert_same_contents(url, local)


def test_a_writer_that_is_killed_before_its_commit_leaves_nothing_to_read(store, url, inputs):
    _, local = inputs
    committing, killed = threading.Event(), threading.Event()

    def hold_the_commit(method, path):
        if is_commit := method == "PUT" and "/shards/" in path and path.endswith(".parquet"):
            committing.set()
            killed.wait(120)
        return is_commit

    store.refuses = hold_the_commit
    with subprocess.Popen([PIPELINE, "cache", "copy", local, url]) as writer:
        assert committing.wait(120)
        writer.kill()
    killed.set()
    store.refuses = None
    assert [path.suffix for path in cache_root(url).files() if path.parent.name == "shards"] == [".h5"]
    assert (contents(url), verify_cache(url).damage) == ({}, {})
    copy_cache(local, url)
    assert_same_contents(url, local)


def test_refused_writes_are_an_error_without_secrets_and_the_next_run_finishes(store, url, inputs):
    options, local = inputs
    store.refuses = lambda method, path: method == "PUT" and path.endswith(".h5")
    with pytest.raises(pipeline.PipelineError, match="AccessDenied") as raised:
        pipeline.extract(DOCUMENTS, cache=url, **options)
    assert not any(secret in str(raised.value) for secret in (KEY, SECRET))
    store.refuses = None
    assert not pipeline.extract(DOCUMENTS, cache=url, **options).failures
    assert_same_contents(url, local)


@pytest.mark.parametrize("refused", ["/bucket", "cache.json", "set.json", ".parquet", ".h5"])
def test_a_refused_read_is_never_taken_for_missing_or_damaged_data(store, url, inputs, refused):
    copy_cache(inputs[1], url)
    before = set(cache_root(url).files())
    store.refuses = lambda method, path: method in ("GET", "HEAD") and path.rstrip("/").endswith(refused)
    for job in (contents, verify_cache):
        with pytest.raises(pipeline.PipelineError, match="could not be read"):
            job(url)
    store.refuses = None
    assert set(cache_root(url).files()) == before


def test_verify_reads_the_store_and_not_this_machines_copies(url, tmp_path):
    copy_cache(fill_cache(tmp_path / "local", DOCUMENTS).path, url)
    assert contents(url)
    [shard] = [path for path in cache_root(url).files() if path.suffix == ".h5"]
    shard.write_bytes(shard.read_bytes()[:-64] + bytes(64))
    assert len(verify_cache(url).damage) == 1


@pytest.mark.parametrize(
    ("address", "message"),
    [(f"s3://{KEY}:{SECRET}@bucket/x", "holds a login"), ("s4://bucket/x", "no address of a store")],
)
def test_an_address_that_cannot_serve_is_refused(store, tmp_path, address, message):
    said = run("cache", "list", "--cache", address, status=1).stderr
    assert message in said
    assert SECRET not in said


def test_the_extra_is_named_where_it_is_missing(url):
    script = f"import sys; sys.modules['s3fs'] = None; import pipeline; pipeline.Cache({url!r})"
    assert (
        "anaphora-pipeline[s3]" in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    )


def test_a_chained_address_is_refused_and_makes_no_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(pipeline.PipelineError, match="give s3:// with no chain"):
        pipeline.Cache("simplecache::s3://bucket/x")
    assert not list(tmp_path.iterdir())
