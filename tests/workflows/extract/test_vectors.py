"""Cached vectors equal those of the reference libraries, run live."""

from importlib.util import find_spec

import av
import numpy as np
import pytest
import torch
import transformers

import pipeline
from features.video.sampling import draw_times
from pipeline import Document, Sentence
from storage.cache.items import Segment
from tests.support.caches import assert_same_contents, contents
from tests.support.videos import decode_from_start, shown_at, write_frame_folder


def live_words(model, documents, layers):
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    network = transformers.AutoModel.from_pretrained(model, dtype=torch.float32)
    for document in documents:
        tokens = tokenizer(list(document.words), is_split_into_words=True, return_tensors="pt")
        firsts = [tokens.word_ids().index(word) for word in range(len(document.words))]
        with torch.no_grad():
            states = network(**tokens, output_hidden_states=True).hidden_states
        yield torch.stack([states[layer][0, firsts] for layer in layers], dim=1).numpy()


def frame_encoder(model):
    processor = transformers.AutoImageProcessor.from_pretrained(model)
    network = transformers.AutoModel.from_pretrained(model, dtype=torch.float32)

    def encode(pictures):
        with torch.no_grad():
            return network(**processor(images=list(pictures), return_tensors="pt")).last_hidden_state[:, 0].numpy()

    return encode


def assert_frames_are_live(cache, document, path, encode):
    frames = decode_from_start(path)
    vectors, mask = cache.segments(document)
    assert mask.all()
    for sentence, cached, times_s in zip(document.sentences, vectors, cache.frame_times(document), strict=True):
        shown = [shown_at(frames, time_s) for time_s in draw_times(Segment(document.video, *sentence.time), 0)]
        assert times_s == pytest.approx([time_s for time_s, _ in shown])
        live = encode(picture for _, picture in shown)
        cosines = torch.cosine_similarity(torch.from_numpy(cached).view(5, -1), torch.from_numpy(live))
        assert cosines.min() >= 0.995


def one_step(video, time):
    return Document(video, ["stir"], [Sentence(0, 1, time)], video=video)


def test_words_equal_a_live_pass(kitchen, undisturbed):
    cache = pipeline.Cache(undisturbed)
    layers = cache.select("text").layers
    for document, live in zip(
        kitchen.documents, live_words(kitchen.text_model, kitchen.documents, layers), strict=True
    ):
        np.testing.assert_allclose(cache.words(document, layers=layers), live, rtol=0, atol=1e-4)


def test_frames_equal_a_live_pass(kitchen, undisturbed):
    cache, encode = pipeline.Cache(undisturbed), frame_encoder(kitchen.vision_model)
    for document in kitchen.documents:
        assert_frames_are_live(cache, document, kitchen.videos / "training" / f"{document.video}.mp4", encode)


@pytest.mark.pretrained
def test_the_default_encoders_equal_a_live_pass(data, cache, cluster):
    cluster.add_worker()
    with pytest.warns(pipeline.PipelineWarning, match="annotation fault"):
        recipes = pipeline.read(data / "chop-and-change" / "test")[:2]
    watched = one_step("eat", (0.0, 1.5))
    pipeline.extract(recipes, cache=cache, precision="fp32", scheduler=cluster.address)
    pipeline.extract(watched, cache=cache, videos=data / "videos", text_model=None, scheduler=cluster.address)

    cached = pipeline.Cache(cache)
    for recipe, live in zip(recipes, live_words("google-bert/bert-base-uncased", recipes, (7, 10, 12)), strict=True):
        np.testing.assert_allclose(cached.words(recipe, layers=(7, 10, 12)), live, rtol=0, atol=1e-4)
    assert cached.segments(watched)[0].shape == (1, 3840)
    assert_frames_are_live(cached, watched, data / "videos" / "eat.mkv", frame_encoder("google/vit-base-patch16-224"))


@pytest.mark.parametrize("decoder", ["pyav", "decord"])
def test_every_public_video_extracts(data, kitchen, cache, scheduler, decoder):
    if decoder == "decord" and find_spec("decord") is None:
        pytest.skip("decord has no build for this platform")
    documents = []
    for path in sorted((data / "videos").glob("*.*")):
        if not path.name.startswith("LICENSE"):
            with av.open(path) as container:
                documents.append(one_step(path.stem, (0.0, min(0.8, container.duration / av.time_base))))
    report = kitchen.extract(cache, documents, videos=data / "videos", decoder=decoder, scheduler=scheduler)
    assert (report.visual.computed, report.failures) == (6, ())


def test_a_frame_folder_is_a_video_whose_rate_is_part_of_the_item(kitchen, cache, scheduler, tmp_path):
    write_frame_folder(tmp_path / "frames" / "soup", count=12)
    document = one_step("soup", (1.0, 2.0))

    def extract(**options):
        return kitchen.extract(cache, [document], videos=tmp_path / "frames", scheduler=scheduler, **options)

    assert "--frame-rate" in extract().failures[0].reason
    assert extract(frame_rate=2).visual.computed == 1
    assert set(pipeline.Cache(cache).frame_times(document)[0]) == {1.0, 1.5}
    assert extract(frame_rate=2.0).visual.cached == 1
    with pytest.raises(pipeline.PipelineError, match="the frame rate of a folder"):
        extract(frame_rate=5)
    with pytest.warns(pipeline.PipelineWarning, match="changed since"):
        assert extract(frame_rate=5, overwrite=True).visual.computed == 1
    assert pipeline.Cache(cache).frame_times(document)[0] == pytest.approx([1.0, 1.2, 1.4, 1.6, 1.8])


def test_a_document_without_words_has_an_empty_array(kitchen, cache, scheduler):
    empty = Document("empty", [], [])
    assert kitchen.extract(cache, [empty], videos=None, scheduler=scheduler).text.computed == 1
    assert pipeline.Cache(cache).words(empty).shape == (0, 32)


def test_bf16_is_a_set_of_its_own(kitchen, cache, scheduler, undisturbed):
    report = kitchen.extract(cache, kitchen.documents[:2], precision="bf16", scheduler=scheduler)
    assert report.text_set.precision == report.visual_set.precision == "bf16"
    assert not contents(cache).keys() & contents(undisturbed).keys()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_gpu_gives_the_vectors_of_the_cpu(kitchen, cache, tmp_path):
    kitchen.extract(cache, device="cuda", videos=None)
    kitchen.extract(tmp_path / "cpu", device="cpu", videos=None)
    assert_same_contents(cache, tmp_path / "cpu")
