"""Run the speech model over the sound of videos: first over a sample, for their language, and then over all of it.

The sound is decoded here and sent to the workers in windows, so that one video keeps them all busy.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from features.checkpoints import Checkpoint, find_checkpoint
from features.speech.sound import Sound, windows
from features.speech.whisper import Whisper
from features.video.errors import VideoError
from features.video.finding import Video
from features.video.messages import ReadSound
from features.video.process import DecoderProcess
from storage.formats.webvtt import TimedText, as_captions
from storage.progress import Progress
from workflows.executor.executor import Executor, Job, Worker, Workload
from workflows.resolving.batches import Workplace

_USUAL_WINDOW_S = 25
_SAMPLE_WINDOWS = 5
"""About so many windows, from all over a video, tell its language."""
_WINDOWS_IN_A_JOB = 4
"""They are heard as one batch, which shares the cost of reading the weights for each token."""


def transcribe(
    durations_s: Mapping[Path, float],
    checkpoint: Checkpoint,
    decoder: DecoderProcess,
    place: Workplace,
    progress: Progress,
    *,
    english_only: bool,
) -> Iterator[tuple[Path, str | VideoError]]:
    """Each video with its captions or its failure, as soon as it is done, so that an interrupted run keeps them."""
    job_s = _WINDOWS_IN_A_JOB * _USUAL_WINDOW_S
    workload = Workload(
        jobs=sum(math.floor(duration_s / job_s) + 1 for duration_s in durations_s.values()),
        bytes_each=2 * sum(file.stat().st_size for file in checkpoint.files),
    )
    with place.executor(workload) as executor:
        executor.prepare(partial(_load, checkpoint))
        transcription = _Transcription(executor, decoder, progress)
        surveys = {}
        for video, survey in transcription.survey(durations_s):
            if isinstance(survey, VideoError):
                yield video, survey
            elif survey.window_count == 0:
                yield video, VideoError("its sound is silent, so there is no speech to resolve")
            elif english_only and survey.language != "en":
                yield video, _other_language(survey.language)
            else:
                surveys[video] = survey
        yield from transcription.transcribe(surveys)


def _other_language(language: str) -> VideoError:
    return VideoError(
        f"its speech is in another language ('{language}'), and the model knows only English; "
        "put English captions beside it, or give a --model for that language"
    )


@dataclass(frozen=True)
class _Survey:
    window_count: int
    language: str


@dataclass(frozen=True)
class _Transcription:
    executor: Executor
    decoder: DecoderProcess
    progress: Progress

    def survey(self, durations_s: Mapping[Path, float]) -> Iterator[tuple[Path, _Survey | VideoError]]:
        """All the sound is decoded, so that damage shows before the long work begins."""
        window_counts = {}
        failures = {}

        def jobs() -> Iterator[tuple[Path, Job]]:
            for video, duration_s in durations_s.items():
                try:
                    window_counts[video], sample = self._sample(video, duration_s)
                except VideoError as error:
                    failures[video] = error
                else:
                    yield video, partial(_find_language, sample)

        self.progress("listening to videos", 0, len(durations_s))
        for done, result in enumerate(self.executor.run(jobs()), 1):
            self.progress("listening to videos", done + len(failures), len(durations_s))
            yield result.key, _Survey(window_counts[result.key], result.get())
        yield from failures.items()

    def transcribe(self, surveys: Mapping[Path, _Survey]) -> Iterator[tuple[Path, str]]:
        total = sum(survey.window_count for survey in surveys.values())
        windows_done = Counter[Path]()
        cues: dict[Path, list[TimedText]] = defaultdict(list)
        if total:
            self.progress("transcribing", 0, total)
        for result in self.executor.run(self._jobs(surveys)):
            video = result.key
            for cues_of_window in result.get():
                cues[video] += cues_of_window
                windows_done[video] += 1
            self.progress("transcribing", windows_done.total(), total)
            if windows_done[video] == surveys[video].window_count:
                yield video, as_captions(sorted(cues.pop(video)), surveys[video].language)

    def _jobs(self, surveys: Mapping[Path, _Survey]) -> Iterator[tuple[Path, Job]]:
        for video, survey in surveys.items():
            audible = self._audible_windows(video)
            while batch := list(islice(audible, _WINDOWS_IN_A_JOB)):
                yield video, partial(_transcribe, batch, survey.language)

    def _sample(self, video: Path, duration_s: float) -> tuple[int, list[Sound]]:
        """How many windows there are to hear, and some of them."""
        stride = max(1, round(duration_s / _USUAL_WINDOW_S / _SAMPLE_WINDOWS))
        count = 0
        sample: list[Sound] = []
        for window in self._audible_windows(video):
            if count % stride == 0 and len(sample) <= _SAMPLE_WINDOWS:
                sample.append(window)
            count += 1
        return count, sample

    def _audible_windows(self, video: Path) -> Iterator[Sound]:
        return (window for window in windows(self.decoder.ask(ReadSound(Video(video)))) if not window.is_silent)


def _load(checkpoint: Checkpoint, worker: Worker) -> Whisper:
    if not checkpoint.folder.is_dir():  # A worker that cannot see the driver's download makes its own.
        checkpoint = find_checkpoint(checkpoint.name, revision=checkpoint.revision)
    return Whisper(checkpoint, worker.device)


def _find_language(sample: Sequence[Sound], worker: Worker) -> str:
    whisper: Whisper = worker.state
    return whisper.language_of(sample)


def _transcribe(batch: Sequence[Sound], language: str, worker: Worker) -> list[list[TimedText]]:
    whisper: Whisper = worker.state
    return whisper.transcribe(batch, language)
