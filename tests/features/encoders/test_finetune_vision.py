import json
import shutil

import numpy as np
import pytest
import timm
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file

import pipeline
from features.finetuning import loop
from features.finetuning.images import split_pictures
from pipeline import PipelineError, PipelineWarning
from storage.progress import silent
from tests.support.command import run_json
from tests.support.encoders import interrupt_at, load_encoder

COLOURS = {"pesto": (60, 160, 70), "rice": (200, 200, 190), "tomato soup": (190, 60, 50)}


def draw_set(root, count=12, seed=0):
    """Noisy pictures of several sizes, whose class shows in their colour."""
    random = np.random.default_rng(seed)
    for label, colour in COLOURS.items():
        (root / label).mkdir(parents=True)
        for index in range(count):
            pixels = random.normal(random.normal(colour, 10), 25, (40, 36 + 2 * index, 3))
            Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(root / label / f"{index}.jpg")
    return root


@pytest.fixture
def images(tmp_path):
    return draw_set(tmp_path / "images")


@pytest.fixture
def finetune(tiny, tmp_path):
    def call(images, family="vit", out="out", **options):
        defaults = {"epochs": 1, "batch_size": 9, "learning_rate": 3e-3, "held_out": 0.25, "precision": "fp32"}
        return pipeline.finetune_vision(
            images, out=tmp_path / out, model=tiny(family), device="cpu", **defaults | options
        )

    return call


@torch.no_grad()
def library_labels(folder, pictures):
    config = json.loads((folder / "config.json").read_text())
    if "pretrained_cfg" in config:
        model = timm.create_model(f"local-dir:{folder}", pretrained=True).eval()
        transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
        return [config["label_names"][i] for i in model(torch.stack(list(map(transform, pictures)))).argmax(1)]
    model = transformers.AutoModelForImageClassification.from_pretrained(folder)
    inputs = transformers.AutoImageProcessor.from_pretrained(folder)(pictures, return_tensors="pt")
    return [model.config.id2label[i] for i in model(**inputs).logits.argmax(1).tolist()]


@pytest.mark.parametrize("family", ["vit", "dinov2", "clip", "timm-vit", "timm-resnet"])
def test_it_learns_and_both_libraries_load_the_result(tiny, finetune, images, tmp_path, family):
    report = finetune(images, family, epochs=10)
    assert (report.trained_on, report.held_out) == (27, 9)
    assert report.before["accuracy"] < 0.7
    assert report.after["accuracy"] == 1
    fresh = draw_set(tmp_path / "fresh", count=1, seed=1)
    assert library_labels(report.out, [Image.open(fresh / label / "0.jpg") for label in COLOURS]) == list(COLOURS)
    tuned, base = (load_encoder(folder) for folder in (report.out, tiny(family)))
    frame = np.full((1, 32, 32, 3), 90, np.uint8)
    assert tuned.geometry == base.geometry
    assert abs(tuned.encode(frame) - base.encode(frame)).max() > 0.01


@pytest.mark.parametrize("family", ["vit", "timm-resnet"])
def test_interrupted_equals_uninterrupted(finetune, images, monkeypatch, family):
    whole = finetune(images, family, out="whole", epochs=2)
    monkeypatch.setattr(loop, "SAVE_EVERY_S", 0)
    with pytest.raises(KeyboardInterrupt):
        finetune(images, family, epochs=2, progress=interrupt_at(4))
    resumed = finetune(images, family, epochs=2, progress=interrupt_at(1))
    assert (resumed.out / "model.safetensors").read_bytes() == (whole.out / "model.safetensors").read_bytes()


@pytest.mark.parametrize(
    ("family", "top"),
    [
        ("vit", ("vit.encoder.layer.1", "vit.layers.1", "vit.layernorm")),
        ("timm-vit", ("blocks.1", "norm")),
        ("timm-resnet", "layer4"),
    ],
)
def test_top_layers_leave_the_rest_as_it_was(finetune, images, family, top):
    frozen, tuned = (
        load_file(finetune(images, family, out=str(epochs), top_layers=1, epochs=epochs).out / "model.safetensors")
        for epochs in (1, 2)
    )
    changed = {name for name in tuned if not torch.equal(tuned[name], frozen[name])}
    body = {name for name in changed if not name.startswith(("classifier", "head", "fc"))}
    assert body
    assert body == {name for name in tuned if name.startswith(top)}


