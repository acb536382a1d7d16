"""The one module that touches timm."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import timm
from safetensors.torch import load_file
from timm.models._hub import save_for_hf
from timm.models.vision_transformer import Block, VisionTransformer
from torch import nn

from features.checkpoints import Checkpoint
from features.model_files import WEIGHTS
from features.pretrained import explained, refuse_random


def load_model(checkpoint: Checkpoint, *, classes: int = 0) -> Any:
    """The model with a fresh classifier. With no classes it gives the vector that a classifier would read."""
    with explained(checkpoint):
        pooling = checkpoint.settings().get("global_pool")
        model: Any = timm.create_model(f"local-dir:{checkpoint.folder}", global_pool=pooling)
        # Loaded here, not by timm, which would fall back on a pickle and excuse some missing weights.
        report = model.load_state_dict(load_file(checkpoint.folder / WEIGHTS), strict=False)
        refuse_random(checkpoint, report.missing_keys)
        model.reset_classifier(classes)
    return model.eval()


def find_blocks(model: Any) -> list[nn.Module]:
    """The repeated blocks of a transformer, or the stages of a convolutional network, from the bottom up."""
    blocks = getattr(model, "blocks", None)
    if isinstance(blocks, nn.Sequential | nn.ModuleList):
        return list(blocks)
    stages = getattr(model, "feature_info", ())
    return [model.get_submodule(stage["module"]) for stage in stages]


def cls_block(model: Any) -> nn.Module | None:
    """The last block of a plain ViT that is read at its CLS token; None for any other model."""
    if type(model) is VisionTransformer and model.global_pool == "token" and type(model.blocks[-1]) is Block:
        return model.blocks[-1]
    return None


def save(model: Any, folder: Path, *, labels: Sequence[str]) -> None:
    save_for_hf(model.cpu(), str(folder), model_config={"label_names": list(labels)}, safe_serialization=True)
