"""A document with clusters as rows of text, in which mentions are nested boxes that bear their cluster's number."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from heads.metrics.verdicts import End, cluster_of, end_at
from pipeline.render.entities import Entities
from storage.document import Document, Sentence
from storage.spelling import Spelling
from workflows.report.sheets import Mark, Sheet, Tie

_DEEPEST = 40  # Far above real nesting, and far below the depth at which templates and browsers give up.
_MOST_WORDINGS = 5


@dataclass(frozen=True)
class Cluster:
    """Numbered from 1 by first mention. `speaker` calls it `I`, and `members` name those whom a plural stands for."""

    number: int
    name: str
    speaker: str | None
    size: int
    speakers: Mapping[str | None, int]
    members: Sequence[str]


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
    time: tuple[float, float] | None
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

    speakers_or_members: Mapping[End, Sequence[str]]
    """Whom an `I`, a `you` or a plural stands for. No other mention on the page says that."""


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
            time=sentence.time,
            begins_turn=not rows or rows[-1].speaker != sentence.speaker,
            content=_nest(sheet.spelling, sentence, covering),
            errors=errors_by_sentence[index],
        )
        rows.append(row)

    entities = Entities(_with_speakers(sheet))
    clusters, numbers = _number_clusters(sheet, entities)
    mentions = enumerate(sheet.predicted.mentions)
    names = {end_at(mention): entities.speakers_or_members(index) for index, mention in mentions}
    return Transcript(rows, clusters, numbers, judged_ties, names)


def _with_speakers(sheet: Sheet) -> Document:
    """Other systems' predictions often lack them."""
    if sheet.predicted.words != sheet.text.words:
        return sheet.predicted
    return replace(sheet.predicted, sentences=sheet.text.sentences)


def _marks_by_word(sheet: Sheet) -> Mapping[int, list[Mark]]:
    """For each word, the mentions that cover it, from the outermost in."""
    covering = defaultdict(list)
    for end in sorted(sheet.marks, key=lambda end: (end.start, -end.end)):
        words = {word for start, stop in end.ranges for word in range(start, stop)}
        for word in words:
            covering[word].append(sheet.marks[end])
    return covering


def _nest(spelling: Spelling, sentence: Sentence, covering: Mapping[int, list[Mark]]) -> list[str | Phrase]:
    """Word by word: close the phrases that do not cover it, open those that begin to, and put it in the innermost."""
    content: list[str | Phrase] = []
    open_phrases: list[Phrase] = []
    for word in range(sentence.start, sentence.end):
        marks = covering[word][-_DEEPEST:]
        while [phrase.mark for phrase in open_phrases] != marks[: len(open_phrases)]:
            open_phrases.pop()

        innermost = open_phrases[-1].content if open_phrases else content
        innermost.append(spelling.before(word))
        for mark in marks[len(open_phrases) :]:
            phrase = Phrase(mark)
            innermost.append(phrase)
            open_phrases.append(phrase)
            innermost = phrase.content
        innermost.append(spelling.word(word))

        for phrase in open_phrases:
            phrase.is_last = phrase.mark.end.end == word + 1
    return content


def _number_clusters(sheet: Sheet, entities: Entities) -> tuple[list[Cluster], dict[End, int]]:
    """The clusters that have several mentions or a split antecedent, and the number of each mention's cluster."""
    clusters_by_mention = cluster_of(sheet.predicted)
    mentions = defaultdict(list)
    for end in sorted(clusters_by_mention):
        mentions[clusters_by_mention[end]].append(end)

    in_plurals = {cluster for pair in sheet.predicted.split_antecedents for cluster in pair}
    shown = [cluster for cluster, ends in mentions.items() if len(ends) > 1 or cluster in in_plurals]
    numbers = {cluster: number for number, cluster in enumerate(shown, 1)}

    clusters = []
    for cluster, number in numbers.items():
        ends = mentions[cluster]
        speakers = Counter(sheet.text.sentences[sheet.step(end)].speaker for end in ends)
        name = _wordings(sheet, ends)
        clusters.append(
            Cluster(number, name, entities.speaker(cluster), len(ends), speakers, entities.members(cluster))
        )
    return clusters, {end: numbers.get(cluster, 0) for end, cluster in clusters_by_mention.items()}


def _wordings(sheet: Sheet, ends: Sequence[End]) -> str:
    wordings = list(dict.fromkeys(sheet.words(end) for end in ends))
    if len(wordings) > _MOST_WORDINGS:
        wordings = [*wordings[:_MOST_WORDINGS], "…"]
    return " · ".join(wordings)
