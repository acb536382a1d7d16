"""Rebuild the bundled dialogue model, and score it on spoken GUM dev.

It learns from the genres of GUM that are under CC BY, and from the model-labelled conversations of labels/.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import pipeline
from heads.dialogue.settings import DialogueSettings
from pipeline import Document, Mention, Sentence
from pipeline.render.terminal.progress import show_progress
from tools.bundled_model import halve
from tools.conversations import conversations
from workflows.bundled import MODELS
from workflows.splits import hold_out

Part = TypeVar("Part", Sentence, Mention)

_SPOKEN = ("court", "interview")
_WRITTEN = ("academic", "news")
_SETTINGS = {
    "adaptation_epochs": 0,
    "ensemble": 5,
    "epochs": 7,
    "mention_epochs": 8,
    "max_width": 40,
    "near_antecedents": 120,
    "far_antecedents": 6,
    "passage_words": 1600,
    "pair_features": (*DialogueSettings().pair_features, "number", "addressee", "salience"),
    "coordinations": True,
    "split_antecedents": True,
}
"""GUM's mentions and documents are longer than CODI-CRAC's. Five members are as many as fit into 15 MB."""
_RUN_TOGETHER = {("it", "s"), ("we", "re"), ("i", "ll"), ("we", "ll"), ("i", "d"), ("let", "s")}
"""Typed without its apostrophe, each of these contractions looks like another word, and so stays uncut."""


def _genres(folder: Path, genres: tuple[str, ...]) -> list[Document]:
    files = [path for genre in genres for path in folder.glob(f"**/GUM_{genre}_*.conllu")]
    return list(pipeline.read(sorted(files)))


def _without_apostrophes(document: Document) -> Document:
    """With `its`, `were` and `Ill` for `it's`, `we're` and `I'll`, as chats are typed and CODI-CRAC is spelt."""
    words: list[str] = []
    moved_to = []  # The new index of each word.
    for word in document.words:
        if words and (words[-1].lower(), word) in _RUN_TOGETHER:
            words[-1] += word
        else:
            words.append(word)
        moved_to.append(len(words) - 1)

    def moved(part: Part) -> Part:
        return replace(part, start=moved_to[part.start], end=moved_to[part.end - 1] + 1)

    sentences = tuple(map(moved, document.sentences))
    mentions = tuple(map(moved, document.mentions))
    return replace(document, words=tuple(words), sentences=sentences, mentions=mentions, text=None, offsets=())


def training_data(data: Path) -> tuple[list[Document], list[Document]]:
    """The documents to train on, and those that choose the epochs and thresholds."""
    spoken_train, spoken_dev = hold_out(_genres(data / "gum/train", _SPOKEN), fraction=0.15, fold=0)
    own = conversations()
    own[::2] = map(_without_apostrophes, own[::2])
    own_train, own_dev = hold_out(own, fraction=0.06, fold=0)
    return [*spoken_train, *_genres(data / "gum-written", _WRITTEN), *own_train], [*spoken_dev, *own_dev]


def build(data: Path, cache: Path, out: Path, seed: int) -> None:
    train, dev = training_data(data)
    with show_progress() as progress:
        extracted = pipeline.extract([*train, *dev], cache=cache, progress=progress)
        pipeline.train(
            train,
            dev=dev,
            cache=cache,
            out=out,
            preset="dialogue",
            settings=_SETTINGS,
            text_features=extracted.text_set,
            seed=seed,
            progress=progress,
        )
    halve(out)


def print_scores(gold: Path, cache: Path, folder: Path) -> None:
    predicted = pipeline.load(folder).predict(gold, cache=cache)
    policies = {
        "exact match, with singletons": pipeline.score(gold, predicted),
        "head match, without singletons": pipeline.score(gold, predicted, match="head", singletons=False),
    }
    for policy, report in policies.items():
        figures = report.to_json()
        print(f"{policy}:", ", ".join(f"{name} {100 * figures[name]['f1']:.1f}" for name in ("conll", "mentions")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds gum and gum-written")
    parser.add_argument("--cache", type=Path, default=Path("runs/bundled-model"), help="where the word vectors go")
    parser.add_argument("--out", type=Path, default=MODELS / "dialogue", help="the model folder")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    try:
        build(options.data, options.cache, options.out, options.seed)
        print_scores(options.data / "gum/dev", options.cache, options.out)
    except pipeline.PipelineError as error:
        parser.exit(1, f"error: {error}\n")


if __name__ == "__main__":
    main()
