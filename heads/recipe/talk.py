"""The talk head, which tells the steps of a narration from its greetings, tips and other talk."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from heads.batches import FeatureSource, Vectors, excerpts
from heads.crossing import device_of, fetched, to_cpu
from heads.settings import SpanSettings
from heads.thresholds import best_threshold, calibrated_threshold
from heads.trainer import Stage
from storage.document import Document

_TRAINING_WORDS = 100
_BLOCK_WORDS = 2000
_INPUTS_AT_FULL_RATE = 150
"""One linear layer over thousands of inputs overshoots at the rate of the deeper heads, so its rate falls with them."""
_USUAL_THRESHOLD = 0.3
"""Where no dev document has talk. A step that is lost costs a reader more than a remark that stays."""
_LEAST_SHARE = 0.01
_PENALTY = 0.1
"""On the squared weights. It spreads them over many inputs, which holds better for other speakers and recognisers."""


class TalkHead(nn.Module):
    """σ(w·g) is the probability of a step, where g is the mean of a sentence's words beside their maximum."""

    def __init__(self, input_width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(2 * input_width))
        self.bias = nn.Parameter(torch.zeros(()))

    def forward(self, vectors: Vectors) -> Tensor:
        """Logits, [sentences]."""
        sentences = vectors.words.split(vectors.lengths.tolist())  # [words, input_width] for each
        means = torch.stack([words.mean(0) for words in sentences])  # [sentences, input_width]
        peaks = torch.stack([words.amax(0) for words in sentences])
        peaks = peaks - peaks.mean(1, keepdim=True)  # All maxima rise with a sentence's length.
        return torch.cat([means, peaks], dim=1) @ self.weight + self.bias

    def probabilities(self, documents: Sequence[Document], features: FeatureSource) -> list[Tensor]:
        """For each document, [sentences]: of being a step."""

        def scored_blocks() -> Iterator[tuple[int, Tensor]]:
            for number, document in enumerate(documents):
                for excerpt in excerpts(document, _BLOCK_WORDS):
                    yield number, self(features([excerpt]))

        logits: list[list[Tensor]] = [[] for _ in documents]
        for number, of_block in fetched(device_of(self), scored_blocks()):
            logits[number].append(of_block)
        return [torch.cat(own).sigmoid() for own in logits]

    def mark_talk(self, documents: Sequence[Document], features: FeatureSource, threshold: float) -> list[Document]:
        """The documents, in which each sentence that is less likely than this to be a step is marked as talk."""
        marked = []
        for document, probabilities in zip(documents, self.probabilities(documents, features), strict=True):
            verdicts = zip(document.sentences, (probabilities >= threshold).tolist(), strict=True)
            sentences = [replace(sentence, instruction=is_step) for sentence, is_step in verdicts]
            marked.append(replace(document, sentences=tuple(sentences)))
        return marked


def talk_stages(
    head: TalkHead, train: Sequence[Document], dev: Sequence[Document], features: FeatureSource, settings: SpanSettings
) -> list[Stage]:
    """One stage, or none if no document has talk. One without talk may just lack the marks, so it teaches nothing."""
    narrations = [document for document in train if document.has_talk]
    if not narrations:
        return []
    dev_narrations = [document for document in dev if document.has_talk] or narrations
    examples = [excerpt for document in narrations for excerpt in excerpts(document, _TRAINING_WORDS)]
    if not head.weight.any():  # At its low rate, a new head would be slow to learn how common steps are.
        steps = sum(len(document.step_numbers) for document in narrations)
        share = steps / sum(len(document.sentences) for document in narrations)
        nn.init.constant_(head.bias, float(torch.tensor(share).logit(eps=_LEAST_SHARE)))

    def loss(indexes: Sequence[int]) -> Tensor:
        batch = [examples[index] for index in indexes]
        is_step = torch.tensor([float(sentence.instruction) for excerpt in batch for sentence in excerpt.sentences])
        logits, penalty = to_cpu((head(features(batch)), _PENALTY * head.weight.square().sum()))
        return functional.binary_cross_entropy_with_logits(logits, is_step) + penalty

    stage = Stage(
        name="talk head",
        network=head,
        sizes=[len(excerpt) for excerpt in examples],
        loss=loss,
        dev_score=lambda: best_threshold(*_verdicts(head, dev_narrations, features)).f1,
        epochs=settings.mention_epochs,
        rate_factor=min(_INPUTS_AT_FULL_RATE / len(head.weight), 1),
        reads=SpanSettings.model_fields.keys() - {"epochs"},
    )
    return [stage]


def step_threshold(head: TalkHead, dev: Sequence[Document], features: FeatureSource) -> float:
    """The least probability of a step."""
    narrations = [document for document in dev if document.has_talk]
    return calibrated_threshold(*_verdicts(head, narrations, features)) if narrations else _USUAL_THRESHOLD


def _verdicts(head: TalkHead, documents: Sequence[Document], features: FeatureSource) -> tuple[Tensor, Tensor, int]:
    """Each sentence's probability, whether it is a step, and how many are."""
    is_step = torch.tensor([sentence.instruction for document in documents for sentence in document.sentences])
    return torch.cat(head.probabilities(documents, features)), is_step, int(is_step.sum())
