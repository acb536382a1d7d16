"""The encoders on a stand-in for a GPU, which counts how often it is waited for."""

from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from features.frames import inference
from tests.support.devices import counting, standing_in
from tests.support.encoders import WORDS, cosines, load_encoder

LEAST_COSINE = {"fp32": 0.9999, "bf16": 0.99}


@pytest.mark.parametrize("precision", LEAST_COSINE)
def test_batches_of_frames_are_sent_without_waiting_and_their_vectors_come_back_at_once(tiny, precision, monkeypatch):
    frames = list(np.random.default_rng(0).integers(0, 256, (7, 32, 32, 3), np.uint8))
    expected = load_encoder(tiny("vit")).encode(frames)
    monkeypatch.setattr(inference, "_GPU_BATCH_FRAMES", 3)
    with standing_in(monkeypatch) as device:
        encoder = load_encoder(tiny("vit"), precision=precision, device=device)
        with counting() as traffic:
            found = encoder.encode(frames)
    assert cosines(found, expected).min() > LEAST_COSINE[precision]
    assert len(traffic.blocking) == 1, traffic
    assert sum(place.startswith("send") for place in traffic.sent) == 3


@pytest.mark.parametrize("precision", LEAST_COSINE)
def test_a_padded_batch_of_text_gives_the_cpu_s_vectors(tiny, precision, monkeypatch):
    documents = [WORDS[:9], WORDS[:3], WORDS[2:7]]
    expected = load_encoder(tiny("bert"), layers=(2, 4)).encode(documents)
    with standing_in(monkeypatch) as device:
        encoder = load_encoder(tiny("bert"), layers=(2, 4), precision=precision, device=device)
        with counting() as traffic:
            found = encoder.encode(documents)
    assert cosines(np.concatenate(found), np.concatenate(expected)).min() > LEAST_COSINE[precision]
    assert len(traffic.blocking) <= 2, traffic  # transformers asks whether the mask has any padding.


def test_frames_are_stacked_into_pinned_memory_and_travel_on_a_stream_that_the_computation_waits_for(monkeypatch):
    events, empty = [], torch.empty
    computation = SimpleNamespace(wait_stream=lambda stream: events.append(f"wait for {stream}"))

    @contextmanager
    def on_stream(stream):
        events.append(f"begin {stream}")
        yield
        events.append(f"end {stream}")

    def allocate(*shape, dtype, pin_memory):
        events.append(f"pinned {pin_memory}")
        return empty(*shape, dtype=dtype)

    def copy(tensor, device, non_blocking):
        events.append(f"copy, non-blocking {non_blocking}")
        return tensor

    monkeypatch.setattr(torch.cuda, "Stream", lambda device: "copies")
    monkeypatch.setattr(torch.cuda, "stream", on_stream)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda device: computation)
    monkeypatch.setattr(torch, "empty", allocate)
    monkeypatch.setattr(torch.Tensor, "to", copy)
    monkeypatch.setattr(torch.Tensor, "record_stream", lambda tensor, stream: events.append(stream is computation))
    sent = inference._FrameSender("cuda:1").send([np.full((2, 2, 3), shade, np.uint8) for shade in (5, 9)])
    assert sent[:, 0, 0, 0].tolist() == [5, 9]
    assert events == ["pinned True", "begin copies", "copy, non-blocking True", "end copies", "wait for copies", True]
