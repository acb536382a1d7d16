"""Find each argument's words in its step, since the files give a mention's text and not its position."""

from collections.abc import Sequence

from storage.document import Range
from storage.formats.recipe_vtt.arguments import Argument
from storage.formats.textfile import TextFile
from storage.formats.tokenizer import split_words


def place(file: TextFile, arguments: Sequence[Argument], words: Sequence[str], verb: str) -> dict[int, Range]:
    """The range in `words` of each argument that occurs there, by the argument's index.

    A text that occurs more than once takes a place outside the other mentions and the verb, and then the first one
    after the argument that is listed before it, unless its label says which.
    """
    choices = {
        index: occurrences(argument.text, words) for index, argument in enumerate(arguments) if not argument.is_null
    }
    placed: dict[int, Range] = {}
    for index, places in choices.items():
        argument = arguments[index]
        if argument.occurrence is None or not places:
            continue
        if 1 <= argument.occurrence <= len(places):
            placed[index] = places[argument.occurrence - 1]
        else:
            file.fault(argument.line, f"'{argument.text}' has no occurrence @{argument.occurrence} in the step")

    verb_places = occurrences(verb, words)[:1]
    unplaced = [index for index in choices if index not in placed]
    # Those with one place go first, and then the longer ones, since they decide where the others can be.
    for index in sorted(unplaced, key=lambda index: (len(choices[index]) > 1, -len(arguments[index].text))):
        argument = arguments[index]
        places = choices[index]
        if not places:
            file.fault(argument.line, f"{_why_unplaced(argument)}, and is left out")
            continue
        earlier = [other for other in placed if other < index]
        previous_end = placed[max(earlier)][1] if earlier else 0
        taken = list(placed.values())
        chosen = min(
            places,
            key=lambda span: (
                overlaps(span, taken),
                span in taken,
                overlaps(span, verb_places),
                span[0] < previous_end,
            ),
        )
        if len(places) > 1:
            times = f"{len(places)} times"
            file.fault(argument.line, f"'{argument.text}' occurs {times} in the step; word {chosen[0] + 1} is taken")
        elif overlaps(chosen, taken):
            file.fault(argument.line, f"'{argument.text}' occurs only within another mention")
        placed[index] = chosen
    return placed


def _why_unplaced(argument: Argument) -> str:
    if argument.text:
        return f"'{argument.text}' is not in the step's text"
    label = f"the label ({argument.id})" if argument.id else "a label"
    return f"{label} has no text or NULL before it"


def occurrences(text: str, words: Sequence[str]) -> list[Range]:
    """Where the words of a text stand among these, in any letter case."""
    folded = [_fold(word) for word in words]
    wanted = [_fold(word) for word in split_words(text)]
    if not wanted:
        return []
    spans = ((start, start + len(wanted)) for start, word in enumerate(folded) if word == wanted[0])
    return [(start, end) for start, end in spans if folded[start:end] == wanted]


def overlaps(span: Range, others: Sequence[Range]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)


def _fold(word: str) -> str:
    # Turkish pairs I with ı and İ with i, which casefold does not know.
    return word.casefold().replace("ı", "i").replace("i\u0307", "i")
