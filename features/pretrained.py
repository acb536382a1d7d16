"""The one module that touches transformers: models and tokenizers from a checkpoint's own folder, never the hub."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import torch
import transformers
from huggingface_hub.utils.tqdm import are_progress_bars_disabled, disable_progress_bars
from transformers.utils import logging

from features.checkpoints import Checkpoint
from storage.errors import PipelineError, name_some, warn
from storage.process_lock import ProcessLock

Head = Literal["none", "masked-lm", "image-classes", "speech"]

_LOADERS = {
    "none": "AutoModel",
    "masked-lm": "AutoModelForMaskedLM",
    "image-classes": "AutoModelForImageClassification",
    "speech": "AutoModelForSpeechSeq2Seq",
}
# Neither of these is on the way to any vector that is kept.
_UNUSED_WEIGHTS = ("pooler.", "embeddings.mask_token")
# transformers changes torch's default dtype and initialisers while it loads.
_LOADING = ProcessLock()


def load_model(
    checkpoint: Checkpoint, *, head: Head = "none", dtype: torch.dtype = torch.float32, **config: Any
) -> Any:
    """The model in evaluation mode. A head may start afresh, but every weight of the encoder must be there."""
    loader = getattr(transformers, _LOADERS[head])
    if head == "none" and checkpoint.settings().get("model_type") == "clip":
        loader = transformers.CLIPVisionModel
    with explained(checkpoint), quiet():
        model, report = loader.from_pretrained(
            checkpoint.folder,
            dtype=dtype,
            use_safetensors=True,
            local_files_only=True,
            trust_remote_code=False,
            use_kernels=False,  # Otherwise it may fetch GPU kernels from the hub, and run them.
            ignore_mismatched_sizes=True,
            output_loading_info=True,
            **config,
        )
    random = set(report["missing_keys"]) | {name for name, *_ in report["mismatched_keys"]}
    body_prefix = "" if head == "none" else _body_name(model) + "."
    random_in_body = {name for name in random if name.startswith(body_prefix)}
    refuse_random(checkpoint, [name for name in random_in_body if not _is_unused(name)])
    if head == "masked-lm" and random - random_in_body:
        warn(f"Model '{checkpoint.name}' has no trained language-model head, so a new one starts from random weights.")
    return model.eval()


def load_tokenizer(checkpoint: Checkpoint, **options: Any) -> Any:
    with explained(checkpoint), quiet():
        return transformers.AutoTokenizer.from_pretrained(
            checkpoint.folder, local_files_only=True, trust_remote_code=False, **options
        )


def load_processor(checkpoint: Checkpoint) -> Any:
    """A speech model's way from sound to its input, and from its tokens to text."""
    with explained(checkpoint), quiet():
        return transformers.AutoProcessor.from_pretrained(
            checkpoint.folder, local_files_only=True, trust_remote_code=False
        )


def set_attention(model: Any, name: str, attention: Callable[..., object]) -> None:
    """Make this model use an attention function of ours. No other model is affected."""
    transformers.AttentionInterface.register(name, attention)
    model.set_attn_implementation(name)


def save(part: Any, folder: Path) -> None:
    """Write a model or a tokenizer."""
    with quiet():
        part.save_pretrained(folder)


def find_blocks(model: Any, depth: int) -> list[torch.nn.Module]:
    """A model's transformer blocks, from the bottom up. Empty if it has no list of them, as when layers share one."""
    for module in model.modules():
        if isinstance(module, torch.nn.ModuleList) and len(module) == depth:
            return list(module)
    return []


def refuse_random(checkpoint: Checkpoint, missing: Collection[str]) -> None:
    """The libraries would fill the missing weights with random numbers, and carry on."""
    if missing:
        raise PipelineError(
            f"Model '{checkpoint.name}' lacks weights that its config.json needs ({name_some(sorted(missing), 2)}), "
            "and they would be random. Download or save it again."
        )


@contextmanager
def explained(checkpoint: Checkpoint) -> Iterator[None]:
    """A damaged or foreign checkpoint fails in the libraries with any type of error, and often at great length."""
    try:
        yield
    except (PipelineError, MemoryError):
        raise
    except Exception as error:
        message = str(error).strip() or type(error).__name__
        cause = message.splitlines()[0][:200].rstrip(".")
        raise PipelineError(
            f"Model '{checkpoint.name}' cannot be loaded: {cause}. Download or save it again, or choose another."
        ) from error


def _body_name(model: torch.nn.Module) -> str:
    """The attribute under which a model with a head keeps its encoder."""
    return next(name for name, child in model.named_children() if isinstance(child, transformers.PreTrainedModel))


def _is_unused(name: str) -> bool:
    return any(part in name for part in _UNUSED_WEIGHTS)


@contextmanager
def quiet() -> Iterator[None]:
    """Silence transformers for a while. Its switch for progress bars also throws that of the hub library."""
    with _LOADING.held():
        verbosity = logging.get_verbosity()
        had_bars = logging.is_progress_bar_enabled()
        hub_had_bars = not are_progress_bars_disabled()
        logging.set_verbosity_error()
        if had_bars:
            logging.disable_progress_bar()
        try:
            yield
        finally:
            logging.set_verbosity(verbosity)
            if had_bars:
                logging.enable_progress_bar()
                if not hub_had_bars:
                    disable_progress_bars()
