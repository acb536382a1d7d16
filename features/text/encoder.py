"""The built-in text encoder: a transformers checkpoint. What it computes is told from its files, without torch."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from features.checkpoints import Checkpoint
from features.encoder import Encoder
from features.model_files import TOKENIZER_SETTINGS
from features.text.vocabulary import is_cased_without_saying_so, is_english_only
from features.tuning_record import labelled_ids, seen_ids
from storage.cache.identity import EncoderIdentity, FeatureSet
from storage.digests import digest_json
from storage.errors import PipelineError

DEFAULT_TEXT_MODEL = "google-bert/bert-base-uncased"

# Raise this with any change to the numbers: how words are split, how windows are cut, which vector is kept.
_VERSION = 1


class TextEncoder(Encoder):
    """A word's vector is that of its first sub-token. Threads may share a loaded encoder."""

    modality = "text"

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.address = str(checkpoint.folder)
        self.files = checkpoint.files
        self.identity = _identify(checkpoint)
        self.width = self.identity.width
        self.depth = self.identity.depth

    def load(self, features: FeatureSet, device: str) -> None:
        from features.text.inference import TextInference

        self._inference = TextInference(self.checkpoint, features, device)

    def encode(self, documents: Sequence[Sequence[str]], /) -> list[NDArray[np.float32]]:
        return self._inference.encode(documents)

    def computes(self, identity: EncoderIdentity) -> bool:
        """It can also lower-case a cased vocabulary, as some stored sets did. `load` follows the set."""
        settings = {key: value for key, value in self.identity.settings.items() if key != "do_lower_case"}
        return identity in (self.identity, replace(self.identity, settings=settings))


def default_layers(depth: int) -> tuple[int, ...]:
    """The last layer and two inner ones: 7, 10 and 12 of 12, and in proportion for other depths."""
    nearest = {(layer * depth + 6) // 12 for layer in (7, 10, 12)}  # Adding 6 rounds a half up.
    return tuple(sorted({max(1, layer) for layer in nearest}))


def _identify(checkpoint: Checkpoint) -> EncoderIdentity:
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

    tokenizer_settings = [checkpoint.settings(file) for file in TOKENIZER_SETTINGS]
    settings = {
        "weights": checkpoint.weights_digest,
        "config": digest_json(config),
        "tokenizer": digest_json([checkpoint.vocabulary_digests, *tokenizer_settings]),
        "pooling": "first sub-token",
        "version": _VERSION,
    }
    if is_cased_without_saying_so(checkpoint):
        settings["do_lower_case"] = False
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
