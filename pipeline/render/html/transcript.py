"""A document with clusters as rows of text, in which mentions are nested boxes that bear their cluster's number."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from heads.metrics.verdicts import End, cluster_of
from pipeline.render.html.sheet import Mark, Sheet, Tie
from storage.document import Sentence

_DEEPEST = 40  # Far above real nesting, and far below the depth at which templates and browsers give up.


@dataclass(frozen=True)
class Cluster:
    """Numbered from 1 by first mention. `members` are the clusters that a plural stands for."""

    number: int
    name: str
    size: int
    speakers: Mapping[str | None, int]
    members: Sequence[int]


@dataclass
class Phrase:
    """A mention, or a piece of one that another mention or a sentence's end cuts. The last piece bears the labels."""

    mark: Mark
    content: "list[str | Phrase]" = field(default_factory=list)
    is_last: bool = False


@dataclass(frozen=True)
class Row:
    """A sentence. `voice` numbers its speaker, and `errors` are the links from it that are not right."""

    speaker: str | None
    voice: int
    begins_turn: bool
    content: Sequence[str | Phrase]
    errors: Sequence[Tie]


@dataclass(frozen=True)
class Transcript:
    """`numbers` gives a predicted mention's cluster: 0 for a singleton, and none for a non-referring one."""

    rows: Sequence[Row]
    clusters: Sequence[Cluster]
    numbers: Mapping[End, int]
    ties: Mapping[End, Sequence[Tie]]


def write_transcript(sheet: Sheet) -> Transcript:
    ties, errors = defaultdict(list), defaultdict(list)
    for tie in sheet.ties if sheet.gold else ():
        ties[tie.anaphor.end].append(tie)
        if tie.verdict != "right":
            errors[sheet.number(tie.anaphor.end) - 1].append(tie)
    covering = defaultdict(list)
    for end in sorted(sheet.marks, key=lambda end: (end.start, -end.end)):
        for word in sorted({word for start, stop in end.ranges for word in range(start, stop)}):
            covering[word].append(sheet.marks[end])

    rows: list[Row] = []
    voices: dict[str | None, int] = {}
    for index, sentence in enumerate(sheet.text.sentences):
        voice = voices.setdefault(sentence.speaker, len(voices))
        begins_turn = not rows or rows[-1].speaker != sentence.speaker
        rows.append(Row(sentence.speaker, voice, begins_turn, _nest(sheet, sentence, covering), errors[index]))
    clusters, numbers = _clusters(sheet)
    return Transcript(rows, clusters, numbers, ties)


def _nest(sheet: Sheet, sentence: Sentence, covering: Mapping[int, Sequence[Mark]]) -> list[str | Phrase]:
    content: list[str | Phrase] = []
    inside: list[Phrase] = []
    for word in range(sentence.start, sentence.end):
        marks = covering[word][-_DEEPEST:]
        while [phrase.mark for phrase in inside] != list(marks[: len(inside)]):
            inside.pop()
        here = inside[-1].content if inside else content
        here += [" "] * (word > sentence.start)
        for mark in marks[len(inside) :]:
            inside.append(Phrase(mark))
            here.append(inside[-1])
            here = inside[-1].content
        here.append(sheet.text.words[word])
        for phrase in inside:
            phrase.is_last = phrase.mark.end.end == word + 1
    return content


def _clusters(sheet: Sheet) -> tuple[list[Cluster], dict[End, int]]:
    of, plurals = cluster_of(sheet.predicted), sheet.predicted.split_antecedents
    groups = defaultdict(list)
    for end in sorted(of):
        groups[of[end]].append(end)
    in_plurals = {cluster for pair in plurals for cluster in pair}
    shown = [cluster for cluster, ends in groups.items() if len(ends) > 1 or cluster in in_plurals]
    numbers = {cluster: number for number, cluster in enumerate(shown, 1)}

    def describe() -> Iterator[Cluster]:
        for cluster, number in numbers.items():
            ends = groups[cluster]
            names = list(dict.fromkeys(map(sheet.words, ends)))
            speakers = Counter(sheet.text.sentences[sheet.number(end) - 1].speaker for end in ends)
            members = sorted({numbers[part] for plural, part in plurals if plural == cluster and part in numbers})
            yield Cluster(number, " · ".join(names[:5]) + " · …" * (len(names) > 5), len(ends), speakers, members)

    return list(describe()), {end: numbers.get(cluster, 0) for end, cluster in of.items()}
