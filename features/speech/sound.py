"""Sound as a speech model takes it: one channel at 16 kHz, in windows of up to 30 s that end in a pause."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE = 16_000

_LONGEST_WINDOW = 30 * SAMPLE_RATE
_SHORTEST_WINDOW = 20 * SAMPLE_RATE
_PAUSE = SAMPLE_RATE // 4
_LONGEST_GAP_S = 1.0
"""A longer one, as in a joined file or a stream that dropped out, ends the window."""
_FAINTEST_SPEECH = 30
"""The root mean square of its loudest quarter of a second. That is 60 dB below the loudest sound of 16 bits."""


@dataclass(frozen=True)
class Sound:
    start_s: float
    samples: NDArray[np.int16]

    @property
    def end_s(self) -> float:
        return self.start_s + len(self.samples) / SAMPLE_RATE

    @property
    def is_silent(self) -> bool:
        return bool(np.all(_loudness(self.samples) < _FAINTEST_SPEECH))


def windows(pieces: Iterable[Sound]) -> Iterator[Sound]:
    """All the samples of the pieces. Since no word is cut, each window can be heard alone, on any worker."""
    held = np.empty(0, np.int16)
    start_s = 0.0
    for piece in pieces:
        gap_s = piece.start_s - Sound(start_s, held).end_s
        if gap_s > _LONGEST_GAP_S and len(held) > 0:
            yield Sound(start_s, held)
            held = held[:0]
        # Taken anew, so that short gaps do not add up. It never goes back, even if the file's clock does.
        start_s = max(start_s, piece.start_s - len(held) / SAMPLE_RATE)
        held = np.concatenate([held, piece.samples])
        if len(held) > _LONGEST_WINDOW:
            window = Sound(start_s, held[: _middle_of_quietest_pause(held)])
            yield window
            held = held[len(window.samples) :]
            start_s = window.end_s
    if len(held) > 0:
        yield Sound(start_s, held)


def _middle_of_quietest_pause(samples: NDArray[np.int16]) -> int:
    quietest = int(_loudness(samples[_SHORTEST_WINDOW:_LONGEST_WINDOW]).argmin())
    return _SHORTEST_WINDOW + quietest * _PAUSE + _PAUSE // 2


def _loudness(samples: NDArray[np.int16]) -> NDArray[np.float32]:
    """The root mean square of each whole stretch of the length of a pause."""
    stretches = samples[: len(samples) // _PAUSE * _PAUSE].reshape(-1, _PAUSE).astype(np.float32)
    loudness: NDArray[np.float32] = np.sqrt(np.square(stretches).mean(axis=1))
    return loudness
