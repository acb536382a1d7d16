"""Write a caption's steps as a cookbook would, keeping their annotation."""

from dataclasses import replace

from pipeline import Document, Mention


def punctuated(document: Document, *, commas: bool) -> Document:
    """Each step gets a capital and a full stop. With `commas`, one also goes between two phrases that touch."""
    comma_places = _joints(document) if commas else set()
    words: list[str] = []
    new_places = []  # for each of the document's words, its place among `words`
    steps = []
    for step in document.sentences:
        start = len(words)
        for place in range(step.start, step.end):
            word = document.words[place]
            if place == step.start:
                word = word[:1].upper() + word[1:]
            elif place in comma_places:
                words.append(",")
            new_places.append(len(words))
            words.append(word)
        if words[-1] != ".":
            words.append(".")
        steps.append(replace(step, start=start, end=len(words)))

    def moved(mention: Mention) -> Mention:
        if mention.kind == "phrase":
            return replace(mention, start=new_places[mention.start], end=new_places[mention.end - 1] + 1)
        step = steps[document.sentence_index(mention.start)]
        return replace(mention, start=step.start, end=step.end)

    mentions = tuple(map(moved, document.mentions))
    return replace(document, words=tuple(words), sentences=tuple(steps), mentions=mentions, text=None, offsets=())


def _joints(document: Document) -> set[int]:
    """The places at which one phrase ends and another starts, outside any longer phrase."""
    phrases = [mention for mention in document.mentions if mention.kind == "phrase"]
    starts = {phrase.start for phrase in phrases}
    ends = {phrase.end for phrase in phrases}
    inside = {place for phrase in phrases for place in range(phrase.start + 1, phrase.end)}
    return (starts & ends) - inside
