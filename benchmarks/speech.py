"""Score a model on what cooks really say: its key steps, its links, and its ingredients.

    python -m benchmarks.speech DIR steps        F1 of key steps by sentence, against people's marks
    python -m benchmarks.speech DIR links        F1 of links on 30 transcripts, against labels/spoken-dev.labels
    python -m benchmarks.speech DIR ingredients  the ingredients that are found in those 30, to be judged by reading

DIR holds `youcook2-speech`. Each transcript is given as captions, once as published and once without punctuation and
with a cue every few words. All is compared by characters, so a model may cut the text as it likes.
"""

import json
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pipeline
from benchmarks.measuring import argument_parser
from benchmarks.transcripts import SHARES, Transcript, as_published, read_transcripts, share_of, unpunctuated
from pipeline import Document, Mention
from storage.digests import digest_json
from storage.document import Range
from tools.labels import LABELS

_FORMS = {"as published": as_published, "unpunctuated": unpunctuated}


class Place(NamedTuple):
    """A mention's characters in a transcript. In the labels, a null and a step have those of their verb."""

    start: int
    end: int
    kind: str

    def fits(self, gold: "Place") -> bool:
        if self.kind == "phrase":
            return self == gold
        return self.kind == gold.kind and self.start <= gold.start < self.end


Pair = tuple[Place, Place]
"""An anaphor and its antecedent."""


@dataclass(frozen=True)
class Resolved:
    """`places` has the characters of each of the document's words in the transcript."""

    transcript: Transcript
    document: Document
    places: Sequence[Range]

    def place_of(self, mention: Mention) -> Place:
        return Place(self.places[mention.start][0], self.places[mention.end - 1][1], mention.kind)

    def sentence_of(self, word: int) -> int:
        return self.transcript.text.count("\n", 0, self.places[word][0])


def resolve(model: pipeline.Model, transcripts: Sequence[Transcript], form: str, cache: Path | None) -> list[Resolved]:
    captions = [_FORMS[form](transcript) for transcript in transcripts]
    documents = model.resolve([own.vtt for own in captions], cache=cache)
    return [
        Resolved(transcript, document, own.places(document))
        for transcript, document, own in zip(transcripts, documents, captions, strict=True)
    ]


def shares_in_steps(resolved: Resolved) -> list[float]:
    """For each sentence of the transcript, the share of its words that lie in steps. Only a recipe has steps."""
    is_recipe = any(mention.kind == "step" for mention in resolved.document.mentions)
    words, in_steps = Counter[int](), Counter[int]()
    for clause in resolved.document.sentences:
        for word in range(clause.start, clause.end):
            sentence = resolved.sentence_of(word)
            words[sentence] += 1
            in_steps[sentence] += is_recipe and clause.instruction
    return [in_steps[sentence] / max(words[sentence], 1) for sentence in range(len(resolved.transcript.sentences))]


def print_key_steps(all_resolved: Sequence[Resolved]) -> None:
    gold = [is_key for resolved in all_resolved for is_key in resolved.transcript.is_key_step]
    shares = [share for resolved in all_resolved for share in shares_in_steps(resolved)]
    verdicts = {
        "every sentence": [True] * len(gold),
        "the model, if half of a sentence is in steps": [share >= 0.5 for share in shares],
        "the model, if any of it is": [share > 0 for share in shares],
    }
    for name, predicted in verdicts.items():
        right = sum(is_key and is_found for is_key, is_found in zip(gold, predicted, strict=True))
        print(f"  {name}: {_figures(right, sum(predicted), sum(gold))}")


def gold_links(transcripts: Sequence[Transcript]) -> dict[str, list[Pair]]:
    """By video."""
    texts = {transcript.video: transcript.text for transcript in transcripts}
    links = {}
    for line in (LABELS / "spoken-dev.labels").read_text("utf-8").splitlines():
        record = json.loads(line)
        if digest_json(texts.get(record["id"]))[:16] != record["digest"]:
            raise SystemExit(f"The transcript of {record['id']} is not the one that was labelled.")
        mentions = [Place(*mention) for mention in record["mentions"]]
        links[record["id"]] = [(mentions[anaphor], mentions[antecedent]) for anaphor, antecedent, _ in record["links"]]
    return links


def print_links(all_resolved: Sequence[Resolved], gold: dict[str, list[Pair]]) -> None:
    """A gold link is matched once at most."""
    right = 0
    for resolved in all_resolved:
        mentions = [resolved.place_of(mention) for mention in resolved.document.mentions]
        unmatched = list(gold[resolved.transcript.video])
        for link in resolved.document.links:
            anaphor, antecedent = mentions[link.anaphor], mentions[link.antecedent]
            fitting = [pair for pair in unmatched if anaphor.fits(pair[0]) and antecedent.fits(pair[1])]
            if fitting:
                unmatched.remove(fitting[0])
                right += 1
    predicted = sum(len(resolved.document.links) for resolved in all_resolved)
    print(f"  links: {_figures(right, predicted, sum(map(len, gold.values())))}")


def print_ingredients(all_resolved: Sequence[Resolved]) -> None:
    count = 0
    for resolved in all_resolved:
        names = [ingredient.name for ingredient in pipeline.flow_graph(resolved.document).ingredients]
        print(f"  {resolved.transcript.video}: {' | '.join(names)}")
        count += len(names)
    print(f"  {count} ingredients")


def _figures(right: int, predicted: int, gold: int) -> str:
    precision, recall, f1 = right / max(predicted, 1), right / gold, 2 * right / (predicted + gold)
    return f"P {100 * precision:.1f}, R {100 * recall:.1f}, F1 {100 * f1:.1f}"


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("measure", choices=["steps", "links", "ingredients"])
    parser.add_argument("--share", choices=SHARES, default="report", help="the videos on which steps are scored")
    parser.add_argument("--model", help="a saved or bundled model, in place of the one that is chosen")
    parser.add_argument("--cache", type=Path, help="keep the word vectors here")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", pipeline.PipelineWarning)

    everything = read_transcripts(arguments.data)
    gold = gold_links(everything)
    labelled = [transcript for transcript in everything if transcript.video in gold]
    transcripts = share_of(everything, arguments.share) if arguments.measure == "steps" else labelled
    model = pipeline.load(arguments.model)
    for form in _FORMS:
        print(f"{len(transcripts)} transcripts, {form}")
        resolved = resolve(model, transcripts, form, arguments.cache)
        if arguments.measure == "steps":
            print_key_steps(resolved)
        elif arguments.measure == "links":
            print_links(resolved, gold)
        else:
            print_ingredients(resolved)


if __name__ == "__main__":
    main()
