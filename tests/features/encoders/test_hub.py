"""The real hub client against a small hub on loopback, whose record of each branch is stale, as a mirror's may be."""

import subprocess
import sys

import pytest

from features.checkpoints import find_checkpoint
from features.text.encoder import TextEncoder
from tests.support.hub import COMMIT, serving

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


@pytest.fixture
def hub(tiny, tmp_path):
    files = {path.name: path.read_bytes() for path in tiny("bert").iterdir()}
    files |= {"pytorch_model.bin": b"pickle", "onnx/model.safetensors": b"redundant"}
    with serving(files, tmp_path) as server:
        server.resolve = lambda name, revision="", **more: subprocess.check_output(
            [sys.executable, "-c", RESOLVE, name, revision], env=server.environment | more, text=True
        ).strip()
        yield server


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
