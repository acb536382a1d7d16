"""Which bundled model suits a document, for when the user names none, and how several share one call."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from features.language.genres import Genre, genre_of
from storage.document import Document
from storage.errors import name_some, warn
from storage.progress import Progress
from workflows.corpus.corpus import Corpus


class Choice(NamedTuple):
    """A bundled `model` by its name, and the `task` that says what it adds to a document."""

    model: str
    task: str


_RECIPE = Choice("recipe", "links")
_DIALOGUE = Choice("dialogue", "clusters")

CHOICES: Mapping[Genre, Choice] = {
    "recipe": _RECIPE,
    "spoken recipe": Choice("spoken-recipe", "links"),
    "how-to": _RECIPE,
    "conversation": _DIALOGUE,
    "prose": _DIALOGUE,
}


def choose_models(documents: Sequence[Document]) -> list[Choice]:
    """One for each document."""
    return [CHOICES[genre_of(document)] for document in documents]


def resolve_by_choice(
    documents: Corpus, stream_of: Callable[[str, Corpus, Progress], Iterator[Document]], progress: Progress
) -> Iterator[Document]:
    """Yield the documents in their order. `stream_of` resolves a group of them with the bundled model of a name."""
    names = [choice.model for choice in choose_models(documents)]
    groups: dict[str, list[Document]] = {}
    for name, document in zip(names, documents, strict=True):
        groups.setdefault(name, []).append(document)

    # All the streams are made now, so that what one model refuses is refused before another has worked.
    streams = {}
    done_before = 0
    for name in sorted(groups, key=lambda name: len(groups[name])):
        group_progress = partial(_report_as_part, progress, done_before, len(documents))
        streams[name] = stream_of(name, Corpus(tuple(groups[name])), group_progress)
        done_before += len(groups[name])
    return _interleaved(streams, names)


def _report_as_part(progress: Progress, done_before: int, in_all: int, stage: str, done: int, total: int) -> None:
    if stage == "resolving":
        progress(stage, done_before + done, in_all)
    else:
        progress(stage, done, total)


def _interleaved(streams: Mapping[str, Iterator[Document]], names: Sequence[str]) -> Iterator[Document]:
    """Workers serve one model at a time, so all but the last stream are run first, and their documents wait."""
    ready = dict(streams)
    for name in list(streams)[:-1]:
        ready[name] = iter(list(streams[name]))
    for name in names:
        yield next(ready[name])
    for stream in ready.values():  # At its end, a stream gives its warnings and frees its workers.
        yield from stream


def warn_of_how_tos(documents: Sequence[Document]) -> None:
    how_tos = [document.id for document in documents if document.words and genre_of(document) == "how-to"]
    if how_tos:
        warn(
            f"Not about cooking, and so outside what the recipe model learnt: {name_some(how_tos)}. "
            "They get no ingredients, and their links are less sure. For better ones, train on texts of their kind."
        )


def warn_of_talk(documents: Sequence[Document]) -> None:
    """For documents that the user gave to the recipe model."""
    narrations = [document.id for document in documents if document.words and genre_of(document) == "spoken recipe"]
    if narrations:
        warn(
            f"The recipe model takes all that is said for steps, also the talk in {name_some(narrations)}. "
            "Leave out --model, or give --model spoken-recipe."
        )
