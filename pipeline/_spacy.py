"""The spaCy component `anaphora`, which spaCy finds by its entry point."""

from collections.abc import Iterable, Iterator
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
    """Puts each cluster of several mentions in `doc.spans`, as `coref_clusters_1` and so on, in the text's order."""

    def __init__(self, nlp: Language, name: str, model: str, prefix: str, threshold: float | None, device: str) -> None:
        self.name, self._prefix, self._threshold = name, prefix, threshold
        self._model = pipeline.load(model, device=device)
        if self._model.record.origin.task != CLUSTERS.name:
            raise pipeline.PipelineError(
                f"The model {model} predicts links, and spaCy needs one that predicts clusters."
            )

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        for docs in minibatch(stream, batch_size):
            tokens = [[token for token in doc if not token.is_space] for doc in docs]
            documents = [_document(str(number), *each) for number, each in enumerate(zip(docs, tokens, strict=True))]
            resolved = self._model.predict(pipeline.Corpus(tuple(documents)), threshold=self._threshold)
            for doc, own, document in zip(docs, tokens, resolved, strict=True):
                self._annotate(doc, own, document)
                yield doc

    def _annotate(self, doc: Doc, tokens: list[Token], document: pipeline.Document) -> None:
        for key in [key for key in doc.spans if key.removeprefix(f"{self._prefix}_").isdigit() and not key.isdigit()]:
            del doc.spans[key]
        ranges = [(tokens[mention.start].i, tokens[mention.end - 1].i + 1) for mention in document.mentions]
        clusters = sorted(sorted(ranges[index] for index in each) for each in document.clusters if len(each) > 1)
        for number, cluster in enumerate(clusters, 1):
            doc.spans[f"{self._prefix}_{number}"] = [doc[start:end] for start, end in cluster]


def _document(id: str, doc: Doc, tokens: list[Token]) -> pipeline.Document:
    """With the sentences of the doc, or else of spaCy's rules, and any speakers in `token._.speaker`."""
    if doc.has_annotation("SENT_START"):
        opens = [bool(token.is_sent_start) for token in doc]
    else:
        [opens] = Sentencizer().predict([doc])
    speakers = [token._.speaker if Token.has_extension("speaker") else None for token in tokens]
    starts = [
        at
        for at, token in enumerate(tokens)
        if not at or any(opens[tokens[at - 1].i + 1 : token.i + 1]) or speakers[at] != speakers[at - 1]
    ]
    sentences = [pipeline.Sentence(a, b, speaker=speakers[a]) for a, b in pairwise([*starts, len(tokens)])]
    return pipeline.Document(id, tuple(token.text for token in tokens), tuple(sentences))
