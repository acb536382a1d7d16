"""One document model for recipes and dialogues. Ranges are half-open word offsets into the document."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, get_args

from storage.errors import PipelineError

Kind = Literal["phrase", "step", "null"]
Range = tuple[int, int]
End = Literal["dish", "discarded"]

ENTITY_TYPE = "type"
"""In a mention's `meta`: the class that its corpus gives it, such as `Reagent`."""

INGREDIENTS = "ingredients"
"""In a recipe's `meta`: the lines of its ingredient list, which give no words."""

SUBHEADINGS = "subheadings"
"""In the `meta` of a recipe whose ingredient list has them. `ingredients` has the subheading of each line, and `steps`
pairs of a character of `text` and the subheading that starts there."""

TITLE = "title"
"""In a recipe's `meta`: its dish."""

TAKEN_FOR = "taken_for"
"""In the `meta` of a document for which a bundled model was chosen: its genre, such as `recipe` or `prose`."""

KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True, slots=True)
class Sentence:
    """A recipe's step or an utterance: the document's words from `start` up to, but not including, `end`."""

    start: int
    end: int

    time: tuple[float, float] | None = None
    """The start and the end of its video segment, in seconds."""

    speaker: str | None = None

    meta: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """What else its file said, such as its id or its other columns. No model reads it."""

    instruction: bool = True
    """False for speech that is no step, such as a greeting or a tip."""


@dataclass(frozen=True, slots=True)
class Mention:
    """What refers, or is referred to: the document's words from `start` up to, but not including, `end`."""

    start: int
    end: int

    kind: Kind = "phrase"
    """A `phrase`, a whole `step`, or an unspoken argument, a `null`. The last two cover their sentence."""

    parts: tuple[Range, ...] = ()
    """The ranges of a discontinuous phrase, which `start` and `end` enclose."""

    referring: bool = True
    """False for a markable such as the `it` of `it rains`, which is in no cluster."""

    probability: float | None = None
    """The model's confidence, if the mention was predicted."""

    meta: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """What else its file said, such as its id or its entity type. No model reads it."""


@dataclass(frozen=True, slots=True)
class Link:
    """One mention refers to another. `anaphor` and `antecedent` are indexes into the document's mentions."""

    anaphor: int
    antecedent: int

    relation: str
    """Any label, such as `coreference`, `near-identity` or `bridging`."""

    subtype: str | None = None
    """The corpus's own finer code, such as `BR1`."""

    probability: float | None = None
    """The model's confidence, if the link was predicted."""


@dataclass(frozen=True, slots=True)
class Transfer:
    """Where the result of a recipe's step goes. `step` is an index into the document's sentences."""

    step: int

    to: int | End
    """The later step that takes it, the finished `dish`, or `discarded` for what is thrown away."""

    probability: float | None = None
    """The model's confidence, if the transfer was predicted."""


@dataclass(frozen=True, slots=True)
class Action:
    """A node of a gold action graph, which holds however the recipe is cut into steps. `word` is its verb's index."""

    word: int

    successors: tuple[int, ...] = ()
    """The actions that take its result, as indexes into the document's actions."""


