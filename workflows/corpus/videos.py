"""Videos as input. A video stands for the captions beside it, or else for the words that are heard in it."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from features.video.errors import VideoError
from features.video.finding import VIDEO_SUFFIXES, walk
from storage.errors import PipelineError
from storage.formats.naming import caption_name, name_of
from storage.formats.textfile import Skip
from storage.lexicon import language_of
from workflows.corpus.corpus import Corpus, join
from workflows.corpus.formats import Reading
from workflows.corpus.opening import open_string
from workflows.corpus.reading import finish, not_empty, open_path, read_part

Hear = Callable[[Sequence[Path]], Mapping[Path, str | VideoError]]
"""For each video its captions as WebVTT, from inside the file or from its sound, or else why it has none."""

_CAPTION_SUFFIXES = (".vtt", ".srt", ".sbv", ".ass", ".ssa", ".ttml", ".smi", ".json3")

_Source = TypeVar("_Source")


def read_with_videos(
    sources: Sequence[_Source], read_other: Callable[[_Source], Corpus], reading: Reading, hear: Hear | None
) -> Corpus:
    """All other files are read first, so that a mistake in one shows before the videos take their time."""
    if hear is None:
        return join(map(read_other, sources))
    captions = _CaptionsBeside()
    paths = [_as_path(source) for source in sources]
    listed = set(paths)
    parts: list[Corpus | Path] = []
    for source, path in zip(sources, paths, strict=True):
        if path is not None and _is_video(path):
            if listed.isdisjoint(captions.of(path)):  # A pattern such as `folder/*` lists both.
                parts.append(_open_video(path, captions, reading))
        elif path is not None and os.path.isdir(path):  # noqa: PTH112 (Path's raises for a long name)
            parts += _open_folder(path, captions, reading)
        else:
            parts.append(read_other(source))

    videos = [part for part in parts if isinstance(part, Path)]
    heard = hear(videos) if videos else {}
    corpus = join(_read_heard(part, heard[part], reading) if isinstance(part, Path) else part for part in parts)
    if videos and not corpus:
        [first, *_] = [skip for skip in corpus.unread if Path(skip.file) in heard]
        raise PipelineError(
            f"{first}." if len(videos) == 1 else f"None of the {len(videos)} videos has words. {first}."
        )
    return corpus


def _as_path(source: object) -> Path | None:
    if isinstance(source, str | os.PathLike) and source != "":
        return Path(os.path.expanduser(source))  # noqa: PTH111 (Path's raises for a `~` that names no user)
    return None


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and os.path.isfile(path)  # noqa: PTH113 (likewise)


class _CaptionsBeside:
    """Finds the files that are named after a video, as `soup.vtt` and `soup.en.srt` are after `soup.mp4`."""

    def __init__(self) -> None:
        self._by_folder: dict[Path, Mapping[str, dict[Path, str | None]]] = {}

    def of(self, video: Path) -> Mapping[Path, str | None]:
        """Each with the language that its name gives, if any."""
        if video.parent not in self._by_folder:
            self._by_folder[video.parent] = _captions_by_video_stem(video.parent)
        return self._by_folder[video.parent].get(video.stem, {})


def _captions_by_video_stem(folder: Path) -> dict[str, dict[Path, str | None]]:
    captions: dict[str, dict[Path, str | None]] = defaultdict(dict)
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in _CAPTION_SUFFIXES and path.is_file() and path.stat().st_size > 0:
            captions[path.stem][path] = None
            for name in (name_of(path.stem), caption_name(path.stem)):
                captions[name.video or path.stem][path] = language_of(name.language)
    return captions


def _open_video(video: Path, captions: _CaptionsBeside, reading: Reading) -> Corpus | Path:
    """Its captions in English, or else those of no stated language. Without any, the video is left to be heard."""
    beside = captions.of(video)
    for language in ("en", None):
        for path in beside:
            if beside[path] == language:
                return _named_after(video, read_part(path, reading))
    return video


def _open_folder(folder: Path, captions: _CaptionsBeside, reading: Reading) -> list[Corpus | Path]:
    """The documents of its other files, and the videos that are left to be heard."""
    corpus = finish(open_path(folder, reading), reading.expected)
    videos = [Path(skip.file) for skip in corpus.skipped if skip.reason == "media" and _is_video(Path(skip.file))]
    captioned = {caption_name(path.stem).video for video in videos for path in captions.of(video)}
    # The videos that lie with a corpus about videos are its footage, and no documents of their own.
    is_footage = any(document.video and document.video not in captioned for document in corpus)
    to_hear = [] if is_footage else [video for video in videos if not captions.of(video)]
    if not to_hear:
        return [corpus if corpus.unread else not_empty(corpus, str(folder))]
    used = set(map(str, videos))
    return [replace(corpus, skipped=tuple(skip for skip in corpus.skipped if skip.file not in used)), *to_hear]


def _read_heard(video: Path, captions: str | VideoError, reading: Reading) -> Corpus:
    """The video's document, or the account of why it has none."""
    if isinstance(captions, str):
        as_captions = Reading("captions", None, reading.expected)
        corpus = open_string(captions, as_captions, stem=video.stem, name=str(video)).corpus(reading.expected)
        if corpus:
            return _named_after(video, replace(corpus, skipped=()))  # It skipped only remarks, such as `[Music]`.
        captions = VideoError("no speech was heard in it")
    return Corpus((), skipped=(Skip(str(video), None, str(captions), may_be_document=True),))


def _named_after(video: Path, corpus: Corpus) -> Corpus:
    [document, *others] = corpus
    return replace(corpus, documents=(replace(document, id=video.stem, video=video.stem), *others))


def video_files(paths: Iterable[Path]) -> dict[str, Path]:
    """By id, the videos that the paths of a command name, hold, or are the captions of. The first of an id counts."""
    found: dict[str, Path] = {}
    for path in paths:
        if path.is_dir():
            candidates = [folder / name for folder, names in walk(path) for name in names]
        elif path.suffix.lower() in _CAPTION_SUFFIXES:
            candidates = [path.with_name(f"{caption_name(path.stem).video}{suffix}") for suffix in VIDEO_SUFFIXES]
        else:
            candidates = [path]
        for video in filter(_is_video, candidates):
            found.setdefault(video.stem, video)
    return found
