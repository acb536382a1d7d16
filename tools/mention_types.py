"""Label the mentions of training recipes as food, tools and so on, from the table in `labels/mention-types.toml`."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import replace

from features.language.ingredients import words_up_to_head
from pipeline import Document, Mention, Sentence
from storage.document import ENTITY_TYPE
from tools.labels import LABELS

_TABLE = tomllib.loads((LABELS / "mention-types.toml").read_text("utf-8"))
MENTION_TYPES = tuple(_TABLE)
_CUTS = ("chunk", "cube", "half", "piece", "ring", "slice", "strip", "wedge")
"""`thin slices` are a part, but `apple slices` name a food."""
_WORD_OR_BRACKET = re.compile(r"[][]|'?[\w-]+?(?=n't)|n't|'?[\w-]+")


def with_types(documents: Iterable[Document]) -> list[Document]:
    """Each phrase whose head word is in the table gets its type."""
    types = {word: name for name, words in _TABLE.items() for word in words.split()}
    typed = []
    for document in documents:
        mentions = [_with_type(mention, document, types) for mention in document.mentions]
        typed.append(replace(document, mentions=tuple(mentions)))
    return typed


def _with_type(mention: Mention, document: Document, types: Mapping[str, str]) -> Mention:
    if mention.kind != "phrase":
        return mention
    words = words_up_to_head(" ".join(document.words[mention.start : mention.end]))
    last_two, last = "_".join(words[-2:]), "_".join(words[-1:])
    name = types.get(last_two) or types.get(last)
    if last in _CUTS and len(words) > 1 and types.get(words[-2]) == "food":
        name = "food"
    return replace(mention, meta={**mention.meta, ENTITY_TYPE: name}) if name else mention


def spoken_remarks() -> list[Document]:
    """What cooks say between their steps. Written recipes name few things that are neither food nor tools."""
    paragraphs = (LABELS / "remarks.txt").read_text("utf-8").split("\n\n")
    return [_from_brackets(f"remarks-{number}", text) for number, text in enumerate(paragraphs, start=1)]


def _from_brackets(name: str, text: str) -> Document:
    """A sentence for each line, and a mention for each pair of brackets."""
    words: list[str] = []
    sentences = []
    mentions = []
    for line in text.splitlines():
        sentence_start = mention_start = len(words)
        for token in _WORD_OR_BRACKET.findall(line):
            if token == "[":
                mention_start = len(words)
            elif token == "]":
                mentions.append(Mention(mention_start, len(words)))
            else:
                words.append(token)
        sentences.append(Sentence(sentence_start, len(words)))
    return Document(name, tuple(words), tuple(sentences), tuple(mentions), source={"labels": "model-labelled"})
