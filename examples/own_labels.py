"""Train on relation labels of your own, in another domain: python own_labels.py FOLDER [TEXT_MODEL]

The corpus is invented. Its repair notes come from a few patterns, so the scores show only that the labels are learnt.
"""

import random
import sys
from pathlib import Path

import pipeline
from pipeline import Document, Link, Mention, Sentence

PARTS = {"wheel": "rim", "brake": "pad", "fork": "spring", "lamp": "bulb", "saddle": "rail", "pump": "valve"}
TOOLS = ["brush", "cloth", "sponge"]


def repair_note(name: str, rng: random.Random) -> Document:
    words: list[str] = []
    sentences: list[Sentence] = []
    mentions: list[Mention] = []
    links: list[Link] = []

    def say(text: str) -> list[int]:
        """Add a sentence whose mentions stand between bars, and return their indexes."""
        start, first = len(words), len(mentions)
        for place, piece in enumerate(text.split("|")):
            if place % 2:
                mentions.append(Mention(len(words), len(words) + len(piece.split())))
            words.extend(piece.split())
        sentences.append(Sentence(start, len(words)))
        return list(range(first, len(mentions)))

    for whole in rng.sample(list(PARTS), 2):
        [thing] = say(f"{rng.choice(['remove', 'lift', 'loosen'])} |the {whole}| .")
        if rng.random() < 0.5:
            say("wait a minute .")
        part, it = say(f"{rng.choice(['check', 'find'])} |the {PARTS[whole]}| and turn |it| .")
        tool, again = say(f"take |a {rng.choice(TOOLS)}| to clean |the {whole}| .")
        links += [Link(part, thing, "part of"), Link(it, part, "same as"), Link(again, thing, "same as")]
        links.append(Link(tool, again, "used on"))  # forward, and inside its sentence
    return Document(name, words, sentences, mentions, links)


def main(folder: str, text_model: str = "google-bert/bert-base-uncased") -> None:
    out, rng = Path(folder), random.Random(0)
    notes = [repair_note(f"note-{number}", rng) for number in range(60)]
    train, test = notes[:50], notes[50:]

    pipeline.extract(notes, cache=out / "cache", text_model=text_model)
    model = pipeline.train(train, cache=out / "cache", out=out / "model")
    predicted = model.predict(test, cache=out / "cache")

    for label, counts in pipeline.score(test, predicted).scores.relations.items():
        print(f"{label}: F1 {100 * counts.f1:.1f}")
    pipeline.report(predicted, out / "report.html", gold=test)


if __name__ == "__main__":
    main(*sys.argv[1:])
