"""A whole model of your own: pipeline train CORPUS --cache cache --out model --preset own_model.py:OwnModel

It tags the words to find its mentions, then learns to link them, and decodes so that each food is used only once.
"""

from dataclasses import replace

import torch
from torch import nn
from torch.nn import functional

import pipeline
from pipeline import Excerpt, Link, Mention, Stage

OUTSIDE, BEGIN, INSIDE = range(3)
KINDS = ("step", "null", "phrase")
REACH = 60  # A link spans at most this many mentions, so that time grows with the length and not with its square.
FAR = 8  # Distances of this many sentences and more are not told apart.
THRESHOLDS = (0.15, 0.2, 0.25, 0.3, 0.35, 0.4)


class Tagger(nn.Module):
    """Finds the phrases by a tag on each word, and says of each sentence whether it has a null."""

    def __init__(self, settings, word_width):
        super().__init__()
        self.words = nn.Sequential(nn.Dropout(settings.dropout), nn.Linear(word_width, settings.width), nn.GELU())
        self.context = nn.Conv1d(settings.width, settings.width, kernel_size=3, padding=1)
        self.tags = nn.Linear(settings.width, 3)
        self.nulls = nn.Linear(settings.width, 1)

    def forward(self, document, vectors):
        words = self.words(vectors)  # [words, width]
        words = words + functional.gelu(self.context(words.T).T)
        sentences = torch.stack([words[sentence.start : sentence.end].amax(0) for sentence in document.sentences])
        return self.tags(words).cpu(), self.nulls(sentences).squeeze(1).cpu()  # [words, 3] and [sentences]

    def losses(self, document, vectors):
        tags = torch.full([len(document.words)], OUTSIDE)
        has_null = torch.zeros(len(document.sentences))
        for mention in document.mentions:
            if mention.kind == "phrase":
                tags[mention.start] = BEGIN
                tags[mention.start + 1 : mention.end] = INSIDE
            elif mention.kind == "null":
                has_null[document.sentence_index(mention.start)] = 1
        tag_logits, null_logits = self(document, vectors)
        return {
            "phrases": functional.cross_entropy(tag_logits, tags),
            "nulls": functional.binary_cross_entropy_with_logits(null_logits, has_null),
        }

    def find(self, document, vectors):
        tag_logits, null_logits = self(document, vectors)
        tags = tag_logits.argmax(1).tolist()
        mentions = []
        for sentence, null_logit in zip(document.sentences, null_logits, strict=True):
            if null_logit > 0:
                mentions.append(Mention(sentence.start, sentence.end, "null"))
            for word in range(sentence.start, sentence.end):
                in_phrase = word > sentence.start and tags[word - 1] != OUTSIDE
                if tags[word] == INSIDE and in_phrase:
                    mentions[-1] = replace(mentions[-1], end=word + 1)
                elif tags[word] != OUTSIDE:
                    mentions.append(Mention(word, word + 1))
        return mentions


