"""Run Whisper over windows of sound, for their language and for their words."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch

from features import pretrained
from features.checkpoints import Checkpoint
from features.onednn import speed_up_linear_layers
from features.speech.sound import SAMPLE_RATE, Sound
from features.torch_state import exact_inference, own_random_state, seed_device
from storage.formats.webvtt import TimedText

_DECODING = {
    # Whisper's own remedy for a loop or a lost thread: such a window is drawn again, ever more freely.
    "temperature": (0.0, 0.2, 0.4, 0.6),
    "compression_ratio_threshold": 1.35,
    "logprob_threshold": -1.0,
    "no_speech_threshold": 0.6,
    "condition_on_prev_tokens": False,
    "num_beams": 1,
    # By default it may not write `[Music]`, and then makes up words for music. The reader of captions drops remarks.
    "suppress_tokens": [],
}

_SURE_OF_LANGUAGE = 0.4
"""Music and noise are given some language too, but with a probability of about 0.1."""


class Whisper:
    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        self._device = device
        with own_random_state():
            self._model = pretrained.load_model(checkpoint, head="speech").requires_grad_(False).to(device)
        if device == "cpu":
            speed_up_linear_layers(self._model.get_encoder(), torch.float32, may_prepack=False)
        self._processor = pretrained.load_processor(checkpoint)
        tokens = getattr(self._model.generation_config, "lang_to_id", {})
        self._language_tokens: dict[str, int] = {token.strip("<|>"): id for token, id in tokens.items()}

    def language_of(self, windows: Sequence[Sound]) -> str:
        """That of most of the windows which hold clear speech. It is English if none does."""
        if not windows or not self._language_tokens:  # Some models know only English.
            return "en"
        start_token = self._model.generation_config.decoder_start_token_id
        first_tokens = torch.full((len(windows), 1), start_token, device=self._device)
        with exact_inference(self._device):
            output = self._model(self._spectrograms(windows)["input_features"], decoder_input_ids=first_tokens)
            # The next token names the language, or says that there is no speech.
            probabilities = output.logits[:, 0].softmax(dim=-1).cpu().numpy()  # [windows, tokens]

        votes = Counter({"en": 0})  # It comes first, and so wins a tie.
        for language, token in self._language_tokens.items():
            votes[language] += int((probabilities[:, token] >= _SURE_OF_LANGUAGE).sum())
        return max(votes, key=votes.__getitem__)

    def transcribe(self, windows: Sequence[Sound], language: str) -> list[list[TimedText]]:
        """The cues of each window."""
        task = {"language": language, "task": "transcribe"} if self._language_tokens else {}
        with exact_inference(self._device), own_random_state(self._device), pretrained.quiet():
            seed_device(0, self._device)
            output = self._model.generate(
                **self._spectrograms(windows), **task, **_DECODING, return_timestamps=True, return_segments=True
            )

        cues_by_window = []
        for window, segments in zip(windows, output["segments"], strict=True):
            cues = []
            for segment in segments:
                text = self._text_of(segment["tokens"])
                start_s = window.start_s + float(segment["start"])
                end_s = min(window.start_s + float(segment["end"]), window.end_s)
                if text and start_s < end_s:  # Anything later was heard in the padding.
                    cues.append(TimedText(start_s, end_s, text))
            cues_by_window.append(cues)
        return cues_by_window

    def _text_of(self, tokens: torch.Tensor) -> str:
        text: str = self._processor.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        return text.strip()

    def _spectrograms(self, windows: Sequence[Sound]) -> dict[str, torch.Tensor]:
        """`input_features` of [windows, bands, 3000], and the `attention_mask` that tells them from the padding."""
        waves = [window.samples / np.float32(np.iinfo(np.int16).max) for window in windows]
        inputs = self._processor(waves, sampling_rate=SAMPLE_RATE, return_attention_mask=True, return_tensors="pt")
        return dict(inputs.to(self._device))
