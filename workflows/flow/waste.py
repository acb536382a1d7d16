"""What a recipe throws away: which mentions name it, and which steps do nothing else."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from features.language import discarding
from features.language.discarding import Removal
from features.language.ingredients import food_words, stems
from features.language.objects import is_only_verb, spoken_object, step_words
from storage.document import Document
from storage.lexicon import THING_PRONOUNS, word_set
from storage.spelling import Spelling

_BETWEEN_OBJECTS = word_set(", / & all and any or")
_KEEPING = word_set("aside keep reserve reserving save")
_WORDS_THAT_NARROW = word_set("that which")


@dataclass(frozen=True)
class Discard:
    """Something that leaves a recipe in a step, and so does not reach the dish. It may have no `name`."""

    step: int
    name: str
    saved: bool = False
    """Whether it is kept for another dish."""

    @property
    def label(self) -> str:
        fate = "saved for another use" if self.saved else "discarded"
        return f"{fate}: {self.name}" if self.name else f"something is {fate}"


class Waste:
    """The words of a step say what goes. A predicted or gold flow adds the steps whose words do not."""

    def __init__(self, document: Document, texts: Sequence[str], in_step: Sequence[Sequence[int]]) -> None:
        self._document = document
        self._texts = texts
        self._phrases = [[index for index in mentions if texts[index]] for mentions in in_step]
        self._anaphors = {link.anaphor for link in document.links}
        self._earlier: defaultdict[str, list[int]] = defaultdict(list)
        """By the word that names their food, the phrases of the steps so far."""

        self.discards: list[Discard] = []
        self.named: set[int] = set()
        """The mentions by which steps throw something away."""
        self.gone_after: dict[int, int] = {}
        """For these and for earlier mentions of the same food, the last step that has it."""
        self.just_removed: dict[int, list[int]] = {}
        """For a step such as `discard them`, the mentions of what was taken out before it."""
        self.dead_ends: set[int] = set()
        """The steps that only throw something away, and so pass nothing on."""

        thrown = {transfer.step for transfer in document.flow if transfer.to == "discarded"}
        going_on = {transfer.step for transfer in document.flow if transfer.to != "discarded"}
        for step in document.step_numbers:
            self._read_step(step, is_thrown=step in thrown)
            has_discard = bool(self.discards) and self.discards[-1].step == step
            if has_discard and step in thrown - going_on:
                self.dead_ends.add(step)
            if step in thrown and not has_discard and not self._is_discarded_next(step):
                self.discards.append(Discard(step, ""))
            for index in self._phrases[step]:
                self._earlier[self._food(index)].append(index)

    def has_gone(self, index: int, step: int) -> bool:
        """Whether what a mention names was thrown away before a step."""
        return self.gone_after.get(index, step) < step

    @cached_property
    def _last_steps(self) -> dict[str, int]:
        """For the stem of each word, the last step that has it."""
        document = self._document
        return {
            stem: document.sentence_index(place) for place, word in enumerate(document.words) for stem in stems(word)
        }

    def _read_step(self, step: int, *, is_thrown: bool) -> None:
        words = step_words(self._document, step)
        for removal in discarding.find_removals(words):
            objects = self._objects(step, removal)
            if removal.manner == "removed":
                objects = [index for index in objects if self._is_left_out(index, step, is_thrown=is_thrown)]
                if not objects or self._is_discarded_next(step):
                    continue
            elif removal.manner == "poured off" and self._is_kept(step):
                continue
            elif removal.manner != "poured off" and is_only_verb(words, removal.verb):
                self.dead_ends.add(step)

            name = ", ".join(map(self._full_name, objects)) or self._unmarked_object(step, removal)
            if not name or name.lower() in THING_PRONOUNS["en"]:
                objects = self._removed_before(step, removal)
                name = ", ".join(self._texts[index] for index in objects)
                if step in self.dead_ends:
                    self.just_removed[step] = objects
            self.discards.append(Discard(step, name, saved=removal.manner == "saved"))
            for index in objects:
                self._throw_away(index, step)

    def _throw_away(self, index: int, step: int) -> None:
        self.named.add(index)
        self.gone_after[index] = step
        if self._is_narrowed(index):
            return
        for earlier in reversed(self._earlier[self._food(index)]):
            text = self._texts[earlier]
            if self.has_gone(earlier, step) or not discarding.names_all_of(self._texts[index], text):
                break
            self.gone_after[earlier] = step
            is_first_mention = earlier not in self._anaphors and not text.lower().startswith("the ")
            if is_first_mention:  # Any water before this `salted water` was other water.
                break

    def _is_narrowed(self, index: int) -> bool:
        """As `any mussels` is by `that stay shut`."""
        end = self._document.mentions[index].end
        return not _WORDS_THAT_NARROW.isdisjoint(self._document.words[end : end + 1])

    def _full_name(self, index: int) -> str:
        """A phrase's words, with the rest of its step if that narrows it."""
        if not self._is_narrowed(index):
            return self._texts[index]
        start = self._document.mentions[index].start
        step = self._document.sentences[self._document.sentence_index(start)]
        return Spelling(self._document).phrase(start, step.end)

    def _objects(self, step: int, removal: Removal) -> list[int]:
        """The phrases that are listed right after the verb."""
        words = self._document.words
        position = self._document.sentences[step].start + removal.object
        objects = []
        for index in self._phrases[step]:
            mention = self._document.mentions[index]
            if mention.start >= position and _BETWEEN_OBJECTS.issuperset(words[position : mention.start]):
                objects.append(index)
                position = mention.end
        return objects

    def _unmarked_object(self, step: int, removal: Removal) -> str:
        """The words of an object that is no mention."""
        length = len(spoken_object(step_words(self._document, step)[removal.object :]))
        start = self._document.sentences[step].start + removal.object
        return Spelling(self._document).phrase(start, start + length) if length else ""

    def _removed_before(self, step: int, removal: Removal) -> list[int]:
        """What `discard` acts on in `remove the bay leaf and discard`."""
        for earlier_step in range(step, max(step - 2, -1), -1):
            for earlier in discarding.find_removals(step_words(self._document, earlier_step)):
                if earlier.manner == "removed" and (earlier_step, earlier.verb) < (step, removal.verb):
                    return self._objects(earlier_step, earlier)
        return []

    def _is_left_out(self, index: int, step: int, *, is_thrown: bool) -> bool:
        """Whether something that a step only takes out is never used."""
        text, food = self._texts[index], self._food(index)
        if not food or self._last_steps.get(food, step) > step or self._is_kept(step):
            return False
        was_cooked = bool(self._earlier[food])  # `toast the seeds`, and then `remove the seeds`
        is_part = not was_cooked and (is_thrown or discarding.is_waste(text))
        names = [text, *(self._texts[earlier] for earlier in self._earlier[food])]  # `the thyme` was `thyme sprigs`.
        return is_part or any(map(discarding.is_flavouring, names))

    def _is_kept(self, step: int) -> bool:
        """As in `remove the seeds and set aside`, or `and toast them`."""
        following = self._following(step)
        is_taken_up = "them" in following[1:2] and not self._is_discarded_next(step)
        return is_taken_up or not _KEEPING.isdisjoint([*step_words(self._document, step), *following[:3]])

    def _is_discarded_next(self, step: int) -> bool:
        """Whether the next step is a bare `discard` or `throw it away`."""
        following = self._following(step)
        for removal in discarding.find_removals(following):
            named = spoken_object(following[removal.object :])
            if removal.manner == "discarded" and THING_PRONOUNS["en"].issuperset(named):
                return True
        return False

    def _following(self, step: int) -> list[str]:
        return step_words(self._document, step + 1) if step + 1 < len(self._phrases) else []

    def _food(self, index: int) -> str:
        """The word that names a phrase's food, or the part of it: `seed` in `the seeds of the melon`."""
        text = self._texts[index]
        words = food_words(text.partition(" of ")[0] if discarding.is_waste(text) else text)
        return words[-1] if words else ""
