"""A document with each anaphor's antecedents written in place: `bake [the dough ← step 3]`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from rich.text import Text

from heads.metrics.entities import span
from pipeline.render.entities import Entities
from pipeline.render.terminal import messages
from storage.document import Document, Link, Mention
from storage.spelling import Spelling
from workflows.flow.links import shown_links
from workflows.flow.references import References
from workflows.flow.talk import past_talk

_UNSPOKEN = "∅"
_MOST_EXPLAINED = 4
_BRACKETS = "cyan"


@dataclass(frozen=True)
class _Part:
    """A range of a phrase's words. A discontinuous phrase has several."""

    start: int
    end: int
    anaphor: Mention
    is_first: bool
    is_last: bool


def show_documents(documents: Sequence[Document]) -> None:
    for index, document in enumerate(documents):
        if index > 0:
            messages.result("")
        show_resolved(document)
        _show_entities(document)


def show_resolved(document: Document) -> None:
    messages.stdout.print(messages.plain(document.id, "bold"))
    lines = _Lines(document)
    for index in document.step_numbers:
        messages.stdout.print(lines.sentence(index))
    if document.sentences and not document.step_numbers:
        messages.stdout.print(messages.plain("  All that is said was taken for talk, so there are no steps.", "dim"))


def _show_entities(document: Document) -> None:
    """Each cluster of several mentions, and each plural: its wordings, each with its sentences."""
    entities = Entities(document)
    lines = []
    for number, cluster in enumerate(document.clusters):
        speaker, members = entities.speaker(number), entities.members(number)
        if len(cluster) == 1 and not members:
            continue
        mentions = sorted((document.mentions[index] for index in cluster), key=lambda mention: mention.start)
        line = _wordings(document, mentions)
        if speaker:
            line = f"{speaker}: {line}"
        if members:
            line = f"{line} = {' + '.join(members)}"
        lines.append((mentions[0].start, line))
    if lines:
        messages.stdout.print(messages.plain("\nEntities", "bold"))
    for _, line in sorted(lines):
        messages.result(f"  - {line}")


def _wordings(document: Document, mentions: Sequence[Mention]) -> str:
    sentences = defaultdict(list)
    for mention in mentions:
        sentences[_wording(document, mention)].append(str(document.sentence_index(mention.start) + 1))
    return "; ".join(f"{wording} ({', '.join(numbers)})" for wording, numbers in sentences.items())


