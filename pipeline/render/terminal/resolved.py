"""A document with each anaphor's antecedents written in place: `bake [the dough ← step 3]`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from rich.text import Text

from heads.metrics.entities import span
from pipeline.render.terminal import messages
from storage.document import Document, Mention
from storage.spelling import Spelling
from workflows.flow.references import shown_links

_UNSPOKEN = "∅"
_MOST_EXPLAINED = 4

_Antecedents = Mapping[Mention, Sequence[tuple[Mention, str]]]
"""For each anaphor, its antecedents with their relations."""


def show_resolved(document: Document, *, max_sentences: int | None = None) -> None:
    messages.stdout.print(messages.plain(document.id, "bold"))
    antecedents = _antecedents(document)
    shown = range(len(document.sentences))[:max_sentences]
    for index in shown:
        messages.stdout.print(Text(f"{index + 1:3}. ") + Text().join(_sentence(document, index, antecedents)))
    if left_out := len(document.sentences) - len(shown):
        messages.result(f"     ... and {left_out} more")


def show_entities(document: Document) -> None:
    """Each cluster of several mentions: its wordings, each with its sentences."""
    clusters = [sorted(each, key=lambda at: document.mentions[at].start) for each in document.clusters if len(each) > 1]
    if clusters:
        messages.stdout.print(messages.plain("\nEntities", "bold"))
    for cluster in sorted(clusters, key=lambda each: document.mentions[each[0]].start):
        places = defaultdict(list)
        for mention in (document.mentions[index] for index in cluster):
            wording = _UNSPOKEN if mention.kind == "null" else Spelling(document).mention(mention)
            places[wording].append(str(document.sentence_index(mention.start) + 1))
        messages.result("  - " + "; ".join(f"{wording} ({', '.join(numbers)})" for wording, numbers in places.items()))


def _antecedents(document: Document) -> _Antecedents:
    """A member of a cluster that has no link points to the cluster's first mention."""
    mentions = document.mentions
    antecedents = defaultdict(list)
    for link in shown_links(document):
        antecedents[mentions[link.anaphor]].append((mentions[link.antecedent], link.relation))
    for cluster in document.clusters:
        first, *later = sorted((mentions[member] for member in cluster), key=lambda mention: mention.start)
        for mention in later:
            antecedents.setdefault(mention, [(first, "")])
    return antecedents


def _sentence(document: Document, index: int, antecedents: _Antecedents) -> Iterator[Text]:
    sentence = document.sentences[index]
    here = [anaphor for anaphor in antecedents if anaphor.start < sentence.end and sentence.start < anaphor.end]
    # Inner brackets close first.
    parts = [(start, end, anaphor) for anaphor in here if anaphor.kind == "phrase" for start, end in span(anaphor)]
    parts.sort(key=lambda part: (part[1], -part[0]))
    unspoken = [anaphor for anaphor in here if anaphor.kind != "phrase"]

    relations = []

    def closing(anaphor: Mention) -> Text:
        labels = [label for _, label in antecedents[anaphor]]
        relations.append("/".join(labels) if len(set(labels)) > 1 else labels[0])
        names = ", ".join(_explained(document, antecedent, antecedents) for antecedent, _ in antecedents[anaphor])
        return messages.plain(f" ← {names}]", "cyan")

    spelling = Spelling(document)
    if sentence.speaker:
        yield messages.plain(f"{sentence.speaker}: ", "bold")
    for word in range(sentence.start, sentence.end):
        yield messages.plain(spelling.before(word))
        yield from (Text("[" if word == span(x)[0][0] else "[… ", "cyan") for at, _, x in parts[::-1] if at == word)
        yield messages.plain(spelling.word(word))
        for part in (part for part in parts if part[1] == word + 1):
            yield closing(part[2]) if part[:2] == span(part[2])[-1] else Text(" …]", "cyan")
    for anaphor in unspoken:
        yield Text.assemble(" ", ("[", "cyan"), _UNSPOKEN, closing(anaphor))
    yield messages.plain(spelling.after(sentence.end - 1))
    if any(relations):
        yield messages.plain(f"  ({', '.join(relations)})", "dim")


def _explained(document: Document, mention: Mention, antecedents: _Antecedents) -> str:
    """A null tells the reader nothing, so it is followed back to the phrases and steps that it stands for."""
    met, waiting = {mention}, [mention]
    while waiting:
        if (current := waiting.pop()).kind == "null":
            waiting += (earlier := [each for each, _ in antecedents.get(current, ()) if each not in met])
            met.update(earlier)
    spoken = sorted((each for each in met - {mention} if each.kind != "null"), key=lambda each: (each.start, each.end))
    names = [_name(document, each) for each in spoken]
    shown = names if len(names) <= _MOST_EXPLAINED else ["...", *names[1 - _MOST_EXPLAINED :]]
    return _name(document, mention) + (f" = {' + '.join(shown)}" if shown else "")


def _name(document: Document, mention: Mention) -> str:
    number = document.sentence_index(mention.start) + 1
    if mention.kind == "step":
        return f"step {number}"
    return f"{_UNSPOKEN if mention.kind == 'null' else Spelling(document).mention(mention)} ({number})"
