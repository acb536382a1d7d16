"""Find the speech model, and say what it will compute. Nothing here imports torch."""

from collections.abc import Callable
from pathlib import Path

from features.checkpoints import Checkpoint, find_checkpoint
from features.model_files import GENERATION, PREPROCESSOR
from storage.digests import digest_json
from storage.errors import PipelineError

DEFAULT_SPEECH_MODEL = "openai/whisper-small"
"""The smaller ones often mishear just the words that matter here, such as `them` and `it`."""

_VERSION = 1  # Raise this with any change to the words that a video gets.


def find_speech_model(model: str | Path, digest: Callable[[Path], str]) -> Checkpoint:
    checkpoint = find_checkpoint(model, digest=digest)
    family = checkpoint.settings().get("model_type")
    if family != "whisper":
        raise PipelineError(
            f"Model '{checkpoint.name}' is of type '{family}', not a Whisper model. "
            f"Give --speech-model one like {DEFAULT_SPEECH_MODEL}."
        )
    return checkpoint


def transcript_key(checkpoint: Checkpoint, video_digest: str) -> str:
    """It names a transcript by the content of the video and of the model, so either may move."""
    settings = [checkpoint.settings(), checkpoint.settings(GENERATION), checkpoint.settings(PREPROCESSOR)]
    return digest_json([_VERSION, video_digest, checkpoint.weights_digest, checkpoint.vocabulary_digests, settings])
