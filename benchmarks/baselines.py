"""Score a rule that learns nothing, to set beside a model's score. The rule is given the gold mentions.

    python -m benchmarks.baselines chop-and-change/test

For links, a phrase points to the latest earlier one with the same last word, and a null to the step before its own.
For clusters, mentions with the same words are one entity.
"""

import warnings
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pipeline
from benchmarks.measuring import argument_parser
from pipeline import Document, Link, Mention


def link_by_rule(document: Document) -> Document:
    steps = [Mention(sentence.start, sentence.end, "step") for sentence in document.sentences]
    given = [mention for mention in document.mentions if mention.kind != "step"]
    given.sort(key=lambda mention: mention.start)

    links = []
    latest_with_word: dict[str, int] = {}
    for index, mention in enumerate(given, start=len(steps)):
        if mention.kind == "null":
            step = document.sentence_index(mention.start)
            if step > 0:
                links.append(Link(index, step - 1, "coreference"))
            continue
        word = document.words[mention.end - 1].lower()
        if word in latest_with_word:
            links.append(Link(index, latest_with_word[word], "coreference"))
        latest_with_word[word] = index
    return replace(document, mentions=(*steps, *given), links=tuple(links))


def cluster_by_rule(document: Document) -> Document:
    """Like a model, it is not told which markables refer."""
    mentions = tuple(replace(mention, referring=True) for mention in document.mentions)
    with_words = defaultdict(list)
    for index, mention in enumerate(mentions):
        with_words[" ".join(document.words[mention.start : mention.end]).lower()].append(index)
    clusters = tuple(tuple(members) for members in with_words.values())
    return replace(document, mentions=mentions, clusters=clusters, split_antecedents=())


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("gold", type=Path, help="an annotated corpus")
    warnings.simplefilter("ignore", pipeline.PipelineWarning)
    gold = pipeline.read(parser.parse_args().gold)

    if any(document.links for document in gold):
        scores = pipeline.score(gold, [link_by_rule(document) for document in gold]).to_json()
        print(f"links {100 * scores['links']['f1']:.1f}, relations {100 * scores['relations']['overall']['f1']:.1f}")
    else:
        scores = pipeline.score(gold, [cluster_by_rule(document) for document in gold]).to_json()
        print(f"CoNLL {100 * scores['conll']['f1']:.1f}")


if __name__ == "__main__":
    main()
