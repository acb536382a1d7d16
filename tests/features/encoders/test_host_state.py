"""Encoders leave the state of the program that calls them as they found it, and do not depend on it."""

import ctypes

import numpy as np
import pytest
import torch
from huggingface_hub.utils import are_progress_bars_disabled, disable_progress_bars
from transformers.utils import logging

import pipeline
from features import hardware
from features.encoding_queue import EncodingQueue
from features.extractor import Context, Outcome
from features.torch_state import exact_fp32
from pipeline import Document, Sentence
from tests.support.encoders import WORDS, load_encoder, on_every_call

FRAMES = np.random.default_rng(0).integers(0, 256, (2, 32, 32, 3), dtype=np.uint8)


def load(tiny, family):
    """An encoder, and inputs for it."""
    if family == "bert":
        return load_encoder(tiny(family), layers=(2, 4)), [WORDS[:9], WORDS[9:14]]
    return load_encoder(tiny(family)), FRAMES


@pytest.fixture
def rounding_host():
    """A program that lets torch round fp32 products, as many training scripts do."""
    torch.set_float32_matmul_precision("medium")
    yield
    torch.set_float32_matmul_precision("highest")


@pytest.mark.parametrize("family", ["bert", "vit", "timm-vit"])
def test_loading_leaves_the_random_state_and_the_allocator_alone(tiny, family, monkeypatch):
    tiny(family)
    before, open_library, opened = torch.get_rng_state(), ctypes.CDLL, []
    monkeypatch.setattr(
        ctypes, "CDLL", lambda name, *args, **kw: opened.append(name) or open_library(name, *args, **kw)
    )
    load(tiny, family)
    assert torch.equal(torch.get_rng_state(), before)
    assert None not in opened  # the C library, through which mallopt is called


def test_loading_leaves_the_logging_and_progress_bars_alone(tiny):
    tiny("bert")
    verbosity = logging.get_verbosity()
    logging.enable_progress_bar()
    disable_progress_bars()
    try:
        load(tiny, "bert")
        assert are_progress_bars_disabled()
        assert (logging.get_verbosity(), logging.is_progress_bar_enabled()) == (verbosity, True)
    finally:
        logging.enable_progress_bar()


@pytest.mark.parametrize("family", ["modernbert", "vit"])
def test_fp32_stays_fp32_whatever_the_host_has_set(tiny, family, rounding_host):
    encoder, inputs = (load_encoder(tiny(family), layers=(4,)), [WORDS]) if family != "vit" else load(tiny, family)
    plain, during = encoder.encode(inputs), set()
    watch = on_every_call(torch.nn.Linear, lambda _: during.add(torch.backends.mkldnn.matmul.fp32_precision))
    with torch.autocast("cpu", torch.bfloat16), watch:
        np.testing.assert_array_equal(encoder.encode(inputs), plain)
    assert during == {"ieee"}
    assert (torch.get_float32_matmul_precision(), torch.backends.mkldnn.matmul.fp32_precision) == ("medium", "bf16")


def test_choosing_a_gpu_leaves_tf32_alone(monkeypatch, rounding_host):
    monkeypatch.setattr(hardware, "_trouble", lambda gpu: None)
    assert hardware.choose_device("cuda") == "cuda"
    assert torch.get_float32_matmul_precision() == "medium"
    assert torch.backends.cudnn.allow_tf32


def test_tf32_is_off_until_the_last_of_overlapping_computations_ends(rounding_host):
    settings = (torch.backends.cuda.matmul, torch.backends.cudnn.conv, torch.backends.cudnn.rnn)
    first, second = exact_fp32("cuda:0"), exact_fp32("cuda:1")
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert {setting.fp32_precision for setting in settings} == {"ieee"}
    assert {setting.fp32_precision for setting in settings} == {"tf32"}
    assert torch.get_float32_matmul_precision() == "medium"


def test_a_workers_thread_count_holds_only_while_it_encodes(tiny):
    encoder, inputs = load(tiny, "vit")
    before, during = torch.get_num_threads(), set()
    context = Context(features=None, load=None, write=None, device="cpu", threads=lambda: before + 1, deadline_s=1)
    with on_every_call(torch.nn.Linear, lambda _: during.add(torch.get_num_threads())):
        EncodingQueue(encoder, context, shape_of=lambda frame: (32,)).encode([inputs], Outcome())
    assert (during, torch.get_num_threads()) == ({before + 1}, before)


def test_fine_tuning_on_the_cpu_seeds_no_gpu_and_needs_no_gradients_of_its_host(tiny, tmp_path, monkeypatch):
    corpus = [Document(str(start), WORDS[start : start + 8], [Sentence(0, 8)]) for start in range(0, 32, 8)]
    model, before, seeded = tiny("bert"), torch.get_rng_state(), []
    monkeypatch.setattr(torch.cuda, "manual_seed_all", seeded.append)
    with torch.no_grad():
        pipeline.finetune_text(corpus, model=model, out=tmp_path / "out", epochs=1, device="cpu", precision="fp32")
    assert torch.equal(torch.get_rng_state(), before)
    assert not seeded
