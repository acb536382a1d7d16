"""A login or a token in a URL reaches no message, and only stores that keep a cache's promises are taken as one."""

import traceback
import warnings
from pathlib import Path

import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem

import pipeline
from storage.cache.copying import copy_cache
from storage.errors import warn
from tests.support.annotated import recipes
from tests.support.caches import assert_same_contents, fill_cache
from tests.support.command import run

SECRET = "hunter2"
URLS = [
    f"s3://key:{SECRET}@bucket/x.jsonl",
    f"s3://key:a/{SECRET}+b@bucket/x.jsonl",
    f"s3://key:{SECRET}@bucket",
    f"s3://{SECRET}@bucket/x.jsonl",
    f"abfs://container:{SECRET}@account/x.jsonl",
    f"abfs://container@account/x.jsonl?sv=1&sig={SECRET}",
    f"s3://bucket/x.jsonl?sig=a/{SECRET}",
    f"s3://host:9000/x.jsonl?user=a@b&sig={SECRET}",
    f"s3://bucket/x.jsonl#token={SECRET}",
    f"s3://key:{SECRET} {SECRET}@bucket/x.jsonl",
]
CALLS = {
    "read": pipeline.read,
    "write": lambda url: pipeline.write(recipes(1), url),
    "cache": pipeline.Cache,
    "vectors": lambda url: pipeline.import_vectors(recipes(1), vectors=url, cache="cache", name="own"),
    "encoder": lambda url: pipeline.extract(recipes(1), cache="cache", text_model=url),
    "model": pipeline.load,
    "grid": pipeline.ablate,
    "workflow": pipeline.run,
}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("kind", [str, Path])
def test_no_error_of_the_library_shows_a_secret(call, kind, tmp_path):
    for url in URLS:
        with pytest.raises(pipeline.PipelineError) as raised:
            CALLS[call](kind(url))
        assert SECRET not in "".join(traceback.format_exception(raised.value))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "arguments",
    [
        ["convert", URLS[0]],
        ["convert", f"s3://key:12 {SECRET}@bucket/x"],
        ["convert", f"s3://bucket/my file?sig=a {SECRET}"],
        ["--debug", "check", URLS[1]],
        ["cache", "list", "--cache", "cache", URLS[5]],
        ["extract", "corpus", "--cache=cache", f"--precision={URLS[3]}"],
    ],
)
def test_no_command_shows_a_secret(arguments):
    done = run(*arguments, status=1)
    assert "login or a query" in done.stderr
    assert SECRET not in done.stdout + done.stderr


def test_a_message_keeps_all_but_the_secret():
    with warnings.catch_warnings(record=True, action="always") as caught:
        warn(f"Cannot read '/data/s3:/key:{SECRET}@bucket/x?sig={SECRET}'. Is it abfs://box@account/x, or a@b.txt?")
    assert str(caught[0].message) == (
        "Cannot read '/data/s3:/***@bucket/x?***'. Is it abfs://box@account/x, or a@b.txt?"
    )


@pytest.mark.parametrize("protocol", ["sftp", "ssh", "ftp", "http", "https", "memory", "zip"])
def test_a_store_without_whole_shared_writes_is_refused_before_it_is_opened(protocol, monkeypatch):
    monkeypatch.delattr(fsspec, "url_to_fs")
    with pytest.raises(pipeline.PipelineError, match=f"cannot be kept at {protocol}://.*s3://"):
        pipeline.Cache(f"{protocol}://127.0.0.1/cache")


@pytest.mark.parametrize("protocol", ["abfs", "abfss", "az"])
def test_an_azure_container_is_no_login(protocol, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "copies"))
    store = MemoryFileSystem()
    monkeypatch.setattr(fsspec, "url_to_fs", lambda url, **_: (store, url.removeprefix(f"{protocol}:/")))
    url = f"{protocol}://container@account.dfs.core.windows.net/cache"
    copy_cache(fill_cache(tmp_path / "local", recipes(2)).path, url)
    assert_same_contents(url, tmp_path / "local")
    assert str(pipeline.Cache(url).path) == url
    store.rm(url.removeprefix(f"{protocol}:/"), recursive=True)