def test_food_101_keeps_its_own_split(finetune, tmp_path):
    root = tmp_path / "download" / "food-101"
    draw_set(root / "images", count=5)
    (root / "meta").mkdir()
    for name, numbers in (("train", (0, 1, 2)), ("test", (4,))):
        (root / "meta" / f"{name}.txt").write_text("".join(f"{c}/{n}\n" for c in COLOURS for n in numbers))
    report = finetune(root)
    record = json.loads((report.out / "finetuning.json").read_text())
    assert report.trained_on == 9
    assert record["data"]["held_out_ids"] == [f"images/{label}/4.jpg" for label in COLOURS]
    assert finetune(root.parent).reused


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("folder", ["cr\u00e8me br\u00fbl\u00e9e", "cre\u0300me bru\u0302le\u0301e"])
def test_food_101_lists_are_read_as_people_save_them(tmp_path, encoding, folder):
    draw_set(tmp_path / "images", count=2)
    first, second, _ = COLOURS
    (tmp_path / "images" / first).rename(tmp_path / "images" / folder)
    (tmp_path / "meta").mkdir()
    for number, name in enumerate(("train.txt", "test.txt")):
        (tmp_path / "meta" / name).write_bytes(
            f"cr\u00e8me br\u00fbl\u00e9e/{number}\r\n{second}/{number}\r\n".encode(encoding)
        )
    split = split_pictures(tmp_path, None, silent)
    assert [{picture.name for picture in part} for part in (split.train, split.held_out)] == [
        {f"images/{label}/{number}.jpg" for label in (folder, second)} for number in (0, 1)
    ]


def test_train_and_validation_folders_are_a_split(finetune, tmp_path):
    draw_set(tmp_path / "set" / "train", count=3)
    draw_set(tmp_path / "set" / "val", count=2, seed=1)
    report = finetune(tmp_path / "set")
    assert (report.trained_on, report.held_out) == (9, 6)
    shutil.rmtree(tmp_path / "set" / "train" / "rice")
    with pytest.raises(PipelineError, match="no training pictures of rice"):
        finetune(tmp_path / "set", out="other")


def test_a_moved_set_is_the_same_and_a_changed_picture_is_not(finetune, images, tmp_path):
    finetune(images)
    moved = images.rename(tmp_path / "moved")
    assert finetune(moved).reused
    shutil.copy(moved / "rice" / "0.jpg", moved / "rice" / "1.jpg")
    with pytest.raises(PipelineError, match="other data"):
        finetune(moved)


def test_odd_pictures_are_read_and_other_files_left_out(finetune, images):
    Image.new("L", (1, 1)).save(images / "rice" / "grey.PNG")
    Image.new("RGBA", (50, 20)).save(images / "rice" / "clear.png")
    for name in ("notes.txt", "._0.jpg", "page.jpg"):
        (images / "rice" / name).write_text("no picture")
    with pytest.warns(PipelineWarning, match=r"Left out 1 files .*page\.jpg"):
        report = finetune(images)
    assert report.trained_on + report.held_out == 38


def test_a_picture_that_is_cut_short_is_left_out_before_training_starts(finetune, images):
    path = images / "rice" / "3.jpg"
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.warns(PipelineWarning, match=r"Left out 1 files .*3\.jpg"):
        report = finetune(images)
    assert report.trained_on + report.held_out == 35


def test_what_is_not_a_set_of_classes_is_refused(finetune, images, tmp_path):
    for folder, message in [
        (tmp_path / "gone", "is not a folder"),
        (images / "rice", "pictures of 0 classes"),
        (draw_set(tmp_path / "single", count=1), "none can be held out"),
    ]:
        with pytest.raises(PipelineError, match=message):
            finetune(folder)


def test_the_command_has_the_library_s_defaults(tiny, images, tmp_path):
    report = pipeline.finetune_vision(images, out=tmp_path / "out", model=tiny("vit"))
    printed = run_json("finetune", "vision", images, "--out", tmp_path / "out", "--model", tiny("vit"))
    assert printed == report.to_json() | {"reused": True}


def test_a_copy_of_a_held_out_picture_is_not_trained_on(finetune, tmp_path):
    draw_set(tmp_path / "set" / "train", count=3)
    draw_set(tmp_path / "set" / "val", count=1, seed=1)
    copy = tmp_path / "set" / "train" / "rice" / "copy.jpg"
    copy.write_bytes((tmp_path / "set" / "val" / "rice" / "0.jpg").read_bytes())
    report = finetune(tmp_path / "set")
    assert (report.trained_on, report.held_out, report.excluded) == (9, 3, 1)


def test_a_picture_of_16_bits_is_read_as_its_8_bit_twin(finetune, tmp_path):
    reports = []
    for dtype, scale in ((np.uint8, 1), (np.uint16, 257)):
        for number, label in enumerate(["dark", "light"] * 2):
            folder = tmp_path / dtype.__name__ / label
            folder.mkdir(parents=True, exist_ok=True)
            Image.fromarray(np.full((32, 32), (40 + 50 * number) * scale, dtype)).save(folder / f"{number}.png")
        reports.append(finetune(tmp_path / dtype.__name__, out=f"tuned-{scale}"))
    assert reports[0].after == reports[1].after
