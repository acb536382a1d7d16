"""Tell which part of an ingredient list each step draws on, where subheadings such as `Crust` part the list."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from features.language.ingredients import is_equipment, matching_line, stems
from storage.document import INGREDIENTS, SUBHEADINGS, Document
from storage.lexicon import RECIPE_FUNCTION_WORDS, word_set
from storage.spelling import Spelling
from workflows.flow.references import References

_MAKING = word_set("for make making prepare preparing start")
_UNTELLING = RECIPE_FUNCTION_WORDS | _MAKING | word_set("ingredient optional step")
_WORDS_TO_A_NAME = 3
"""After `make`, as in `make the pie crust`."""


class IngredientList(NamedTuple):
    """Its `lines` without those of equipment, and the subheading of each, which may be empty."""

    lines: list[str]
    subheadings: list[str]

    def lines_under(self, subheading: str | None) -> set[int]:
        return {index for index, own in enumerate(self.subheadings) if own == subheading}


def ingredient_list(document: Document) -> IngredientList:
    written = _as_list(document.meta.get(INGREDIENTS))
    subheadings = _subheadings_of(document, "ingredients")
    if len(subheadings) != len(written):
        subheadings = [""] * len(written)
    foods = [index for index, line in enumerate(written) if not is_equipment(str(line))]
    return IngredientList([str(written[index]) for index in foods], [str(subheadings[index]) for index in foods])


def groups_of_steps(references: References, listed: IngredientList) -> list[str | None]:
    """For each step the subheading of its ingredients, or None if nothing tells.

    That is the one which the step stands under or names. Failing that, the foods of its sentence decide.
    """
    document = references.document
    groups: list[str | None] = [None] * len(document.sentences)
    names = list(dict.fromkeys(listed.subheadings))
    if len(names) < 2:
        return groups

    sentences = _sentences(document)
    fitting = [_fitting_lines(references, steps, listed) for steps in sentences]
    stated = _stated_groups(document, sentences, names)
    known = [group or _group_of_own_food(lines, listed) for group, lines in zip(stated, fitting, strict=True)]
    claimed: set[int] = set()
    for group, by_mention in zip(known, fitting, strict=True):
        claimed |= set().union(*by_mention) & listed.lines_under(group)

    previous = None
    for steps, group, by_mention in zip(sentences, known, fitting, strict=True):
        if group is None:
            free_lines = set().union(*by_mention) - claimed
            counts = Counter(listed.subheadings[line] for line in sorted(free_lines))
            group = max(counts, key=lambda name: (counts[name], name == previous), default=None)
            claimed |= free_lines & listed.lines_under(group)
        for step in steps:
            groups[step] = group
        previous = previous if group is None else group
    return groups


def _sentences(document: Document) -> list[list[int]]:
    """The steps of each written sentence."""
    spelling = Spelling(document)
    sentences: list[list[int]] = []
    for step, sentence in enumerate(document.sentences):
        goes_on = step > 0 and (spelling.before(sentence.start) or spelling.after(sentence.start - 1) == ",")
        if not goes_on:
            sentences.append([])
        sentences[-1].append(step)
    return sentences


def _fitting_lines(references: References, steps: Sequence[int], listed: IngredientList) -> list[set[int]]:
    """For each mention of these steps that may bring a food in, the line that it would be under each subheading."""
    groups = [listed.lines_under(name) for name in dict.fromkeys(listed.subheadings)]
    fitting = []
    mentions = [index for step in steps for index in references.in_step[step]]
    for index in mentions:
        if references.is_spoken(index) and not references.links[index]:
            lines = {matching_line(references.texts[index], listed.lines, (), group) for group in groups}
            fitting.append({line for line in lines if line is not None})
    return fitting


def _group_of_own_food(fitting: Sequence[set[int]], listed: IngredientList) -> str | None:
    """The subheading that has most of the foods which no other has."""
    counts = Counter(listed.subheadings[line] for lines in fitting if len(lines) == 1 for line in lines)
    return max(counts, key=lambda name: counts[name], default=None)


def _stated_groups(document: Document, sentences: Sequence[Sequence[int]], names: Sequence[str]) -> list[str | None]:
    """For each sentence, the subheading of the list that its own words name, or else the one that it stands under."""
    over_steps = _step_subheadings(document)
    stated = []
    for steps in sentences:
        start, end = document.sentences[steps[0]].start, document.sentences[steps[-1]].end
        group = _named_group(_words_of_purpose(document.words[start:end]), names)
        if group is None and document.offsets:
            count = bisect_right(over_steps, document.offsets[start][0], key=lambda pair: pair[0])
            group = _named_group(stems(over_steps[count - 1][1]), names) if count else None
        stated.append(group)
    return stated


def _words_of_purpose(words: Sequence[str]) -> list[str]:
    """Those that may say what a sentence makes: `for the crust`, `make the filling`, `the sauce ingredients`."""
    stemmed = stems(" ".join(words))
    purpose: list[str] = []
    for index, stem in enumerate(stemmed):
        if stem in _MAKING:
            purpose += stemmed[index + 1 : index + 1 + _WORDS_TO_A_NAME]
        elif stem == "ingredient":
            purpose += stemmed[max(index - 1, 0) : index]
    return purpose


def _named_group(words: Sequence[str], names: Sequence[str]) -> str | None:
    """The one subheading that these stems fit best."""
    by_fit: defaultdict[tuple[int, int], list[str]] = defaultdict(list)
    for name in names:
        own = set(stems(name)) - _UNTELLING
        if not own.isdisjoint(words):
            by_fit[len(own.intersection(words)), -len(own)].append(name)
    best = by_fit[max(by_fit)] if by_fit else []
    return best[0] if len(best) == 1 else None


def _step_subheadings(document: Document) -> list[tuple[int, str]]:
    pairs = []
    for entry in _subheadings_of(document, "steps"):
        match entry:
            case [int(start), str(name)]:
                pairs.append((start, name))
    return pairs


def _subheadings_of(document: Document, section: str) -> list[object]:
    subheadings = document.meta.get(SUBHEADINGS)
    return _as_list(subheadings.get(section)) if isinstance(subheadings, dict) else []


def _as_list(value: object) -> list[object]:
    """A file may hold anything in a document's `meta`."""
    return list(value) if isinstance(value, list | tuple) else []
