"""A document with clusters as rows of text, in which mentions are nested boxes that bear their cluster's number."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from heads.metrics.verdicts import End, cluster_of
from storage.document import Sentence
from workflows.report.sheets import Mark, Sheet, Tie

_DEEPEST = 40  # Far above real nesting, and far below the depth at which templates and browsers give up.
_MOST_WORDINGS = 5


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
class TranscriptRow:
    """A sentence. `voice` numbers its speaker, and `errors` are the links from it that are not right."""

    speaker: str | None
    voice: int
    begins_turn: bool
    content: Sequence[str | Phrase]
    errors: Sequence[Tie]


@dataclass(frozen=True)
class Transcript:
    """`numbers` gives a predicted mention's cluster: 0 for a singleton, and none for a non-referring one."""

    rows: Sequence[TranscriptRow]
    clusters: Sequence[Cluster]
    numbers: Mapping[End, int]
    ties: Mapping[End, Sequence[Tie]]


def write_transcript(sheet: Sheet) -> Transcript:
    judged_ties = defaultdict(list)
    errors_by_sentence = defaultdict(list)
    if sheet.gold:
        for tie in sheet.ties:
            judged_ties[tie.anaphor.end].append(tie)
            if tie.verdict != "right":
                errors_by_sentence[sheet.step(tie.anaphor.end)].append(tie)

    covering = _marks_by_word(sheet)
    rows: list[TranscriptRow] = []
    voices: dict[str | None, int] = {}
    for index, sentence in enumerate(sheet.text.sentences):
        row = TranscriptRow(
            speaker=sentence.speaker,
            voice=voices.setdefault(sentence.speaker, len(voices)),
            begins_turn=not rows or rows[-1].speaker != sentence.speaker,
            content=_nest(sheet, sentence, covering),
            errors=errors_by_sentence[index],
        )
        rows.append(row)
    clusters, numbers = _number_clusters(sheet)
    return Transcript(rows, clusters, numbers, judged_ties)


def _marks_by_word(sheet: Sheet) -> Mapping[int, list[Mark]]:
    """For each word, the mentions that cover it, from the outermost in."""
    covering = defaultdict(list)
    for end in sorted(sheet.marks, key=lambda end: (end.start, -end.end)):
        words = {word for start, stop in end.ranges for word in range(start, stop)}
        for word in words:
            covering[word].append(sheet.marks[end])
    return covering


def _nest(sheet: Sheet, sentence: Sentence, covering: Mapping[int, list[Mark]]) -> list[str | Phrase]:
    """Word by word: close the phrases that do not cover it, open those that begin to, and put it in the innermost."""
    content: list[str | Phrase] = []
    open_phrases: list[Phrase] = []
    for word in range(sentence.start, sentence.end):
        marks = covering[word][-_DEEPEST:]
        while [phrase.mark for phrase in open_phrases] != marks[: len(open_phrases)]:
            open_phrases.pop()

        innermost = open_phrases[-1].content if open_phrases else content
        if word > sentence.start:
            innermost.append(" ")
        for mark in marks[len(open_phrases) :]:
            phrase = Phrase(mark)
            innermost.append(phrase)
            open_phrases.append(phrase)
            innermost = phrase.content
        innermost.append(sheet.text.words[word])

        for phrase in open_phrases:
            phrase.is_last = phrase.mark.end.end == word + 1
    return content


def _number_clusters(sheet: Sheet) -> tuple[list[Cluster], dict[End, int]]:
    """The clusters that have several mentions or a split antecedent, and the number of each mention's cluster."""
    clusters_by_mention = cluster_of(sheet.predicted)
    mentions = defaultdict(list)
    for end in sorted(clusters_by_mention):
        mentions[clusters_by_mention[end]].append(end)

    members = defaultdict(set)
    in_plurals: set[int] = set()
    for plural, member in sheet.predicted.split_antecedents:
        members[plural].add(member)
        in_plurals.update((plural, member))
    shown = [cluster for cluster, ends in mentions.items() if len(ends) > 1 or cluster in in_plurals]
    numbers = {cluster: number for number, cluster in enumerate(shown, 1)}

    clusters = []
    for cluster, number in numbers.items():
        ends = mentions[cluster]
        speakers = Counter(sheet.text.sentences[sheet.step(end)].speaker for end in ends)
        member_numbers = sorted(numbers[member] for member in members[cluster] if member in numbers)
        clusters.append(Cluster(number, _wordings(sheet, ends), len(ends), speakers, member_numbers))
    return clusters, {end: numbers.get(cluster, 0) for end, cluster in clusters_by_mention.items()}


def _wordings(sheet: Sheet, ends: Sequence[End]) -> str:
    wordings = list(dict.fromkeys(sheet.words(end) for end in ends))
    if len(wordings) > _MOST_WORDINGS:
        wordings = [*wordings[:_MOST_WORDINGS], "…"]
    return " · ".join(wordings)
