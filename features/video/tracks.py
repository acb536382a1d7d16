"""The captions and the sound that a video file holds. Times count from the start of the file, as in a player."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path

import av
import numpy as np
from av.audio.frame import AudioFrame
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Disposition
from av.subtitles.stream import SubtitleStream
from av.subtitles.subtitle import AssSubtitle

from features.speech.sound import SAMPLE_RATE, Sound
from features.video.errors import VideoError
from features.video.file import open_container
from features.video.messages import CaptionTrack, Tracks
from storage.formats.webvtt import TimedText
from storage.lexicon import language_of

_MOST_MISSING_S = 3.0


def list_tracks(path: Path, on_progress: Callable[[], None]) -> Tracks:
    with open_container(path) as container:
        # A forced track has only the lines in a foreign language. Some tracks hold pictures of text.
        streams = [
            stream
            for stream in container.streams.subtitles
            if stream.codec_context and stream.codec_context.codec.text_sub
            if not stream.disposition & Disposition.forced
        ]
        return Tracks(
            duration_s=(container.duration or 0) / av.time_base,
            has_sound=any(stream.codec_context for stream in container.streams.audio),
            captions=_read_captions(container, streams, on_progress) if streams else [],
        )


def _read_captions(
    container: InputContainer, streams: list[SubtitleStream], on_progress: Callable[[], None]
) -> list[CaptionTrack]:
    tracks = {stream.index: CaptionTrack(stream.language, []) for stream in streams}
    for packet in container.demux(streams):
        on_progress()
        if packet.pts is None or not packet.size:
            continue
        start_s = max(0.0, float(packet.pts * packet.time_base) - _start_s(container))
        end_s = start_s + float((packet.duration or 0) * packet.time_base)
        for subtitle in packet.decode():
            if isinstance(subtitle, AssSubtitle):  # FFmpeg decodes every kind of text to this.
                text = subtitle.dialogue.decode(errors="replace")
                tracks[packet.stream.index].cues.append(TimedText(start_s, end_s, text))
    return [track for track in tracks.values() if track.cues]


def read_sound(path: Path) -> Iterator[Sound]:
    """The video's sound in one channel, a second at a time."""
    with open_container(path) as container:
        reached_s = 0.0
        try:
            for frame in _resampled(container.decode(_spoken_stream(container))):
                start_s = reached_s if frame.time is None else max(0.0, frame.time - _start_s(container))
                sound = Sound(start_s, frame.to_ndarray()[0].astype(np.int16))
                reached_s = sound.end_s
                yield sound
        except av.FFmpegError as error:
            raise VideoError(f"its sound is damaged at {reached_s:.0f} s; fetch it again") from error
        _require_whole(container, reached_s)


def _spoken_stream(container: InputContainer) -> AudioStream:
    """The one that a player plays, unless that is in another language and the file also has one in English."""
    streams = [stream for stream in container.streams.audio if stream.codec_context]
    played = next((stream for stream in streams if stream.disposition & Disposition.default), streams[0])
    if language_of(played.language) in ("en", None):
        return played
    return next((stream for stream in streams if language_of(stream.language) == "en"), played)


def _resampled(frames: Iterable[AudioFrame]) -> Iterator[AudioFrame]:
    """A broadcast or a joined file may change its channels or its rate, and a resampler knows only one of each."""
    for _, alike in groupby(frames, key=lambda frame: (frame.format.name, frame.layout.name, frame.sample_rate)):
        resampler = av.AudioResampler("s16", "mono", SAMPLE_RATE, frame_size=SAMPLE_RATE)
        for frame in chain(alike, [None]):  # None drains the resampler.
            yield from resampler.resample(frame)


def _require_whole(container: InputContainer, reached_s: float) -> None:
    """A file that is cut short ends without a complaint, and the rest of its speech would be lost."""
    stated_s = (container.duration or 0) / av.time_base
    if reached_s + _MOST_MISSING_S >= stated_s:
        return
    # The sound may also end before the picture does.
    container.seek(container.duration or 0)
    ends_s = [float(packet.pts * packet.time_base) for packet in container.demux() if packet.pts is not None]
    if max(ends_s, default=0) + _MOST_MISSING_S < stated_s:
        raise VideoError(f"the file is cut short at {reached_s:.0f} s of {stated_s:.0f}; fetch it again")


def _start_s(container: InputContainer) -> float:
    """Sound before time 0 only primes the decoder."""
    return max(container.start_time or 0, 0) / av.time_base
