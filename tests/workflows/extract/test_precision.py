"""`--precision auto` stores bf16 vectors only of encoders that were measured to bear it."""

import numpy as np
import pytest
from PIL import Image

import pipeline
from features.checkpoints import find_checkpoint
from features.frames.encoder import DEFAULT_VISION_MODEL, VisionEncoder
from pipeline import PipelineError, PipelineWarning
from tests.support.encoders import cosines, load_encoder
from workflows.bundled import DEMO_RECIPES
from workflows.extract.target import Target


@pytest.fixture
def begun(kitchen, cache, scheduler):
    """A cache with two documents in bf16, as `auto` once filled it."""
    return kitchen.extract(cache, kitchen.documents[:2], precision="bf16", name="old", scheduler=scheduler)


def test_an_encoder_that_nobody_measured_runs_in_fp32_where_bf16_is_fast(undisturbed):
    for features in pipeline.Cache(undisturbed).sets():
        assert Target(features.encoder, features.layers, None).settle(on_bf16_cpus=True) == features


def test_a_bf16_set_that_lacks_nothing_is_used(kitchen, cache, scheduler, begun):
    again = kitchen.extract(cache, kitchen.documents[:2], precision="auto", scheduler=scheduler)
    assert (again.text_set, again.visual_set) == (begun.text_set, begun.visual_set)
    assert again.text.computed == again.visual.computed == 0


def test_nothing_is_added_to_a_bf16_set_unasked(kitchen, cache, scheduler, begun):
    documents = kitchen.documents[:3]
    with pytest.raises(PipelineError, match="'old' is in bf16"):
        kitchen.extract(cache, documents, precision="auto", name="old", scheduler=scheduler)
    with pytest.warns(PipelineWarning, match="computed again in fp32"):
        report = kitchen.extract(cache, documents, precision="auto", scheduler=scheduler)
    assert (report.text_set.precision, report.visual_set.precision, report.text.computed) == ("fp32", "fp32", 3)
    assert not pipeline.Cache(cache).has_words(documents[2], begun.text_set)
    assert kitchen.extract(cache, documents, precision="auto", scheduler=scheduler).text.computed == 0
    assert kitchen.extract(cache, documents, precision="bf16", name="old", scheduler=scheduler).text.computed == 1


def test_predict_adds_nothing_to_a_bf16_set_and_train_then_needs_no_choice(kitchen, cache, scheduler, tmp_path):
    recipes = pipeline.read(DEMO_RECIPES / "train")
    old = kitchen.extract(cache, recipes[:-1], videos=None, precision="bf16", scheduler=scheduler).text_set
    options = {"cache": cache, "preset": "chop-and-change", "settings": {"epochs": 1}}
    model = pipeline.train(recipes[:-1], **options)
    model.predict(recipes[:-1], cache=cache)
    assert pipeline.Cache(cache).sets() == [old]
    with pytest.warns(PipelineWarning, match="computed again in fp32"):
        model.predict(recipes, cache=cache)
    assert not pipeline.Cache(cache).has_words(recipes[-1], old)
    assert pipeline.train(recipes, **options).record.origin.text.precision == "fp32"


@pytest.mark.pretrained
def test_the_default_vision_model_gets_bf16_on_cpus_and_bears_it(data):
    checkpoint = find_checkpoint(DEFAULT_VISION_MODEL)
    target = Target(VisionEncoder(checkpoint).identity, (), None)
    assert target.settle(on_bf16_cpus=True).precision == "bf16"
    assert target.settle(on_bf16_cpus=False).precision == "fp32"
    paths = sorted((data / "youcook2" / "frames").rglob("*.jpg"))[:2]
    frames = [np.asarray(Image.open(path).convert("RGB").resize((224, 224))) for path in paths]
    exact, rough = (
        load_encoder(DEFAULT_VISION_MODEL, precision=precision).encode(frames) for precision in ("fp32", "bf16")
    )
    assert cosines(exact, rough).min() > 0.999
