"""Tiny random checkpoints with the real architectures and file layouts. The same seed gives the same files."""

import string
from pathlib import Path

import numpy as np
import pytest

WORDS = """the a an and it them they this that of in on to into with then add bake boil chop cook cut fry grill heat
mix peel place pour put serve slice stir wash bowl bread butter cheese chicken dough egg eggs flour garlic milk oil
onion onions pan pepper pieces potato pot rice salt sauce sugar tomato water""".split()  # noqa: SIM905
_CHARACTERS = string.ascii_lowercase + string.digits + string.punctuation


def _shape(width, depth):
    return {
        "hidden_size": width,
        "num_hidden_layers": depth,
        "num_attention_heads": 2,
        "intermediate_size": 2 * width,
    }


def _random(build, seed):
    """Biases and norms start as zeros and ones, which would hide a forward pass that forgot one."""
    import torch

    with torch.random.fork_rng([]), torch.no_grad():
        torch.manual_seed(seed)
        model = build()
        for weight in model.parameters():
            if weight.ndim == 1:
                weight += 0.05 * torch.randn_like(weight)
    return model


def _save(folder, *parts):
    from features.pretrained import save

    for part in parts:
        save(part, Path(folder))
    return Path(folder)


def tiny_text_model(folder, seed=0, *, family="bert", width=32, depth=4, positions=128, **settings):
    """A masked language model that knows some cooking words and spells out the rest. `family` is a model type."""
    import transformers

    if family == "roberta":
        tokenizer, positions = _byte_tokenizer(), positions + 2
    else:
        pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *_CHARACTERS, *(f"##{c}" for c in _CHARACTERS), *WORDS]
        tokenizer = transformers.BertTokenizer(vocab={piece: i for i, piece in enumerate(dict.fromkeys(pieces))})
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=len(tokenizer),
        max_position_embeddings=positions,
        pad_token_id=tokenizer.pad_token_id,
        bos_token_id=tokenizer.cls_token_id,
        eos_token_id=tokenizer.sep_token_id,
        initializer_range=0.1,
        **_shape(width, depth),
        **settings,
    )
    return _save(folder, _random(lambda: transformers.AutoModelForMaskedLM.from_config(config), seed), tokenizer)


def _byte_tokenizer():
    import transformers
    from tokenizers.pre_tokenizers import ByteLevel

    merges = [("Ġ", letter) for letter in string.ascii_lowercase]
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *sorted(ByteLevel.alphabet()), *map("".join, merges)]
    return transformers.RobertaTokenizer(vocab={piece: i for i, piece in enumerate(pieces)}, merges=merges)


def tiny_vision_model(folder, seed=0, *, family="vit", width=32, depth=2, size=32):
    """A transformers `vit` (which squashes pictures to `size`), or `deit`, `dinov2` or `clip` (which crop)."""
    import transformers

    shape = {**_shape(width, depth), "image_size": size, "patch_size": 8, "initializer_range": 0.1}
    square = {"height": size, "width": size}
    if family == "vit":
        config = transformers.ViTConfig(**shape)
        processor = transformers.ViTImageProcessor(size=square)
    elif family == "deit":
        config = transformers.DeiTConfig(**shape)
        processor = transformers.DeiTImageProcessor(size={"height": size + 4, "width": size + 4}, crop_size=square)
    elif family.startswith("dinov2"):
        config = transformers.AutoConfig.for_model(family, **shape)
        processor = transformers.BitImageProcessor(size={"shortest_edge": size + 4}, crop_size=square)
    else:
        config = transformers.CLIPConfig(vision_config=shape, text_config=_shape(8, 1), projection_dim=8)
        processor = transformers.CLIPImageProcessor(size={"shortest_edge": size}, crop_size=square)
    return _save(folder, _random(lambda: transformers.AutoModel.from_config(config), seed), processor)


def tiny_timm_model(folder, seed=0, *, family="vit"):
    """A timm `vit` or `resnet` for pictures of 32 by 32, saved as timm saves a model for the hub."""
    import timm
    from timm.models._hub import save_for_hf

    architecture, arguments = {
        "vit": ("vit_tiny_patch16_224", {"img_size": 32, "patch_size": 8, "embed_dim": 24, "depth": 2}),
        "resnet": ("test_resnet", {}),
    }[family]
    overlay = {"input_size": (3, 32, 32), "crop_pct": 0.875}
    model = _random(
        lambda: timm.create_model(architecture, num_classes=5, pretrained_cfg_overlay=overlay, **arguments), seed
    )
    save_for_hf(model, str(folder), model_args=arguments, safe_serialization=True)
    return Path(folder)


def load_encoder(model, *, layers=(), precision="fp32", device="cpu"):
    """A built-in encoder that is ready to encode: of text if `layers` are given, and otherwise of frames."""
    from features.catalogue import find_encoder
    from storage.cache.file_digests import FileDigests
    from storage.cache.identity import FeatureSet

    encoder = find_encoder("text" if layers else "visual", model, FileDigests(None))
    encoder.load(FeatureSet(encoder=encoder.identity, precision=precision, layers=tuple(layers)), device)
    return encoder


def cosines(left, right):
    return (left * right).sum(-1) / np.linalg.norm(left, axis=-1) / np.linalg.norm(right, axis=-1)


def needs_gpu():
    import torch

    return pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")


def on_every_call(kind, watch):
    """A context in which `watch` is shown the first input of every module of one class, once the module has run."""
    import torch

    def hook(module, inputs, output):
        if isinstance(module, kind):
            watch(inputs[0])

    return torch.nn.modules.module.register_module_forward_hook(hook)


def interrupt_at(step):
    """A `Progress` that presses Ctrl-C once fine-tuning has done this step."""

    def progress(stage, done, total):
        if (stage, done) == ("fine-tuning", step):
            raise KeyboardInterrupt

    return progress
