"""Frames are cut to size in the decoder process, and must stay what the checkpoint's own processor would make."""

import numpy as np
import pytest
from PIL import Image

from features.geometry import Geometry
from features.video.pictures import fit
from tests.support.encoders import load_encoder
from tests.support.frames import read
from tests.support.videos import decode_from_start, shown_at, write_video


@pytest.mark.parametrize("size", [(1280, 720), (333, 641), (100, 75)])
@pytest.mark.parametrize(
    ("processor", "geometry"),
    [
        ("ViTImageProcessorPil", Geometry(resize=(224, 224))),
        ("CLIPImageProcessorPil", Geometry(resize=224, crop=(224, 224), interpolation="bicubic")),
    ],
)
def test_pixels_equal_those_of_the_processor(processor, geometry, size):
    import transformers

    picture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (*size[::-1], 3), np.uint8))
    [expected] = getattr(transformers, processor)(do_rescale=False, do_normalize=False)(picture)["pixel_values"]
    assert np.array_equal(fit(picture, geometry), np.moveaxis(expected, 0, -1))


@pytest.mark.parametrize("size", [(1280, 720), (333, 641), (100, 75), (640, 360), (854, 480)])
def test_pixels_equal_those_of_timm_whatever_the_margin(tmp_path, size):
    import timm

    from features.checkpoints import find_checkpoint
    from features.frames.encoder import VisionEncoder
    from tests.support.encoders import tiny_timm_model

    folder = tiny_timm_model(tmp_path)
    config = timm.data.resolve_model_data_config(timm.create_model(f"local-dir:{folder}"))
    transform = timm.data.create_transform(**config, normalize=False)
    picture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (*size[::-1], 3), np.uint8))
    ours = fit(picture, VisionEncoder(find_checkpoint(folder)).geometry)
    assert np.array_equal(ours, transform(picture).permute(1, 2, 0))


@pytest.mark.pretrained
def test_real_frames_through_a_video_keep_their_vectors(pyav_reader, data, tmp_path):
    import torch
    import transformers

    from features.checkpoints import find_checkpoint
    from features.frames.encoder import DEFAULT_VISION_MODEL
    from tests.support.encoders import cosines

    files = sorted((data / "youcook2" / "frames").glob("*/*.jpg"))[::9]
    pictures = [np.asarray(Image.open(file).convert("RGB").resize((1280, 720))) for file in files]
    path = write_video(tmp_path / "cooking.mp4", pictures, rate=1)
    checkpoint = find_checkpoint(DEFAULT_VISION_MODEL)
    encoder = load_encoder(DEFAULT_VISION_MODEL)
    [result] = read(pyav_reader, path, [(0, 5)], geometry=encoder.geometry)

    reference = decode_from_start(path)
    processor = transformers.AutoImageProcessor.from_pretrained(checkpoint.folder)
    model = transformers.AutoModel.from_pretrained(checkpoint.folder, add_pooling_layer=False)
    inputs = processor([shown_at(reference, second)[1] for second in range(5)], return_tensors="pt")
    with torch.inference_mode():
        expected = model(**inputs).last_hidden_state[:, 0].numpy()
    assert cosines(encoder.encode(result.frames), expected).min() >= 0.995
