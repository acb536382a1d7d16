"""Videos with a synthetic voice, with music, or with captions inside."""

import io
import os
import shutil
import subprocess
import wave
from fractions import Fraction

import av
import numpy as np
import pytest

from tests.support.videos import numbered_picture

RATE = 22_050
"""That of espeak-ng."""


def spoken(text, voice="en-us"):
    if not shutil.which("espeak-ng"):
        reason = "a synthetic voice needs the program espeak-ng"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    command = ["espeak-ng", "-v", voice, "-s", "140", "--stdout", text]
    with wave.open(io.BytesIO(subprocess.run(command, capture_output=True, check=True).stdout)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), np.int16)


def silence(seconds):
    return np.zeros(round(seconds * RATE), np.int16)


def music(seconds):
    """Plucked chords under a random tune."""
    random = np.random.default_rng(0)
    time_s = np.arange(round(0.4 * RATE)) / RATE
    beats = []
    for beat in range(round(seconds / 0.4)):
        root = 110 * 2 ** ([0, 5, 7, 3][beat // 8 % 4] / 12)
        notes = (root, 1.5 * root, 2 * root * 2 ** (random.choice([0, 2, 4, 7, 9, 12]) / 12))
        chord = sum(
            np.sin(2 * np.pi * note * partial * time_s) / partial**1.5 for note in notes for partial in (1, 2, 3)
        )
        beats.append(2500 * chord * np.exp(-4 * time_s))
    return np.concatenate(beats).astype(np.int16)


def write_clip(path, *sounds, captions=None, sound_starts_s=0):
    """A picture every second. `captions` has the (start, end, text) of each cue by language, and needs Matroska."""
    samples = np.concatenate(sounds)
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w", options={"movflags": "faststart"} if path.suffix == ".mp4" else {}) as container:
        picture = container.add_stream("libx264", 1, width=96, height=64, pix_fmt="yuv420p")
        sound = container.add_stream("aac", RATE, layout="mono")
        packets = []
        for language, cues in (captions or {}).items():
            packets += _caption_packets(container, language, cues)
        for number in range(int(sound_starts_s + len(samples) / RATE) + 1):
            # With threads of its own, PyAV's converter would hang every later fork of this process.
            frame = av.VideoFrame.from_ndarray(numbered_picture(number)).reformat(format="yuv420p", threads=1)
            packets += picture.encode(frame)
        frame = av.AudioFrame.from_ndarray(samples[None], format="s16", layout="mono")
        frame.sample_rate = RATE
        frame.time_base = Fraction(1, RATE)
        frame.pts = round(sound_starts_s * RATE)
        packets += [*sound.encode(frame), *sound.encode(), *picture.encode()]
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def _caption_packets(container, language, cues):
    srt = "".join(f"1\n00:00:{start:02},000 --> 00:00:{end:02},000\n{text}\n\n" for start, end, text in cues)
    with av.open(io.BytesIO(srt.encode()), format="srt") as source:
        stream = container.add_stream_from_template(source.streams[0])
        stream.metadata["language"] = language
        packets = [packet for packet in source.demux() if packet.size]
        for packet in packets:
            packet.stream = stream
        return packets
