"""Which files make up a model, in a folder or on the hub."""

import json
from collections.abc import Callable, Collection
from pathlib import Path

from storage.errors import PipelineError, name_some

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
WEIGHTS_INDEX = "model.safetensors.index.json"
PREPROCESSOR = "preprocessor_config.json"
PROCESSOR = "processor_config.json"
GENERATION = "generation_config.json"
FINETUNING = "finetuning.json"
TOKENIZER = "tokenizer.json"
TOKENIZER_CONFIG = "tokenizer_config.json"
TOKENIZER_SETTINGS = (TOKENIZER_CONFIG, "special_tokens_map.json", "added_tokens.json")
VOCABULARY = (
    TOKENIZER,
    "vocab.txt",
    "vocab.json",
    "merges.txt",
    "spiece.model",
    "spm.model",
    "sentencepiece.bpe.model",
)
SMALL_FILES = (CONFIG, PREPROCESSOR, PROCESSOR, GENERATION, WEIGHTS_INDEX, FINETUNING, *TOKENIZER_SETTINGS, *VOCABULARY)
"""All that is wanted of a model beside its weights."""
WEIGHT_FILES = (WEIGHTS, "model-*.safetensors")

_PICKLES = (".bin", ".pt", ".pth", ".ckpt", ".pkl")


def vocabulary_files(files: Collection[str]) -> list[str]:
    """The files that a tokenizer is built from: `tokenizer.json` makes the others redundant."""
    return [TOKENIZER] if TOKENIZER in files else [file for file in VOCABULARY if file in files]


def require_weights(model: str, files: Collection[str], locate: Callable[[str], Path]) -> list[str]:
    """The weight files among `files`, or an error if they are not a whole model. `locate` gives a file's path."""
    if CONFIG not in files:
        raise PipelineError(f"Model '{model}' has no {CONFIG}. Give a model saved by transformers or timm.")
    if WEIGHTS in files:
        return [WEIGHTS]
    if WEIGHTS_INDEX in files:
        shards = _shards(locate(WEIGHTS_INDEX))
        missing = [shard for shard in shards if shard not in files]
        if missing:
            raise PipelineError(f"Model '{model}' lacks {name_some(missing)}. Download or copy it again.")
        return shards
    if any(file.endswith(_PICKLES) and file != "training_args.bin" for file in files):
        raise PipelineError(
            f"Model '{model}' has only pickled weights, which can run code when loaded. "
            f"If you trust it, save it again as {WEIGHTS} and give that folder."
        )
    raise PipelineError(
        f"Model '{model}' has no weights ({WEIGHTS}), and pickled ones are never used. Download or save it again."
    )


def _shards(index: Path) -> list[str]:
    try:
        return sorted(set(json.loads(index.read_bytes())["weight_map"].values()))
    except (ValueError, LookupError, TypeError, AttributeError):
        raise PipelineError(f"{index} is not an index of weights. Download or save the model again.") from None
