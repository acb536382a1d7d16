"""Warn when an encoder that knows only English is given another language."""

import re
from collections import Counter
from collections.abc import Iterable

from features.language.identification import unless_english
from storage.cache.identity import EncoderIdentity
from storage.document import Document
from storage.errors import name_some, warn

MULTILINGUAL_MODEL = "FacebookAI/xlm-roberta-base"

_ENGLISH_MODELS = re.compile(r"([\w-]+/)?((distil)?bert-(base|large)-(un)?cased|(distil)?roberta-(base|large))")
"""For caches and models that were written without the verdict on their encoder."""


def warn_of_other_languages(documents: Iterable[Document], encoder: EncoderIdentity) -> None:
    english_only = encoder.english_only
    if not (_ENGLISH_MODELS.fullmatch(encoder.model) if english_only is None else english_only):
        return
    distinct = {(document.id, document.language, document.words): document for document in documents}.values()
    if others := [(document.id, language) for document in distinct if (language := other_language(document))]:
        languages = [f"{name}: {count}" for name, count in Counter(name for _, name in others).most_common()]
        warn(
            f"The encoder {encoder.model} knows only English, but {len(others)} of {len(distinct)} documents are in "
            f"another language ({name_some(languages)}; the first is {others[0][0]}). Expect poor results for them, "
            f"or extract with a multilingual --text-model, such as {MULTILINGUAL_MODEL}, and train on that."
        )


def other_language(document: Document) -> str | None:
    return unless_english(document.language, document.words)