class _Lines:
    """Writes a document's sentences, with brackets around each anaphor."""

    def __init__(self, document: Document) -> None:
        document = past_talk(document)
        self._document = document
        references = References(document) if document.links else None
        self._antecedents = _antecedents(document, references.credible_links() if references else ())
        self._entity_names = _entity_names(document)

        self._anaphors_in: defaultdict[int, list[Mention]] = defaultdict(list)
        for anaphor in dict.fromkeys([*self._antecedents, *self._entity_names]):
            for index in range(document.sentence_index(anaphor.start), document.sentence_index(anaphor.end - 1) + 1):
                self._anaphors_in[index].append(anaphor)

        self._behind_nulls: dict[Mention, list[Mention]] = {}
        # A null that is not shown is passed through.
        all_antecedents = _antecedents(document, shown_links(references.document) if references else ())
        nulls = [anaphor for anaphor in all_antecedents if anaphor.kind == "null"]
        for null in sorted(nulls, key=lambda null: null.start):  # Each one builds on those before it.
            self._behind_nulls[null] = self._follow_null(self._antecedents.get(null) or all_antecedents[null])

    def sentence(self, index: int) -> Text:
        sentence, spelling = self._document.sentences[index], Spelling(self._document)
        anaphors = self._anaphors_in[index]
        opening, closing = _parts_by_word([anaphor for anaphor in anaphors if anaphor.kind == "phrase"])

        line = Text(f"{self._document.step_numbers[index]:3}. ")
        if sentence.speaker:
            line.append(messages.plain(f"{sentence.speaker}: ", "bold"))
        closed = []
        for word in range(sentence.start, sentence.end):
            line.append(messages.plain(spelling.before(word)))
            for part in reversed(opening[word]):
                line.append("[" if part.is_first else "[… ", _BRACKETS)
            line.append(messages.plain(spelling.word(word)))
            for part in closing[word]:
                if part.is_last:
                    line.append(self._closing_bracket(part.anaphor))
                    closed.append(part.anaphor)
                else:
                    line.append(" …]", _BRACKETS)
        for anaphor in anaphors:
            if anaphor.kind != "phrase":
                line.append(Text.assemble(" ", ("[", _BRACKETS), _UNSPOKEN, self._closing_bracket(anaphor)))
                closed.append(anaphor)
        line.append(messages.plain(spelling.after(sentence.end - 1)))

        relations = [self._relation(anaphor) for anaphor in closed if anaphor in self._antecedents]
        if any(relations):
            line.append(messages.plain(f"  ({', '.join(relations)})", "dim"))
        return line

    def _closing_bracket(self, anaphor: Mention) -> Text:
        if anaphor in self._antecedents:
            names = ", ".join(self._explained(antecedent) for antecedent, _ in self._antecedents[anaphor])
        else:
            names = self._entity_names[anaphor]
        return messages.plain(f" ← {names}]", _BRACKETS)

    def _relation(self, anaphor: Mention) -> str:
        labels = [label for _, label in self._antecedents[anaphor]]
        return "/".join(labels) if len(set(labels)) > 1 else labels[0]

    def _explained(self, antecedent: Mention) -> str:
        """A null tells the reader nothing, so the phrases and steps that it stands for are named too."""
        own_name = _name(self._document, antecedent)
        names = [_name(self._document, mention) for mention in self._behind_nulls.get(antecedent, ())]
        if len(names) > _MOST_EXPLAINED:
            names = ["...", *names[-(_MOST_EXPLAINED - 1) :]]
        return f"{own_name} = {' + '.join(names)}" if names else own_name

    def _follow_null(self, antecedents: Sequence[tuple[Mention, str]]) -> list[Mention]:
        """The latest phrases and steps behind a null: one more than is named, to tell that some are left out."""
        found: set[Mention] = set()
        for antecedent, _ in antecedents:
            found.update(self._behind_nulls.get(antecedent, ()) if antecedent.kind == "null" else [antecedent])
        return sorted(found, key=lambda mention: (mention.start, mention.end))[-(_MOST_EXPLAINED + 1) :]


def _antecedents(document: Document, links: Iterable[Link]) -> Mapping[Mention, Sequence[tuple[Mention, str]]]:
    """For each anaphor of a link, its antecedents and relations."""
    antecedents: dict[Mention, list[tuple[Mention, str]]] = {}
    for link in links:
        anaphor, antecedent = document.mentions[link.anaphor], document.mentions[link.antecedent]
        antecedents.setdefault(anaphor, []).append((antecedent, link.relation))
    return antecedents


def _entity_names(document: Document) -> dict[Mention, str]:
    """For each mention of which more can be said: its speaker, its members, or the phrase that names it."""
    if not document.clusters:
        return {}
    entities = Entities(document)
    names = {}
    for index, mention in enumerate(document.mentions):
        speakers_or_members = entities.speakers_or_members(index)
        naming = entities.naming_mention(index)
        if speakers_or_members:
            names[mention] = " + ".join(speakers_or_members)
        elif naming is not None:
            names[mention] = _name(document, document.mentions[naming])
    return names


def _parts_by_word(phrases: Sequence[Mention]) -> tuple[Mapping[int, list[_Part]], Mapping[int, list[_Part]]]:
    """The parts that begin with each word, and those that end with it. Inner ones come first."""
    parts = []
    for phrase in phrases:
        ranges = span(phrase)
        for position, (start, end) in enumerate(ranges):
            parts.append(_Part(start, end, phrase, is_first=position == 0, is_last=position == len(ranges) - 1))
    opening, closing = defaultdict(list), defaultdict(list)
    for part in sorted(parts, key=lambda part: (part.end, -part.start)):
        opening[part.start].append(part)
        closing[part.end - 1].append(part)
    return opening, closing


def _name(document: Document, mention: Mention) -> str:
    number = document.step_numbers.get(document.sentence_index(mention.start))
    if number is None:  # It was said in talk.
        return _wording(document, mention)
    return f"step {number}" if mention.kind == "step" else f"{_wording(document, mention)} ({number})"


def _wording(document: Document, mention: Mention) -> str:
    return _UNSPOKEN if mention.kind == "null" else Spelling(document).mention(mention)
