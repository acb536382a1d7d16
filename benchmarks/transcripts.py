"""The real transcripts of `youcook2-speech/key-steps.csv` (Xu et al., 2020), as captions that the product reads."""

import csv
import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pipeline import Document
from storage.document import Range
from storage.formats.webvtt import time_line
from tools.labels import LABELS

_CUE_WORDS = (5, 8, 6, 7, 4)
_WORD_S = 0.4
_WORD = re.compile(r"[^\s.,?!]+(?: (?:'\w+|n't))?")
_WORD_WITH_STOPS = re.compile(r"\S+")

SHARES = {"settings": "01", "report": "cde"}
"""By the first digit of the SHA-256 of a video's id. No setting was chosen on the videos of `report`."""


@dataclass(frozen=True)
class Transcript:
    """`is_key_step` has people's verdict on each of the `sentences`."""

    video: str
    sentences: Sequence[str]
    is_key_step: Sequence[bool]

    @cached_property
    def text(self) -> str:
        return "\n".join(self.sentences)


@dataclass(frozen=True)
class Captions:
    """A WebVTT file. `origins` has, for each of its characters that is spoken, the place in the transcript's text."""

    vtt: str
    origins: dict[int, int]

    def places(self, document: Document) -> list[Range]:
        """The characters of the transcript for each word of a document that was read from this file."""
        return [(self.origins[start], self.origins[end - 1] + 1) for start, end in document.offsets]


def read_transcripts(data: Path) -> list[Transcript]:
    rows = defaultdict(list)
    with (data / "youcook2-speech/key-steps.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            rows[row["VideoUrl"].rpartition("=")[2]].append(row)
    return [
        Transcript(video, [row["Sentence"].strip() for row in own], [row["IsUsefulSentence"] == "1" for row in own])
        for video, own in rows.items()
    ]


def share_of(transcripts: Sequence[Transcript], name: str) -> list[Transcript]:
    """Without the videos whose links are labelled."""
    labelled = (LABELS / "spoken-dev-videos.txt").read_text("utf-8").split()
    return [
        transcript
        for transcript in transcripts
        if hashlib.sha256(transcript.video.encode()).hexdigest()[0] in SHARES[name] and transcript.video not in labelled
    ]


def as_published(transcript: Transcript) -> Captions:
    """A cue for each sentence."""
    lines = re.finditer(r".+", transcript.text)
    return _captions([list(_WORD_WITH_STOPS.finditer(transcript.text, *line.span())) for line in lines])


def unpunctuated(transcript: Transcript) -> Captions:
    """Without stops and commas, and with a new cue every few words."""
    words = list(_WORD.finditer(transcript.text))
    cues: list[list[re.Match[str]]] = []
    start = 0
    while start < len(words):
        end = start + _CUE_WORDS[len(cues) % len(_CUE_WORDS)]
        cues.append(words[start:end])
        start = end
    return _captions(cues)


def _captions(cues: Sequence[Sequence[re.Match[str]]]) -> Captions:
    """The words are spoken at an even pace, so no pause gives a sentence's end away."""
    vtt = "WEBVTT"
    origins = {}
    start_s = 0.0
    for words in cues:
        end_s = start_s + _WORD_S * len(words)
        vtt += f"\n\n{time_line((start_s, end_s))}\n"
        for word in words:
            origins.update({len(vtt) + index: word.start() + index for index in range(len(word[0]))})
            vtt += f"{word[0]} "
        start_s = end_s
    return Captions(vtt + "\n", origins)
