"""Where the JSON of each speech service has its text, times and speakers, and in which unit it counts."""

from typing import Any, NamedTuple

SECONDS = 1
MILLISECONDS = 1000


class Layout(NamedTuple):
    """Each field is a path, as `values_at` takes it. `entries` and `turns` start at the top, the others at an entry."""

    entries: str
    units_per_second: int
    start: str = "start"
    end: str = "end"
    text: str = "text"
    speakers: tuple[str, ...] = ("speaker",)

    end_is_length: bool = False
    end_is_optional: bool = False
    by_word: bool = False

    sign: str | None = None
    """A key that tells this service's entries from those of others, which have the same fields in another unit."""

    turns: tuple[str, ...] = ()
    """Objects that name a speaker and list that speaker's `items`, for entries that do not name their own."""


ASSEMBLY_AI = Layout("utterances", MILLISECONDS, sign="confidence")

LAYOUTS = (
    # Whisper and WhisperX
    Layout("segments", SECONDS),
    # whisper.cpp
    Layout("transcription", MILLISECONDS, start="offsets.from", end="offsets.to"),
    # transformers
    Layout("chunks", SECONDS, start="timestamp.0", end="timestamp.1"),
    # youtube-transcript-api
    Layout("snippets", SECONDS, end="duration", end_is_length=True),
    # yt-dlp
    Layout(
        "events",
        MILLISECONDS,
        start="tStartMs",
        end="dDurationMs",
        text="segs.*.utf8",
        end_is_length=True,
        end_is_optional=True,
    ),
    # AssemblyAI, which has utterances only if it was asked for speakers
    ASSEMBLY_AI,
    Layout("words", MILLISECONDS, sign="confidence", by_word=True),
    # AWS Transcribe
    Layout(
        "results.items",
        SECONDS,
        start="start_time",
        end="end_time",
        text="alternatives.0.content",
        speakers=("speaker_label", "channel_label"),
        by_word=True,
        turns=("results.speaker_labels.segments.*", "results.channel_labels.channels.*"),
    ),
)
"""The first that fits is taken."""


def values_at(root: Any, path: str) -> list[Any]:
    """The values at a path of keys and list indexes, parted by dots, in which `*` stands for all of a list."""
    values = [root]
    for step in path.split("."):
        inner = []
        for value in values:
            if isinstance(value, dict) and step in value:
                inner.append(value[step])
            elif isinstance(value, list) and step == "*":
                inner += value
            elif isinstance(value, list) and step.isdigit() and int(step) < len(value):
                inner.append(value[int(step)])
        values = inner
    return values


def value_at(root: Any, *paths: str) -> Any:
    """The first value at any of the paths that is not null, or else None."""
    for path in paths:
        for value in values_at(root, path):
            if value is not None:
                return value
    return None