@dataclass(frozen=True)
class Document:
    """A recipe, a dialogue or any other text, with its annotation. Lists may be given for its tuples."""

    id: str
    words: tuple[str, ...]

    sentences: tuple[Sentence, ...]
    """They cover all the words, in order."""

    mentions: tuple[Mention, ...] = ()

    links: tuple[Link, ...] = ()
    """The annotation of recipes, and of any corpus that has labelled relations."""

    clusters: tuple[tuple[int, ...], ...] = ()
    """The annotation of coreference: for each entity, the indexes of its mentions."""

    video: str | None = None
    """The id of the video into which the sentences' times point."""

    language: str | None = None
    """A tag such as `en`."""

    split_antecedents: tuple[tuple[int, int], ...] = ()
    """Pairs of indexes into `clusters`: a plural, and one of its members."""

    text: str | None = None
    """The raw text from which the words were cut, if there was one."""

    offsets: tuple[Range, ...] = ()
    """Each word's characters in `text`."""

    source: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """Of a prediction: which model made it, and whether that saw the document in training."""

    meta: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """What else its file said, such as a recipe's `title` and `ingredients`. No model reads it."""

    flow: tuple[Transfer, ...] = ()
    """Where the result of each step goes. A step has several transfers if a part is reserved or thrown away, and none
    if it handles no food."""

    actions: tuple[Action, ...] = ()
    """The flow between single verbs, in the order of the text, if a corpus gives that."""

    def __post_init__(self) -> None:
        # Callers pass lists as often as tuples; equal documents must compare equal either way.
        if isinstance(self.words, str):
            raise PipelineError(f"Document '{self.id}': words must be a list of words, not one string.")
        for name in ("words", "sentences", "mentions", "links", "flow", "actions"):
            object.__setattr__(self, name, tuple(getattr(self, name)))
        for name in ("clusters", "split_antecedents", "offsets"):
            object.__setattr__(self, name, tuple(map(tuple, getattr(self, name))))
        problem = self._text_problem() or self._mention_problem() or self._reference_problem() or self._flow_problem()
        if problem:
            raise PipelineError(f"Document '{self.id}': {problem}.")

    @property
    def group(self) -> str:
        """The video, which translations share, or else the id. Splits keep a group together, with any copies."""
        return self.video or self.id

    def sentence_index(self, word: int) -> int:
        """The index of the sentence that holds a word."""
        return bisect_right(self._sentence_starts, word) - 1

    @cached_property
    def has_talk(self) -> bool:
        """Whether some sentence is marked as no step."""
        return not all(sentence.instruction for sentence in self.sentences)

    @cached_property
    def step_numbers(self) -> Mapping[int, int]:
        """The number that views show for each sentence, from 1, by its index. A recipe's talk has none."""
        steps = [index for index, sentence in enumerate(self.sentences) if sentence.instruction or self.clusters]
        return {index: number for number, index in enumerate(steps, start=1)}

    @cached_property
    def _sentence_starts(self) -> list[int]:
        return [sentence.start for sentence in self.sentences]

    def _text_problem(self) -> str | None:
        position = 0
        for index, sentence in enumerate(self.sentences):
            if sentence.start != position or sentence.end <= sentence.start:
                return f"sentence {index} covers {sentence.start}:{sentence.end}, but must hold words from {position}"
            position = sentence.end
        if position != len(self.words):
            return f"the sentences cover {position} words, but there are {len(self.words)}"
        if self.offsets and len(self.offsets) != len(self.words):
            return f"there are {len(self.offsets)} offsets for {len(self.words)} words"
        if any(not 0 <= start <= end <= len(self.text or "") for start, end in self.offsets):
            return "an offset lies outside the text"
        return None

    def _mention_problem(self) -> str | None:
        for index, mention in enumerate(self.mentions):
            if mention.kind not in KINDS:
                return f"mention {index} has kind '{mention.kind}', not one of {', '.join(KINDS)}"
            if not 0 <= mention.start < mention.end <= len(self.words):
                return f"mention {index} covers {mention.start}:{mention.end}, not a range of {len(self.words)} words"
            if any(not mention.start <= start < end <= mention.end for start, end in mention.parts):
                return f"mention {index} has a part outside its range"
            if mention.kind != "phrase":
                sentence = self.sentences[self.sentence_index(mention.start)]
                if (mention.start, mention.end) != (sentence.start, sentence.end):
                    return f"mention {index} is a {mention.kind}, so it must cover exactly one sentence"
        return None

    def _reference_problem(self) -> str | None:
        mentions = range(len(self.mentions))
        for index, link in enumerate(self.links):
            if link.anaphor not in mentions or link.antecedent not in mentions:
                return f"link {index} points outside the {len(mentions)} mentions"
            if not isinstance(link.relation, str) or not link.relation.strip():
                return f"link {index} has the relation {link.relation!r}, which is no label"
        for index, cluster in enumerate(self.clusters):
            if not cluster or any(member not in mentions for member in cluster):
                return f"cluster {index} is empty or points outside the {len(mentions)} mentions"
            if not all(self.mentions[member].referring for member in cluster):
                return f"cluster {index} holds a non-referring mention"
        clusters = range(len(self.clusters))
        if any(plural not in clusters or member not in clusters for plural, member in self.split_antecedents):
            return f"a split antecedent points outside the {len(clusters)} clusters"
        return None

    def _flow_problem(self) -> str | None:
        steps = range(len(self.sentences))
        for index, transfer in enumerate(self.flow):
            if transfer.step not in steps:
                return f"transfer {index} starts outside the {len(steps)} steps"
            if transfer.to not in get_args(End) and transfer.to not in steps[transfer.step + 1 :]:
                return f"transfer {index} goes to {transfer.to!r}, not to a later step, 'dish' or 'discarded'"
        actions = range(len(self.actions))
        for index, action in enumerate(self.actions):
            if not 0 <= action.word < len(self.words):
                return f"action {index} lies outside the {len(self.words)} words"
            if any(successor not in actions for successor in action.successors):
                return f"action {index} has a successor outside the {len(actions)} actions"
        return None