class Linker(nn.Module):
    """Scores each pair of a mention and something in an earlier sentence: is it a link, and of which relation?"""

    def __init__(self, settings, word_width, labels):
        super().__init__()
        width = settings.width
        self.labels = labels
        self.words = nn.Sequential(nn.Dropout(settings.dropout), nn.Linear(word_width, width))
        self.span = nn.Sequential(nn.Dropout(settings.dropout), nn.Linear(3 * width, width))
        self.kinds = nn.Embedding(len(KINDS), width)
        self.distances = nn.Embedding(FAR + 1, width)
        self.same_word = nn.Embedding(2, width)
        self.score = nn.Sequential(
            nn.Dropout(settings.dropout), nn.Linear(4 * width, width), nn.GELU(), nn.Linear(width, 1 + len(labels))
        )

    def forward(self, document, vectors, mentions):
        """The candidates as [anaphor, antecedent], and their logits: [pairs, 1 + labels]."""
        device = vectors.device
        sentences = torch.tensor([document.sentence_index(mention.start) for mention in mentions])
        kinds = torch.tensor([KINDS.index(mention.kind) for mention in mentions])
        distances = sentences[:, None] - sentences  # [mentions, mentions]
        is_candidate = (distances > 0) & (kinds != KINDS.index("step"))[:, None]
        pairs = is_candidate.triu(-REACH).nonzero()  # [pairs, 2]
        later, earlier = pairs.T

        words = self.words(vectors)  # [words, width]
        means = torch.stack([words[mention.start : mention.end].mean(0) for mention in mentions])
        lasts = words[[mention.end - 1 for mention in mentions]]
        verbs = words[[document.sentences[index].start for index in sentences]]
        spans = (self.span(torch.cat([means, lasts, verbs], dim=1)) + self.kinds(kinds.to(device))).tanh()

        last_words = [document.words[mention.end - 1].lower() for mention in mentions]
        word_numbers = torch.tensor([last_words.index(word) for word in last_words])
        same_word = (word_numbers[later] == word_numbers[earlier]).long()
        clues = self.distances(distances[later, earlier].clamp(max=FAR).to(device))
        clues = clues + self.same_word(same_word.to(device))
        logits = self.score(torch.cat([spans[later], spans[earlier], spans[later] * spans[earlier], clues], dim=1))
        return pairs.tolist(), logits.cpu()

    def losses(self, document, vectors):
        mentions = with_steps(document, document.mentions)
        places = {place(mention): index for index, mention in enumerate(mentions)}
        gold = {}
        for link in document.links:
            anaphor, antecedent = document.mentions[link.anaphor], document.mentions[link.antecedent]
            if link.relation in self.labels:
                gold[places[place(anaphor)], places[place(antecedent)]] = self.labels.index(link.relation)

        pairs, logits = self(document, vectors, mentions)
        relations = torch.tensor([gold.get(tuple(pair), -1) for pair in pairs], dtype=torch.long)
        is_link = relations >= 0
        of_links = functional.binary_cross_entropy_with_logits(logits[:, 0], is_link.float(), reduction="sum")
        of_relations = functional.cross_entropy(logits[is_link, 1:], relations[is_link], reduction="sum")
        return {"links": of_links / len(mentions), "relations": of_relations / len(mentions)}

    def decode(self, document, vectors, mentions, threshold):
        """The likeliest links come first. A food that has gone into one step cannot go into another."""
        pairs, logits = self(document, vectors, mentions)
        probabilities = logits[:, 0].sigmoid()
        links, used = [], set()
        for index in probabilities.argsort(descending=True).tolist():
            anaphor, antecedent = pairs[index]
            probability = round(probabilities[index].item(), 4)
            if probability < threshold:
                break
            if antecedent not in used:
                used.add(antecedent)
                relation = self.labels[logits[index, 1:].argmax()]
                links.append(Link(anaphor, antecedent, relation, probability=probability))
        return sorted(links, key=lambda link: (link.anaphor, link.antecedent))


class OwnModel(pipeline.Resolver):
    task = "links"
    threshold_names = ("link",)

    class Settings(pipeline.Resolver.Settings):
        width: int = 96  # Now `--set width=32` works, and so does `width` as an axis of a grid.
        dropout: float = 0.3
        tagger_epochs: int = 6
        epochs: int = 10

    def __init__(self, settings, inputs):
        super().__init__(settings, inputs)
        self.tagger = Tagger(settings, inputs.word_width)
        self.linker = Linker(settings, inputs.word_width, inputs.scheme.labels)
        self.thresholds = {"link": 0.3}

    def stages(self, train, dev, features):
        def stage(name, network, metric, epochs):
            def loss(indexes):
                """Named losses are added up for training, and told apart in the events."""
                parts = [network.losses(train[index], vectors_of(train[index], features)) for index in indexes]
                return {name: sum(part[name] for part in parts) / len(parts) for name in parts[0]}

            return Stage(
                name=name,
                network=network,
                sizes=[len(document.words) for document in train],
                loss=loss,
                dev_score=lambda: self.f1(dev, features, metric, self.thresholds["link"]),
                epochs=epochs,
            )

        yield [stage("tagger", self.tagger, "mentions", self.settings.tagger_epochs)]
        # The tagger is trained by now, so the linker's epoch is chosen on the mentions that it will be given.
        yield [stage("linker", self.linker, "links", self.settings.epochs)]

    def choose_thresholds(self, dev, features):
        return {"link": max(THRESHOLDS, key=lambda threshold: self.f1(dev, features, "links", threshold))}

    def resolve(self, documents, features, given):
        given = given or [None] * len(documents)
        return [
            self.annotate(document, features, mentions, self.thresholds["link"])
            for document, mentions in zip(documents, given, strict=True)
        ]

    def annotate(self, document, features, given, threshold):
        vectors = vectors_of(document, features)
        mentions = with_steps(document, self.tagger.find(document, vectors) if given is None else given)
        return replace(document, mentions=mentions, links=self.linker.decode(document, vectors, mentions, threshold))

    def f1(self, dev, features, metric, threshold):
        predicted = [self.annotate(document, features, None, threshold) for document in dev]
        return pipeline.score(dev, predicted).to_json()[metric]["f1"]


def vectors_of(document, features):
    """[words, word_width]."""
    return features([Excerpt(document, document.sentences)]).words


def with_steps(document, mentions):
    """The mentions and the whole steps, which can be antecedents too, in the order of the text."""
    steps = [Mention(sentence.start, sentence.end, "step") for sentence in document.sentences]
    return sorted([*steps, *(mention for mention in mentions if mention.kind != "step")], key=place)


def place(mention):
    return mention.start, -mention.end, KINDS.index(mention.kind)
