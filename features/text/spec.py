"""What a text encoder computes, told from its files alone."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from features.backbones import Backbone, Network
from features.checkpoints import Checkpoint, resolve
from features.finetuning.folder import labelled_ids, seen_ids
from features.model_files import TOKENIZER_SETTINGS
from features.text.vocabulary import case_options, is_english_only
from storage.cache.identity import EncoderIdentity, FeatureSet
from storage.digests import digest_json
from storage.errors import PipelineError

DEFAULT_TEXT_MODEL = "google-bert/bert-base-uncased"

# Raise this with any change to the numbers: how words are split, how windows are cut, which vector is kept.
_VERSION = 1


def find(model: str | Path, revision: str | None, digest: Callable[[Path], str]) -> Backbone:
    checkpoint = resolve(model, revision=revision, digest=digest)
    load, size = partial(_load, checkpoint), checkpoint.size_bytes
    return Backbone(encoder=describe_text(checkpoint), load=load, folder=checkpoint.folder, weights_bytes=size)


def _load(checkpoint: Checkpoint, features: FeatureSet, device: str) -> Network:
    from features.text.encoder import TextEncoder

    checkpoint = replace(checkpoint, may_keep_case="do_lower_case" in features.encoder.settings)
    return TextEncoder(checkpoint, layers=features.layers, precision=features.precision, device=device)


def describe_text(checkpoint: Checkpoint) -> EncoderIdentity:
    config = checkpoint.settings()
    width = config.get("hidden_size") or config.get("dim") or config.get("d_model")
    depth = config.get("num_hidden_layers") or config.get("n_layers") or config.get("num_layers")
    is_encoder = "vocab_size" in config and not config.get("is_encoder_decoder")
    if not (is_encoder and isinstance(width, int) and isinstance(depth, int)):
        raise PipelineError(f"Model '{checkpoint.name}' is not a text encoder. Choose one like {DEFAULT_TEXT_MODEL}.")
    if not checkpoint.vocabulary_digests:
        raise PipelineError(f"Model '{checkpoint.name}' has no tokenizer. Save the tokenizer into the same folder.")
    if config.get("model_type") == "big_bird" and config.get("attention_type") != "original_full":
        raise PipelineError(
            f"Model '{checkpoint.name}' is a BigBird with sparse attention, whose vectors depend on their batch. "
            "Set its attention_type to original_full, or choose a Longformer."
        )
    settings = {
        "weights": checkpoint.weights_digest,
        "config": digest_json(config),
        "tokenizer": digest_json([checkpoint.vocabulary_digests, *map(checkpoint.settings, TOKENIZER_SETTINGS)]),
        "pooling": "first sub-token",
        "version": _VERSION,
    } | case_options(checkpoint)
    return EncoderIdentity(
        modality="text",
        width=width,
        depth=depth,
        settings=settings,
        model=checkpoint.name,
        revision=checkpoint.revision,
        seen=seen_ids(checkpoint.folder),
        labels_seen=labelled_ids(checkpoint.folder),
        english_only=is_english_only(checkpoint),
    )


def default_layers(depth: int) -> tuple[int, ...]:
    """The last layer and two inner ones: 7, 10 and 12 of 12, and in proportion for other depths."""
    return tuple(sorted({max(1, (layer * depth + 6) // 12) for layer in (7, 10, 12)}))
