"""The spaCy component `anaphora`, which spaCy finds by its entry point."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from spacy.language import Language
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc, Token
from spacy.util import minibatch

import pipeline
from heads.tasks import CLUSTERS


@Language.factory(
    "anaphora",
    default_config={"model": "dialogue", "prefix": "coref_clusters", "threshold": None, "device": "auto"},
    assigns=["doc.spans"],
)
class Anaphora:
    """Puts each cluster of several mentions in `doc.spans`, as `coref_clusters_1` and so on, in the text's order.

    The model reads spaCy's own tokens and sentences, so it is given documents and not text.
    """

    def __init__(self, nlp: Language, name: str, model: str, prefix: str, threshold: float | None, device: str) -> None:
        self.name = name
        self._prefix = prefix
        self._threshold = threshold
        self._model = pipeline.load(model, device=device)
        if self._model.record.origin.task != CLUSTERS.name:
            raise pipeline.PipelineError(
                f"The model {model} predicts links, and spaCy needs one that predicts clusters."
            )

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        for docs in minibatch(stream, batch_size):
            documents = tuple(_as_document(doc, str(number)) for number, doc in enumerate(docs))
            resolved = self._model.predict(pipeline.Corpus(documents), threshold=self._threshold)
            for doc, document in zip(docs, resolved, strict=True):
                self._annotate(doc, document)
                yield doc

    def _annotate(self, doc: Doc, document: pipeline.Document) -> None:
        for key in list(doc.spans):  # Those of an earlier run, which may have found more clusters.
            if re.fullmatch(rf"{re.escape(self._prefix)}_\d+", key):
                del doc.spans[key]

        words = _words(doc)
        token_ranges = [(words[mention.start].i, words[mention.end - 1].i + 1) for mention in document.mentions]
        clusters = [sorted(token_ranges[index] for index in cluster) for cluster in document.clusters]
        clusters = sorted(ranges for ranges in clusters if len(ranges) > 1)
        for number, ranges in enumerate(clusters, 1):
            doc.spans[f"{self._prefix}_{number}"] = [doc[start:end] for start, end in ranges]


def _words(doc: Doc) -> list[Token]:
    return [token for token in doc if not token.is_space]


def _as_document(doc: Doc, id: str) -> pipeline.Document:
    """With any speakers in `token._.speaker`."""
    words = _words(doc)
    has_speakers = Token.has_extension("speaker")
    speakers = [word._.speaker if has_speakers else None for word in words]
    bounds = pairwise([*_sentence_starts(doc, words, speakers), len(words)])
    sentences = tuple(pipeline.Sentence(start, end, speaker=speakers[start]) for start, end in bounds)
    return pipeline.Document(id, tuple(word.text for word in words), sentences)


def _sentence_starts(doc: Doc, words: Sequence[Token], speakers: Sequence[str | None]) -> list[int]:
    """Those of the doc, or else of spaCy's rules, and one at each change of speaker."""
    if doc.has_annotation("SENT_START"):
        opens_sentence = [bool(token.is_sent_start) for token in doc]
    else:
        [opens_sentence] = Sentencizer().predict([doc])

    starts = [0] if words else []
    for position in range(1, len(words)):
        # The token that opens a sentence may be white space before its first word.
        tokens_since_last_word = slice(words[position - 1].i + 1, words[position].i + 1)
        if any(opens_sentence[tokens_since_last_word]) or speakers[position] != speakers[position - 1]:
            starts.append(position)
    return starts
