"""Warn when an encoder that knows only English is given another language."""

from collections import Counter
from collections.abc import Iterable

from features.language.identification import unless_english
from storage.cache.identity import EncoderIdentity
from storage.document import Document
from storage.errors import name_some, warn

MULTILINGUAL_MODEL = "FacebookAI/xlm-roberta-base"


def warn_of_other_languages(documents: Iterable[Document], encoder: EncoderIdentity) -> None:
    if not encoder.english_only:
        return
    distinct = {(document.id, document.language, document.words): document for document in documents}
    ids = []
    languages = Counter[str]()
    for document in distinct.values():
        language = unless_english(document.language, document.words)
        if language:
            ids.append(document.id)
            languages[language] += 1
    if ids:
        counts = [f"{language}: {count}" for language, count in languages.most_common()]
        warn(
            f"The encoder {encoder.model} knows only English, but {len(ids)} of {len(distinct)} documents are in "
            f"another language ({name_some(counts)}; the first is {ids[0]}). Expect poor results for them, "
            f"or extract with a multilingual --text-model, such as {MULTILINGUAL_MODEL}, and train on that."
        )
