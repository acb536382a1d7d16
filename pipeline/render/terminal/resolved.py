"""A document with each anaphor's antecedents written in place: `bake [the dough ← step 3]`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from rich.text import Text

from pipeline.render.terminal import messages
from storage.document import Document, Mention
from storage.spelling import Spelling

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


def _antecedents(document: Document) -> _Antecedents:
    """A member of a cluster points to the cluster's first mention."""
    mentions = document.mentions
    antecedents = defaultdict(list)
    for link in document.links:
        antecedents[mentions[link.anaphor]].append((mentions[link.antecedent], str(link.relation)))
    for cluster in () if document.links else document.clusters:
        first, *later = sorted((mentions[member] for member in cluster), key=lambda mention: mention.start)
        for mention in later:
            antecedents[mention].append((first, ""))
    return antecedents


def _sentence(document: Document, index: int, antecedents: _Antecedents) -> Iterator[Text]:
    sentence = document.sentences[index]
    here = [anaphor for anaphor in antecedents if anaphor.start < sentence.end and sentence.start < anaphor.end]
    # Inner brackets close first.
    phrases = sorted((anaphor for anaphor in here if anaphor.kind == "phrase"), key=lambda m: (m.end, -m.start))
    unspoken = [anaphor for anaphor in here if anaphor.kind != "phrase"]

    def closing(anaphor: Mention) -> Text:
        names = ", ".join(_explained(document, antecedent, antecedents) for antecedent, _ in antecedents[anaphor])
        return messages.plain(f" ← {names}]", "cyan")

    spelling = Spelling(document)
    if sentence.speaker:
        yield messages.plain(f"{sentence.speaker}: ", "bold")
    for word in range(sentence.start, sentence.end):
        yield messages.plain(spelling.before(word))
        yield Text("[" * sum(anaphor.start == word for anaphor in phrases), "cyan")
        yield messages.plain(spelling.word(word))
        yield from (closing(anaphor) for anaphor in phrases if anaphor.end == word + 1)
    for anaphor in unspoken:
        yield Text.assemble(" ", ("[", "cyan"), _UNSPOKEN, closing(anaphor))
    yield messages.plain(spelling.after(sentence.end - 1))
    relations = ["/".join(dict.fromkeys(relation for _, relation in antecedents[a])) for a in phrases + unspoken]
    if any(relations):
        yield Text(f"  ({', '.join(relations)})", "dim")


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
    words = _UNSPOKEN if mention.kind == "null" else Spelling(document).phrase(mention.start, mention.end)
    return f"{words} ({number})"
