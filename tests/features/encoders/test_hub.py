"""The real hub client against a small hub on loopback, whose record of each branch is stale, as a mirror's may be."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from features.checkpoints import find_checkpoint
from features.text.encoder import TextEncoder

COMMIT = "a" * 40
RESOLVE = """
import sys, time
from features.checkpoints import find_checkpoint
from features.text.encoder import TextEncoder
from storage.errors import PipelineError
time.sleep = lambda seconds: None  # The hub's client waits between its tries.
try:
    checkpoint = find_checkpoint(sys.argv[1], revision=sys.argv[2] or None)
    print(checkpoint.revision, TextEncoder(checkpoint).identity.digest)
except PipelineError as error:
    print(error)
"""


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        files, path = self.server.files, self.path.partition("?")[0]
        for part, status in self.server.faults.items():
            if part in path:
                self.send_response(status)
                self.send_header("Content-Length", "0")
                self.end_headers()
                return b""
        if path.startswith("/api/models/cook/tiny/tree/"):
            body = json.dumps([{"type": "file", "path": name, "size": 1, "oid": "0"} for name in files]).encode()
        elif path.startswith("/api/models/cook/tiny/"):
            body = json.dumps({"id": "cook/tiny", "sha": "f" * 40}).encode()
        else:
            body = files.get(path.rpartition("/")[2]) if path.startswith("/cook/tiny/resolve/") else None
        self.send_response(404 if body is None else 200)
        if body is None:
            self.send_header("X-Error-Code", "EntryNotFound" if "/cook/tiny/" in path else "RepoNotFound")
        self.send_header("X-Repo-Commit", self.server.commit)
        self.send_header("ETag", hashlib.sha1(body or b"").hexdigest())
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        return body or b""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tiny, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.commit, server.requests, server.faults = COMMIT, [], {}
        server.files = {path.name: path.read_bytes() for path in tiny("bert").iterdir()}
        server.files |= {"pytorch_model.bin": b"pickle", "onnx/model.safetensors": b"redundant"}
        server.snapshot = tmp_path / "hub" / "models--cook--tiny" / "snapshots" / COMMIT
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        environment |= {"HF_HOME": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        environment |= {"no_proxy": "127.0.0.1", "HF_HUB_DISABLE_TELEMETRY": "1"}
        server.resolve = lambda name, revision="", **more: subprocess.check_output(
            [sys.executable, "-c", RESOLVE, name, revision], env=environment | more, text=True
        ).strip()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_model_is_downloaded_once_and_then_stays_put(tiny, hub):
    expected = f"{COMMIT} {TextEncoder(find_checkpoint(tiny('bert'))).identity.digest}"
    assert hub.resolve("cook/tiny") == expected
    assert {path.name for path in hub.snapshot.iterdir()} == {path.name for path in tiny("bert").iterdir()}
    hub.commit, hub.requests = "b" * 40, []
    assert hub.resolve("cook/tiny") == hub.resolve("cook/tiny", COMMIT) == expected
    assert hub.requests == []
    assert hub.resolve("cook/tiny@v2").startswith("b" * 40)
    assert any("/resolve/v2/" in request for request in hub.requests)


def test_a_partial_download_is_completed(hub):
    expected = hub.resolve("cook/tiny")
    (hub.snapshot / "tokenizer.json").unlink()
    assert "not wholly downloaded" in hub.resolve("cook/tiny", HF_HUB_OFFLINE="1")
    assert hub.resolve("cook/tiny") == expected


def test_pickled_weights_are_not_even_downloaded(hub):
    del hub.files["model.safetensors"]
    assert "pickled ones are never used" in hub.resolve("cook/tiny")
    assert not any("pytorch_model" in request for request in hub.requests)


def test_an_unknown_model_and_a_missing_network_are_told_apart(hub):
    assert hub.resolve("cook/misspelt").startswith("Unknown model 'cook/misspelt'")
    assert "Check the name and the network" in hub.resolve("cook/tiny", HF_HUB_OFFLINE="1")


@pytest.mark.parametrize(
    ("request_with", "status", "advice"),
    [
        ("config.json", 429, "Wait a few minutes"),
        ("config.json", 402, "download quota"),
        ("/tree/", 503, "Try again later"),
        ("/tree/", 404, "Try again later"),
        ("tokenizer_config.json", 503, "Try again later"),
        ("model.safetensors", 402, "download quota"),
    ],
)
def test_a_hub_that_fails_is_named_as_the_cause_and_the_next_run_finishes(tiny, hub, request_with, status, advice):
    hub.faults = {request_with: status}
    message = hub.resolve("cook/tiny")
    assert message.startswith(f"Model 'cook/tiny' could not be downloaded: the hub answered HTTP {status}")
    assert advice in message
    hub.faults = {}
    assert hub.resolve("cook/tiny") == f"{COMMIT} {TextEncoder(find_checkpoint(tiny('bert'))).identity.digest}"
