"""A whole model of your own: pipeline train CORPUS --cache cache --out model --preset word_pairs.py:WordPairs"""

from dataclasses import replace

import torch
from torch import nn

import pipeline
from pipeline import Excerpt, Link, Mention, Stage


class WordPairs(pipeline.Resolver):
    """Tags the last word of each mention, and links it to the latest tagged word that is the same."""

    task = "links"

    class Settings(pipeline.Resolver.Settings):
        width: int = 32

    def __init__(self, settings, inputs):
        super().__init__(settings, inputs)
        self.tagger = nn.Sequential(
            nn.Linear(inputs.word_width, settings.width), nn.ReLU(), nn.Linear(settings.width, 1)
        )

    def logits(self, document, features):
        vectors = features([Excerpt(document, document.sentences)])
        return self.tagger(vectors.words).squeeze(1).cpu()

    def loss(self, document, features):
        ends = [mention.end - 1 for mention in document.mentions if mention.kind == "phrase"]
        targets = torch.zeros(len(document.words))
        targets[ends] = 1
        return nn.functional.binary_cross_entropy_with_logits(self.logits(document, features), targets)

    def stages(self, train, dev, features):
        tagging = Stage(
            name="tagger",
            network=self.tagger,
            sizes=[len(document.words) for document in train],
            loss=lambda indexes: sum(self.loss(train[index], features) for index in indexes),
            dev_score=lambda: -sum(self.loss(document, features).item() for document in dev),
            epochs=self.settings.epochs,
        )
        yield [tagging]

    def resolve(self, documents, features, given):
        resolved = []
        for index, document in enumerate(documents):
            tagged = torch.nonzero(self.logits(document, features) > 0).flatten().tolist()
            mentions = given[index] if given else [Mention(word, word + 1) for word in tagged]
            links, latest = [], {}
            for number, mention in enumerate(mentions):
                word = document.words[mention.end - 1].lower()
                if word in latest:
                    links.append(Link(number, latest[word], "coreference"))
                latest[word] = number
            resolved.append(replace(document, mentions=mentions, links=links))
        return resolved
