"""Where the JSON of each speech service has its text, times and speakers, and in which unit it counts."""

from typing import Any, NamedTuple

SECONDS = 1
MILLISECONDS = 1000
_NANOSECONDS = 1_000_000_000
TICKS = 10_000_000


class Layout(NamedTuple):
    """Each field is a path, as `values_at` takes it. `entries` and `turns` start at the top, the others at an entry.

    A service that has a list for each channel or turn names those as its `groups`. `entries` then starts at a group,
    and an entry also has its `group`, and the `group_number` if there are several.
    """

    entries: str
    units_per_second: int | None
    """None if the entries have no times."""

    start: str = "start"
    end: str = "end"
    text: str = "text"
    speakers: tuple[str, ...] = ("speaker",)

    end_is_length: bool = False
    end_is_optional: bool = False
    start_is_optional: bool = False
    by_word: bool = False
    groups: str | None = None

    repeats_words: bool = False
    """Whether the words may all come once more, now with their speakers."""

    sign: str | None = None
    """A key that tells this service's entries from those of others, which have the same fields in another unit."""

    turns: tuple[str, ...] = ()
    """Objects that name a speaker and list that speaker's `items`, for entries that do not name their own."""


ASSEMBLY_AI = Layout("utterances", MILLISECONDS, sign="confidence")

_GOOGLE = Layout(
    "alternatives.0.words",
    SECONDS,
    start="startTime|startOffset|start_time|start_offset",
    end="endTime|endOffset|end_time|end_offset",
    text="word",
    speakers=("speakerLabel|speaker_label", "speakerTag|speaker_tag", "group.channelTag|channel_tag"),
    start_is_optional=True,
    by_word=True,
    groups="results.*",
    repeats_words=True,
)
_GOOGLE_WITHOUT_TIMES = Layout("results", None, text="alternatives.0.transcript", speakers=("channelTag|channel_tag",))

LAYOUTS = (
    # Whisper and WhisperX
    Layout("segments", SECONDS),
    # whisper.cpp
    Layout("transcription", MILLISECONDS, start="offsets.from", end="offsets.to"),
    # insanely-fast-whisper, which lists its chunks once more with their speakers, and transformers
    Layout("speakers", SECONDS, start="timestamp.0", end="timestamp.1"),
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
    Layout("sentences|paragraphs", MILLISECONDS, sign="confidence"),
    # OpenAI, if it was asked for words alone
    Layout("words", SECONDS, text="word", sign="word", by_word=True),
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
    # Deepgram
    Layout(
        "alternatives.0.words",
        SECONDS,
        text="punctuated_word|word",
        speakers=("group_number", "speaker"),
        by_word=True,
        groups="results.channels.*",
    ),
    Layout("utterances", SECONDS, text="transcript", speakers=("speaker", "channel"), sign="confidence"),
    # Google Cloud, as its answer or as a finished operation
    _GOOGLE,
    _GOOGLE._replace(groups="response.results.*"),
    _GOOGLE_WITHOUT_TIMES,
    _GOOGLE_WITHOUT_TIMES._replace(entries="response.results"),
    # Azure's batch and fast transcription
    Layout(
        "recognizedPhrases",
        TICKS,
        start="offsetInTicks",
        end="durationInTicks",
        text="nBest.0.display",
        speakers=("speaker", "channel"),
        end_is_length=True,
    ),
    Layout(
        "phrases",
        MILLISECONDS,
        start="offsetMilliseconds",
        end="durationMilliseconds",
        speakers=("speaker", "channel"),
        end_is_length=True,
    ),
    # Rev AI
    Layout(
        "elements",
        SECONDS,
        start="ts",
        end="end_ts",
        text="value",
        speakers=("group.speaker",),
        by_word=True,
        groups="monologues.*",
    ),
    # Speechmatics
    Layout(
        "results",
        SECONDS,
        start="start_time",
        end="end_time",
        text="alternatives.0.content",
        speakers=("channel", "alternatives.0.speaker"),
        by_word=True,
    ),
    # Vosk
    Layout("result", SECONDS, text="word", sign="conf", by_word=True),
    # ElevenLabs
    Layout("words", SECONDS, speakers=("speaker_id",), sign="logprob", by_word=True),
)
"""The first that fits is taken."""


def entries_of(record: Any, layout: Layout) -> list[Any] | None:
    """None if the record has no such list."""
    if layout.groups is None:
        entries = value_at(record, layout.entries)
        return entries if isinstance(entries, list) else None
    groups = values_at(record, layout.groups)
    entries = []
    for number, group in enumerate(groups):
        context = {"group": group, "group_number": number if len(groups) > 1 else None}
        for entry in values_at(group, f"{layout.entries}.*"):
            entries.append(context | entry if isinstance(entry, dict) else entry)
    return entries or None


def number_of(stated: Any) -> float:
    """A time as a number, or as Google writes a duration: `"1.5s"`, or `{"seconds": "1", "nanos": 500000000}`."""
    if isinstance(stated, dict) and stated.keys() <= {"seconds", "nanos"}:
        return float(stated.get("seconds", 0)) + float(stated.get("nanos", 0)) / _NANOSECONDS
    return float(stated.removesuffix("s") if isinstance(stated, str) else stated)


def values_at(root: Any, path: str) -> list[Any]:
    """The values at a path of keys and list indexes, parted by dots, in which `*` stands for all of a list.

    Of keys that are parted by `|`, the first that an object has is taken.
    """
    values = [root]
    for step in path.split("."):
        inner = []
        for value in values:
            if isinstance(value, dict):
                inner += [value[key] for key in step.split("|") if key in value][:1]
            elif isinstance(value, list) and step == "*":
                inner += value
            elif isinstance(value, list) and step.isdigit() and int(step) < len(value):
                inner.append(value[int(step)])
        values = inner
    return values


def value_at(root: Any, *paths: str) -> Any:
    """The first value at any of the paths that is neither null nor an empty string, or else None."""
    for path in paths:
        for value in values_at(root, path):
            if value not in (None, ""):
                return value
    return None
