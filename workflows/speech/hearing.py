"""The words of videos that have no captions beside them: from inside the file, from a cache, or from the sound."""

import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from features.speech.recogniser import DEFAULT_SPEECH_MODEL, find_speech_model, transcript_key
from features.video.errors import VideoError
from features.video.finding import Video
from features.video.messages import ListTracks, Tracks
from features.video.process import DecoderProcess
from features.video.reader import DEADLINE_S
from storage.cache.file_digests import FileDigests
from storage.cache.reader import Cache
from storage.cache.remote import cache_root
from storage.cache.transcripts import read_transcript, write_transcript
from storage.formats.webvtt import as_captions
from storage.lexicon import language_of
from storage.model_folder import ModelRecord
from storage.progress import Progress
from workflows.executor.options import Scheduler, check_cluster

_LONGEST_SOUND_H = 6
_IN_ENGLISH = re.compile(r"^Language: en$", re.M)

Heard = dict[Path, str | VideoError]
"""For each video its captions as WebVTT, or why it has none."""


@dataclass(frozen=True, kw_only=True)
class Hearing:
    """With `english_only`, speech in another language is refused. The rest are arguments of `Model.predict`."""

    english_only: bool
    speech_model: str | Path | None
    cache: str | Path | Cache | None
    device: str
    workers: int | None
    scheduler: Scheduler
    progress: Progress

    @classmethod
    def for_model(
        cls,
        record: ModelRecord | None,
        device: str,
        *,
        speech_model: str | None,
        cache: str | Path | Cache | None = None,
        workers: int | None = None,
        scheduler: Scheduler = None,
        progress: Progress,
        **_other_options: object,
    ) -> Self:
        """From the options of `Model.predict`. No `record` stands for the bundled models, which all read English."""
        english_only = record is None or bool(record.origin.text.encoder.english_only)
        return cls(
            english_only=english_only,
            speech_model=speech_model,
            cache=cache,
            device=device,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )

    def hear(self, videos: Sequence[Path]) -> Heard:
        heard: Heard = {}
        durations_s = {}
        with closing(DecoderProcess("pyav", deadline_s=DEADLINE_S)) as decoder:
            for video in videos:
                try:
                    [tracks] = decoder.ask(ListTracks(Video(video)))
                    captions = _captions_inside(tracks)
                    if captions is None:
                        _require_sound(tracks)
                        durations_s[video] = tracks.duration_s
                    else:
                        heard[video] = captions
                except VideoError as error:
                    heard[video] = error
            if durations_s:
                heard |= self._from_sound(durations_s, decoder)
        return heard

    def _from_sound(self, durations_s: Mapping[Path, float], decoder: DecoderProcess) -> Heard:
        root = None
        if self.cache is not None:
            root = self.cache.path if isinstance(self.cache, Cache) else cache_root(self.cache)
        digests = FileDigests(root)
        checkpoint = find_speech_model(self.speech_model or DEFAULT_SPEECH_MODEL, digests.digest)

        heard: Heard = {}
        keys = {}
        if root is not None:
            for video in durations_s:
                keys[video] = transcript_key(checkpoint, digests.digest(video))
                stored = read_transcript(root, keys[video])
                if stored is not None and (not self.english_only or _IN_ENGLISH.search(stored)):
                    heard[video] = stored

        lacking = {video: duration_s for video, duration_s in durations_s.items() if video not in heard}
        if lacking:
            from workflows.resolving.batches import Workplace  # These load torch.
            from workflows.speech.transcribing import transcribe

            check_cluster(self.workers, self.scheduler)
            place = Workplace(self.device, self.workers, self.scheduler)
            transcripts = transcribe(lacking, checkpoint, decoder, place, self.progress, english_only=self.english_only)
            for video, captions in transcripts:
                heard[video] = captions
                if root is not None and isinstance(captions, str):
                    write_transcript(root, keys[video], captions)
                    digests.save()
        return heard


def _captions_inside(tracks: Tracks) -> str | None:
    """Those in English, or else those of no stated language. Others are mostly a translation of what is said."""
    for language in ("en", None):
        for track in tracks.captions:
            if language_of(track.language) == language:
                return as_captions(track.cues, language)
    return None


def _require_sound(tracks: Tracks) -> None:
    if not tracks.has_sound:
        raise VideoError("it has no sound and no English captions, so there is no speech to resolve")
    if tracks.duration_s > _LONGEST_SOUND_H * 3600:
        raise VideoError(f"it is over {_LONGEST_SOUND_H} hours long; cut it into parts")
