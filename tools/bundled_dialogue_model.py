"""Rebuild the bundled dialogue model from the genres of GUM that are under CC BY, and score it on spoken GUM dev."""

import argparse
from dataclasses import replace
from pathlib import Path

import pipeline
from pipeline import Document
from pipeline.render.terminal.progress import show_progress
from tools.bundled_model import halve
from workflows.bundled import MODELS
from workflows.splits import hold_out

_SPOKEN = ("court", "interview")
_WRITTEN = ("academic", "news")
_SETTINGS = {
    "adaptation_epochs": 0,
    "ensemble": 5,
    "epochs": 8,
    "max_width": 40,
    "near_antecedents": 120,
    "far_antecedents": 6,
    "passage_words": 1600,
}
"""GUM's mentions and documents are longer than CODI-CRAC's. Five members are as many as fit into 15 MB."""


def _genres(folder: Path, genres: tuple[str, ...]) -> list[Document]:
    files = [path for genre in genres for path in folder.glob(f"**/GUM_{genre}_*.conllu")]
    return list(pipeline.read(sorted(files)))


def _as_transcribed(document: Document) -> Document:
    """A transcript is read without its apostrophes, which GUM has."""
    words = tuple(word.replace("'", "").replace("’", "") or word for word in document.words)
    return replace(document, id=f"{document.id}.transcribed", video=document.group, words=words)


def build(data: Path, cache: Path, out: Path, seed: int) -> None:
    spoken = _genres(data / "gum/train", _SPOKEN)
    train, dev = hold_out([*spoken, *map(_as_transcribed, spoken)], fraction=0.15, fold=0)
    train += _genres(data / "gum-written", _WRITTEN)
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
