"""The score for telling the steps of a narration from its talk."""

from heads.metrics.counts import Counts, match
from storage.document import Document

KEY_STEPS = "key_steps"


def count_key_steps(gold: Document, predicted: Document) -> Counts:
    """By gold's sentences, each of which has the verdict on its middle word. Gold without talk counts for nothing."""
    if not gold.has_talk:
        return Counts()
    middles = {(sentence.start + sentence.end) // 2: sentence for sentence in gold.sentences}
    steps = {word for word, sentence in middles.items() if sentence.instruction}
    found = {word for word in middles if predicted.sentences[predicted.sentence_index(word)].instruction}
    is_predicted = bool(predicted.mentions) or predicted.has_talk
    return match(steps, found if is_predicted else set())
