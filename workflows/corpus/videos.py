"""Videos as input. A video stands for the captions beside it, or else for the words that are heard in it."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol, TypeVar

from features.video.errors import VideoError
from features.video.finding import VIDEO_SUFFIXES, walk
from storage.errors import PipelineError, name_some, warn
from storage.formats.files import entries
from storage.formats.naming import caption_name, name_of
from storage.formats.textfile import Skip
from storage.lexicon import language_of
from workflows.corpus.corpus import Corpus, join
from workflows.corpus.formats import Reading
from workflows.corpus.opening import open_entry, open_string
from workflows.corpus.reading import finish, not_empty, open_path

_CAPTION_SUFFIXES = (".vtt", ".srt", ".sbv", ".ass", ".ssa", ".ttml", ".smi", ".json3")

_NAMED_AS_ENGLISH = re.compile(r"(?P<video>.+)[._](?:english|eng?(?:[-_][a-z]{2})?)(?:\.(?:sdh|cc|default))?", re.I)
"""As editors and media servers name captions: `soup.English`, `soup.en_US`, `soup.eng.sdh`."""

_Source = TypeVar("_Source")


class Listener(Protocol):
    @property
    def english_only(self) -> bool:
        """Whether the model that will get the words knows no other language."""

    def hear(self, videos: Sequence[Path]) -> Mapping[Path, str | VideoError]:
        """For each video its captions as WebVTT, from inside the file or from its sound, or else why it has none."""


def read_with_videos(
    sources: Sequence[_Source], read_other: Callable[[_Source], Corpus], reading: Reading, listener: Listener | None
) -> Corpus:
    """All other files are read first, so that a mistake in one shows before the videos take their time."""
    if listener is None:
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
            parts += _open_folder(path, captions, reading, english_only=listener.english_only)
        else:
            parts.append(read_other(source))

    videos = [part for part in parts if isinstance(part, Path)]
    heard = listener.hear(videos) if videos else {}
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
            self._by_folder[video.parent] = _captions_by_video_name(video.parent)
        by_name = self._by_folder[video.parent]
        return {**by_name.get(video.stem, {}), **by_name.get(video.name, {})}

    def best(self, video: Path) -> Path | None:
        """Those in English, or else those of no stated language. A plain name goes first: `en` before `en-orig`."""
        beside = self.of(video)
        for language in ("en", None):
            paths = [path for path in beside if beside[path] == language]
            if paths:
                return min(paths, key=lambda path: len(path.stem))
        return None


def _captions_by_video_name(folder: Path) -> dict[str, dict[Path, str | None]]:
    """A file stands under each name that its video may have, since `take.it.srt` need not be Italian."""
    captions: dict[str, dict[Path, str | None]] = defaultdict(dict)
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in _CAPTION_SUFFIXES and path.is_file() and path.stat().st_size > 0:
            captions[path.stem][path] = None
            for name in (name_of(path.stem), caption_name(path.stem)):
                captions[name.video or path.stem][path] = language_of(name.language)
            if english := _NAMED_AS_ENGLISH.fullmatch(path.stem):
                captions[english["video"]][path] = "en"
    return captions


def _open_video(video: Path, captions: _CaptionsBeside, reading: Reading) -> Corpus | Path:
    """Without captions beside it, or if they hold only remarks such as `[Music]`, the video is left to be heard."""
    best = captions.best(video)
    if best is None:
        return video
    corpus = finish(open_path(best, reading), reading.expected)
    return _named_after(video, corpus) if corpus else video


def _open_folder(
    folder: Path, captions: _CaptionsBeside, reading: Reading, *, english_only: bool
) -> list[Corpus | Path]:
    """The documents of its files, and the videos that are left to be heard."""
    clutter: list[Skip] = []
    files = {}
    for entry in entries(folder, clutter):
        files[Path(entry.path)] = finish([open_entry(entry, reading)], reading.expected)

    # The videos that lie with a corpus about videos are its footage, and no documents of their own.
    is_footage = any(_is_corpus_about_videos(corpus) for corpus in files.values())
    videos = [] if is_footage else [path for path in files if _is_video(path)]
    to_hear = _give_captions(videos, files, captions, english_only=english_only)
    for video in videos:
        del files[video]  # It is used, and so is not to be listed as skipped.
    corpus = join([*files.values(), Corpus((), skipped=tuple(sorted(clutter, key=str)))])
    if to_hear or corpus.unread:
        return [corpus, *to_hear]
    return [not_empty(corpus, str(folder))]


def _give_captions(
    videos: Sequence[Path], files: dict[Path, Corpus], captions: _CaptionsBeside, *, english_only: bool
) -> list[Path]:
    """Tie each video's best captions in `files` to it, and skip its others. Returns the videos that have no words."""
    best_captions = {}
    for video in videos:
        best = captions.best(video)
        if best is not None and files.get(best):
            best_captions[video] = best
    if english_only:
        all_captions = {path for video in videos for path in captions.of(video) if files.get(path)}
        for path in all_captions.difference(best_captions.values()):
            files[path] = Corpus((), skipped=(Skip(str(path), None, "translated or repeated captions"),))
    for video, path in best_captions.items():
        documents = tuple(replace(document, video=video.stem) for document in files[path])
        files[path] = replace(files[path], documents=documents)

    # A transcript may also lie in another folder than its video.
    other_files = files.keys() - best_captions.values()
    transcribed = {document.video for path in other_files for document in files[path]}
    return [video for video in videos if video not in best_captions and video.stem not in transcribed]


def _is_corpus_about_videos(file: Corpus) -> bool:
    """Mere captions are about one video, and have no links."""
    about_videos = [document for document in file if document.video]
    return len(about_videos) > 1 or any(document.links or document.clusters for document in about_videos)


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


def video_files(paths: Iterable[Path], ids: Iterable[str]) -> dict[str, Path]:
    """The video of each id that has one, among those that the paths of a command name, hold, or are the captions of."""
    by_id: dict[str, list[Path]] = {video_id: [] for video_id in ids}
    for path in paths:
        if path.is_dir():
            candidates = [folder / name for folder, names in walk(path) for name in names]
        elif path.suffix.lower() in _CAPTION_SUFFIXES:
            candidates = [path.with_name(f"{caption_name(path.stem).video}{suffix}") for suffix in VIDEO_SUFFIXES]
        else:
            candidates = [path]
        for video in filter(_is_video, candidates):
            if video.stem in by_id:
                by_id[video.stem].append(video)

    # In one folder, `soup.mp4` and `soup.webm` are the same video. In two, nothing says whose steps are whose.
    unclear = [video_id for video_id, files in by_id.items() if len({file.resolve().parent for file in files}) > 1]
    if unclear:
        warn(f"Several videos are named {name_some(unclear)}, so none of them is shown. Rename them.")
    return {video_id: files[0] for video_id, files in by_id.items() if files and video_id not in unclear}
