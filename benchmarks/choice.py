"""How often a plain file gets the right bundled model: `python -m benchmarks.choice DATA [--dev]`.

Public corpora in DATA are saved as a user would have them: as Markdown, text or captions, with no annotation and
under names that tell nothing. Every other document of each source is for `--dev`, and the rest for the figures.
"""

import argparse
import csv
import tempfile
import textwrap
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple, TypeVar

import pipeline
from features.language.genres import genre_of
from storage.formats.textfile import EITHER
from storage.formats.webvtt import time_line
from workflows.choosing import CHOICES
from workflows.corpus.given import read_inputs

_FILES_OF_A_KIND = 100
_OPENING_SENTENCES = 3
_OPENING_TURNS = 6
_PARAGRAPH_SENTENCES = 5
_CUE_S = 4

_Item = TypeVar("_Item")


class Case(NamedTuple):
    """A file, and what is right for it: a model, or `how-to` for the recipe model with its warning."""

    source: str
    right: str
    extension: str
    text: str


class Sources:
    """One half of each public corpus."""

    def __init__(self, data: Path, *, dev: bool) -> None:
        self.data = data
        self._dev = dev

    def half(self, items: Sequence[_Item], count: int | None = None) -> Sequence[_Item]:
        return items[0 if self._dev else 1 :: 2][:count]

    def documents(self, pattern: str, count: int | None = None) -> Sequence[pipeline.Document]:
        return self.half(list(pipeline.read(sorted(self.data.glob(pattern)))), count)


def sentences_of(document: pipeline.Document) -> list[str]:
    return [" ".join(document.words[sentence.start : sentence.end]) for sentence in document.sentences]


def turns_of(document: pipeline.Document) -> list[tuple[str, str]]:
    """Each turn's speaker and words. What nobody says, such as a scene's setting, is left out."""
    turns = []
    spoken = zip(document.sentences, sentences_of(document), strict=True)
    for speaker, group in groupby(spoken, key=lambda pair: pair[0].speaker):
        if speaker:
            turns.append((speaker, " ".join(text for _, text in group)))
    return turns


def as_captions(lines: Sequence[str]) -> str:
    cues = [f"{time_line((number * _CUE_S, (number + 1) * _CUE_S))}\n{line}\n" for number, line in enumerate(lines)]
    return "\n".join(["WEBVTT\n", *cues])


def as_paragraphs(sentences: Sequence[str]) -> str:
    bounds = [*range(0, len(sentences), _PARAGRAPH_SENTENCES), len(sentences)]
    return "\n\n".join(textwrap.fill(" ".join(sentences[start:end])) for start, end in pairwise(bounds))


def recipes(sources: Sources) -> Iterator[Case]:
    for path in sources.half(sorted(sources.data.glob("based-cooking/*.md")), 25):
        yield Case("cookbook", "recipe", ".md", path.read_text(encoding="utf-8"))
    for document in sources.documents("reciperef/dev.*", 20):
        yield Case("RecipeRef", "recipe", ".txt", " ".join(sentences_of(document)))
    for document in sources.documents("chop-and-change/train/*.vtt", 25):
        yield Case("Chop and Change", "recipe", ".txt", "\n".join(sentences_of(document)))

    said_in_video = defaultdict(list)
    with (sources.data / "youcook2-speech" / "key-steps.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            said_in_video[row["VideoUrl"]].append(row["Sentence"])
    for number, lines in enumerate(sources.half(list(said_in_video.values()), 30)):
        if number % 3 == 0:  # As if two cooks took turns.
            lines = [f"<v {('Ann', 'Bo')[index % 2]}>{line}" for index, line in enumerate(lines)]
        yield Case("cooks' speech", "recipe", ".vtt", as_captions(lines))


def conversations(sources: Sources) -> Iterator[Case]:
    """In turn: a transcript, captions with names, captions without them, and a transcript's first turns."""
    by_source = {
        "GUM": [*sources.documents("gum/*/GUM_co*"), *sources.documents("gum/*/GUM_interview*")],
        "AMI": sources.documents("codi-crac-2022/AMI_dev*"),
        "Light": sources.documents("codi-crac-2022/light_*", 20),
        "Persuasion": sources.documents("codi-crac-2022/Persuasion_*"),
    }
    for source, documents in by_source.items():
        for number, document in enumerate(documents):
            turns = turns_of(document)
            lines = [f"{speaker}: {said}" for speaker, said in turns]
            forms = [
                (".txt", "\n".join(lines)),
                (".vtt", as_captions([f"<v {speaker}>{said}" for speaker, said in turns])),
                (".vtt", as_captions(sentences_of(document))),
                (".txt", "\n".join(lines[:_OPENING_TURNS])),
            ]
            for extension, text in (forms[number % len(forms)], forms[(number + 1) % len(forms)]):
                yield Case(source, "dialogue", extension, text)


def other_texts(sources: Sources) -> Iterator[Case]:
    """There are too few, so each gives several files: its first sentences, and the rest."""
    for document in sources.documents("gum/*/GUM_vlog*"):
        sentences = sentences_of(document)
        yield Case("vlogs", "dialogue", ".txt", " ".join(sentences[:_OPENING_SENTENCES]))
        yield Case("vlogs", "dialogue", ".txt", as_paragraphs(sentences[_OPENING_SENTENCES:]))
        yield Case("vlogs", "dialogue", ".vtt", as_captions(sentences[_OPENING_SENTENCES:]))
    for path in sources.half(sorted(sources.data.glob("wlp-brat/*.txt"))):
        lines = path.read_text(encoding="utf-8").splitlines()
        yield Case("protocols", "how-to", ".txt", "\n".join(lines))
        yield Case("protocols", "how-to", ".txt", "\n".join(lines[1 : 1 + _OPENING_TURNS]))
    for source, pattern in {"novels": "litbank/*.conll", "written GUM": "gum-written/*/*.conllu"}.items():
        for document in sources.documents(pattern):
            sentences = sentences_of(document)
            yield Case(source, "dialogue", ".txt", " ".join(sentences[:_OPENING_SENTENCES]))
            yield Case(source, "dialogue", ".txt", as_paragraphs(sentences[_OPENING_SENTENCES:]))


def chosen_for(case: Case, folder: Path) -> str:
    path = folder / f"text{case.extension}"
    path.write_text(case.text, encoding="utf-8")
    [document] = read_inputs([path], EITHER, None, None)
    genre = genre_of(document)
    return genre if genre == "how-to" else CHOICES[genre].model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--dev", action="store_true", help="use the other half, and show the files that go wrong")
    arguments = parser.parse_args()
    sources = Sources(arguments.data, dev=arguments.dev)

    with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory() as folder:
        for kind in (recipes, conversations, other_texts):
            cases = list(kind(sources))[:_FILES_OF_A_KIND]
            wrong = Counter[str]()
            for case in cases:
                chosen = chosen_for(case, Path(folder))
                if chosen != case.right:
                    wrong[f"{case.source} as {chosen}"] += 1
                    if arguments.dev:
                        print(f"  {case.source} as {chosen}: {case.text[:600]!r}")
            print(f"{kind.__name__}: {len(cases) - wrong.total()} of {len(cases)} right; wrong: {dict(wrong)}")
            print(f"  from {dict(Counter(case.source for case in cases))}")


if __name__ == "__main__":
    main()
