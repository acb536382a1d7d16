import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import timm
import torch
import transformers
from PIL import Image
from timm.models._hub import save_for_hf
from torchvision.transforms import InterpolationMode, functional
from transformers.models.vit.modeling_vit import ViTLayer, ViTMLP

from features.checkpoints import find_checkpoint
from features.frames.encoder import DEFAULT_VISION_MODEL
from storage.errors import PipelineError
from tests.support.encoders import cosines, load_encoder, needs_gpu, on_every_call

FAMILIES = ["vit", "dinov2", "clip", "timm-vit", "timm-resnet"]


def pictures(count, size=(72, 48)):
    noise = np.random.default_rng(0).integers(0, 256, (count, 6, 9, 3), dtype=np.uint8)
    return [Image.fromarray(array).resize(size, Image.Resampling.BICUBIC) for array in noise]


def cut(images, geometry):
    resized = [functional.resize(i, geometry.resize, InterpolationMode(geometry.interpolation)) for i in images]
    return np.stack([functional.center_crop(image, geometry.crop) if geometry.crop else image for image in resized])


@torch.no_grad()
def live(checkpoint, images):
    """The library's own preprocessing and fp32 pass."""
    if checkpoint.is_timm:
        model = timm.create_model(f"local-dir:{checkpoint.folder}", pretrained=True, num_classes=0).eval()
        transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
        return model(torch.stack([transform(image) for image in images])).numpy()
    processor = transformers.AutoImageProcessor.from_pretrained(checkpoint.folder, backend="pil")
    model = transformers.AutoModel.from_pretrained(checkpoint.folder)
    pixels = processor(images, return_tensors="pt")["pixel_values"]
    if isinstance(model, transformers.CLIPModel):
        return model.vision_model(pixels).pooler_output.numpy()
    return model(pixels).last_hidden_state[:, 0].numpy()


def assert_equals_the_library(model, images):
    checkpoint = find_checkpoint(model)
    encoder = load_encoder(model)
    vectors = encoder.encode(cut(images, encoder.geometry))
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors, live(checkpoint, images), atol=1e-4)


@pytest.fixture(scope="module")
def encoder(tiny):
    return load_encoder(tiny("vit"))


@pytest.fixture(scope="module")
def frames(encoder):
    return cut(pictures(12), encoder.geometry)


@pytest.mark.parametrize("family", [*FAMILIES, "deit", "dinov2_with_registers"])
def test_vectors_equal_the_library_s(tiny, family):
    assert_equals_the_library(tiny(family), pictures(12))


@pytest.mark.pretrained
@pytest.mark.parametrize("model", [DEFAULT_VISION_MODEL, "facebook/dinov2-small", "timm/resnet18.a1_in1k"])
def test_real_models_equal_the_library_on_a_real_frame(data, model):
    frame = Image.open(min((data / "youcook2").rglob("*.jpg"))).convert("RGB")
    assert_equals_the_library(model, [frame.resize((448, 256))])


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("vit", {"size": 32}),
        ("vit", {"size": 32, "feature_extractor_type": "ViTFeatureExtractor", "do_normalize": False, "resample": 3}),
        ("vit", {"size": 40, "image_processor_type": "DeiTImageProcessor", "crop_size": 32, "rescale_factor": 0.01}),
        ("clip", {"size": 32, "crop_size": 32, "feature_extractor_type": "CLIPFeatureExtractor"}),
        ("dinov2", {"size": {"height": 40, "width": 32}, "do_center_crop": False, "image_mean": 0.3, "image_std": 0.2}),
    ],
)
def test_old_and_sparse_processor_files_mean_what_they_mean_to_the_library(tiny, tmp_path, family, settings):
    folder = shutil.copytree(tiny(family), tmp_path / "model")
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    assert_equals_the_library(folder, pictures(2))


@pytest.mark.parametrize(
    ("architecture", "options"),
    [
        ("mobilenetv3_small_050", {"pretrained_cfg_overlay": {"input_size": (3, 32, 32), "crop_mode": "squash"}}),
        ("test_vit", {"global_pool": "avg"}),
    ],
)
def test_timm_models_with_a_wide_head_or_mean_pooling(tmp_path, architecture, options):
    save_for_hf(timm.create_model(architecture, num_classes=3, **options), str(tmp_path), safe_serialization=True)
    assert_equals_the_library(tmp_path, pictures(2))


@pytest.mark.parametrize(
    "settings", [{"size": {"longest_edge": 32}}, {"do_resize": False}, {"resample": 5}, {"size": "large"}]
)
def test_preprocessing_that_cannot_be_followed_is_refused(tiny, tmp_path, settings):
    folder = shutil.copytree(tiny("vit"), tmp_path / "model")
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    with pytest.raises(PipelineError, match=r"not supported|cannot be read"):
        load_encoder(folder)


def test_the_last_block_finishes_only_the_cls_token(encoder, frames):
    tokens = []
    with on_every_call(ViTMLP, lambda states: tokens.append(states.shape[1])):
        encoder.encode(frames[:1])
    assert tokens == [17, 1]


def test_frames_of_another_size_or_type_are_refused(encoder, frames):
    for wrong in (frames[:, :16], frames.astype(np.float32), frames[0]):
        with pytest.raises(ValueError, match="Expected uint8 RGB frames"):
            encoder.encode(wrong)
    assert encoder.encode(frames[:0]).shape == (0, 32)


def test_threads_share_an_encoder(encoder, frames):
    with ThreadPoolExecutor(4) as pool:
        shared = np.concatenate(list(pool.map(encoder.encode, frames[:, None])))
    np.testing.assert_allclose(shared, encoder.encode(frames), atol=1e-4)


def test_the_batch_is_halved_when_memory_runs_out(tiny, encoder, frames):
    cramped, refusals = load_encoder(tiny("vit")), []

    def room_for_one(states):
        if len(states) > 1:
            refusals.append(len(states))
            torch.empty(1 << 60, dtype=torch.uint8)

    with on_every_call(ViTLayer, room_for_one):
        vectors = np.concatenate([cramped.encode(frames[:4]), cramped.encode(frames[4:])])
    assert refusals == [4, 2]
    np.testing.assert_allclose(vectors, encoder.encode(frames), atol=1e-4)
    with on_every_call(ViTLayer, lambda _: room_for_one([0, 0])), pytest.raises(PipelineError, match="out of memory"):
        cramped.encode(frames)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu())])
@pytest.mark.parametrize("family", FAMILIES)
def test_bf16_is_close_to_fp32_but_not_the_same(tiny, frames, family, device):
    rough = load_encoder(tiny(family), precision="bf16", device=device).encode(frames[:3])
    exact = load_encoder(tiny(family)).encode(frames[:3])
    assert cosines(rough, exact).min() > 0.995
    assert np.abs(rough - exact).max() > 1e-4


@needs_gpu()
def test_a_gpu_gives_the_cpu_s_vectors(tiny, encoder, frames):
    vectors = load_encoder(tiny("vit"), device="cuda").encode(frames)
    assert cosines(vectors, encoder.encode(frames)).min() > 0.9999
