import json
import pickle
import shutil
import subprocess
import sys

import pytest
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoTokenizer

from features.checkpoints import find_checkpoint
from features.encoder import with_sampling
from features.frames.encoder import VisionEncoder
from features.text.encoder import TextEncoder
from storage.errors import PipelineError
from tests.support.encoders import load_encoder, tiny_text_model


@pytest.fixture
def copy(tiny, tmp_path):
    return lambda family: shutil.copytree(tiny(family), tmp_path / family)


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def load(folder):
    return load_encoder(folder, layers=(4,) if folder.name == "bert" else ())


def test_identity_ignores_paths_library_versions_and_other_files(tiny, copy):
    folder = copy("bert")
    edit(folder / "config.json", transformers_version="9.9", _name_or_path="/elsewhere")
    edit(folder / "tokenizer_config.json", name_or_path="/elsewhere")
    (folder / "README.md").write_text("notes")
    (folder / "vocab.txt").write_text("redundant beside tokenizer.json")
    assert (
        TextEncoder(find_checkpoint(folder)).identity.digest
        == TextEncoder(find_checkpoint(tiny("bert"))).identity.digest
    )


def test_identity_follows_weights_config_and_tokenizer(copy, tmp_path):
    folder = copy("bert")
    digests = [TextEncoder(find_checkpoint(folder)).identity.digest]
    shutil.copy(tiny_text_model(tmp_path / "other", seed=1, positions=64) / "model.safetensors", folder)
    digests.append(TextEncoder(find_checkpoint(folder)).identity.digest)
    for file, change in [
        ("config.json", {"hidden_act": "relu"}),
        ("tokenizer_config.json", {"do_lower_case": False}),
        ("tokenizer.json", {"normalizer": None}),
    ]:
        edit(folder / file, **change)
        digests.append(TextEncoder(find_checkpoint(folder)).identity.digest)
    assert len(set(digests)) == 5


def test_visual_identity_follows_preprocessing_and_sampling(copy):
    folder = copy("vit")
    first, resampled = (
        with_sampling(VisionEncoder(find_checkpoint(folder)).identity, {"seed": seed}) for seed in (0, 1)
    )
    edit(folder / "preprocessor_config.json", image_mean=[0.4, 0.5, 0.5])
    normalised = with_sampling(VisionEncoder(find_checkpoint(folder)).identity, {"seed": 0})
    assert len({first.digest, resampled.digest, normalised.digest}) == 3
    assert json.loads(json.dumps(first.settings)) == first.settings


def test_describing_imports_no_model_library(tiny):
    script = f"""
import sys
from features.checkpoints import find_checkpoint
from features.hardware import supports_bf16
from features.text.encoder import TextEncoder
from features.frames.encoder import VisionEncoder
text, vision = find_checkpoint({str(tiny("bert"))!r}), find_checkpoint({str(tiny("timm-vit"))!r})
print(TextEncoder(text).width, VisionEncoder(vision).width)
supports_bf16()
print(sorted({{"torch", "transformers", "timm"}} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).splitlines() == ["32 24", "[]"]


def test_a_checkpoint_travels_and_uses_the_caller_s_digests(tiny):
    checkpoint = find_checkpoint(tiny("bert"), digest=lambda path: path.suffix)
    assert checkpoint.digests == {"model.safetensors": ".safetensors", "tokenizer.json": ".json"}
    assert pickle.loads(pickle.dumps(checkpoint)) == checkpoint


def test_sharded_weights_load_and_a_missing_shard_is_named(tiny, tmp_path):
    folder = tmp_path / "bert"
    AutoModel.from_pretrained(tiny("bert")).save_pretrained(folder, max_shard_size="100KB")
    AutoTokenizer.from_pretrained(tiny("bert")).save_pretrained(folder)
    whole = load_encoder(tiny("bert"), layers=(4,))
    assert load(folder).encode([["salt"]])[0] == pytest.approx(whole.encode([["salt"]])[0], abs=1e-5)
    next(folder.glob("model-00002-*")).unlink()
    with pytest.raises(PipelineError, match="lacks model-00002"):
        find_checkpoint(folder)


@pytest.mark.parametrize(
    ("family", "damage", "message"),
    [
        ("bert", lambda f: (f / "config.json").unlink(), "has no config.json"),
        ("bert", lambda f: (f / "config.json").write_text("[1]"), "not a JSON object"),
        ("bert", lambda f: (f / "model.safetensors").unlink(), "has no weights"),
        ("bert", lambda f: (f / "model.safetensors").rename(f / "pytorch_model.bin"), "only pickled weights"),
        ("bert", lambda f: (f / "model.safetensors").write_text("cut short"), "cannot be loaded"),
        ("bert", lambda f: (f / "tokenizer.json").unlink(), "has no tokenizer"),
        ("bert", lambda f: edit(f / "config.json", model_type="unheard-of"), "cannot be loaded"),
        ("bert", lambda f: edit(f / "config.json", intermediate_size=48), "would be random"),
        ("vit", lambda f: (f / "preprocessor_config.json").unlink(), "has no preprocessor_config.json"),
        ("timm-vit", lambda f: (f / "model.safetensors").write_text("cut short"), "cannot be read"),
    ],
)
def test_a_broken_folder_gets_a_short_error(copy, family, damage, message):
    folder = copy(family)
    damage(folder)
    with pytest.raises(PipelineError, match=message) as error:
        load(folder)
    assert str(folder) in str(error.value)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("family", ["bert", "vit", "clip", "timm-vit"])
def test_missing_weights_are_refused_not_made_up(copy, family):
    path = copy(family) / "model.safetensors"
    save_file({name: weight for name, weight in load_file(path).items() if ".1." not in name}, path)
    with pytest.raises(PipelineError, match="would be random"):
        load(path.parent)


def test_a_model_of_the_other_kind_is_refused(tiny):
    with pytest.raises(PipelineError, match="not a text encoder"):
        TextEncoder(find_checkpoint(tiny("vit")))
    with pytest.raises(PipelineError, match="is of type 'bert'"):
        VisionEncoder(find_checkpoint(tiny("bert")))


@pytest.mark.parametrize("name", ["", "./gone", "/no/such/folder", "a/b/c", "x" * 5000])
def test_a_path_that_is_no_folder_is_refused(name):
    with pytest.raises(PipelineError, match="is not a folder"):
        find_checkpoint(name)
