"""Model-made labels, kept apart from their recipes' text: python -m tools.labels --data DIR --out FOLDER."""

import argparse
import json
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import pipeline
from pipeline import Document, Link, Mention, PipelineError, Sentence, Transfer
from storage.digests import digest_json
from storage.errors import name_some
from tools.narrations import read_narrations
from tools.written_recipes import read_written

LABELS = Path(__file__).parents[1] / "labels"
TEXTS = {
    "youcook2-a": "youcook2/youcookii_annotations_trainval.json",
    "youcook2-b": "youcook2/youcookii_annotations_trainval.json",
    "youcook2-c": "youcook2/youcookii_annotations_trainval.json",
    "based-cooking-train": "based-cooking",
    "based-cooking-dev": "based-cooking",
}
"""Each file of labels, and where its texts lie in the folder of corpora."""


def digest(document: Document) -> str:
    return digest_json(document.words)[:16]


def detached(document: Document) -> str:
    """A line with the annotation as word offsets, and no word."""
    record = {
        "id": document.id,
        "digest": digest(document),
        "steps": [step.end for step in document.sentences],
        "mentions": [[mention.start, mention.end, mention.kind] for mention in document.mentions],
        "links": [[link.anaphor, link.antecedent, link.relation] for link in document.links],
        "flow": [[transfer.step, transfer.to] for transfer in document.flow],
    }
    return json.dumps(record, separators=(",", ":")) + "\n"


def attached(lines: Iterable[str], texts: Iterable[Document]) -> list[Document]:
    """The documents that the lines label. One whose words are not those that were labelled is an error."""
    by_id = {text.id: text for text in texts}
    records = [json.loads(line) for line in lines]
    absent = [record["id"] for record in records if record["id"] not in by_id]
    if absent:
        raise PipelineError(f"The corpus lacks {name_some(absent)}. labels/README.md says which version was labelled.")
    changed = [record["id"] for record in records if digest(by_id[record["id"]]) != record["digest"]]
    if changed:
        raise PipelineError(
            f"The words of {name_some(changed)} are not those that were labelled. See labels/README.md."
        )
    return [_with_labels(by_id[record["id"]], record) for record in records]


def _with_labels(text: Document, record: dict[str, Any]) -> Document:
    steps = []
    for start, end in pairwise([0, *record["steps"]]):
        sentence = text.sentences[text.sentence_index(start)]
        steps.append(Sentence(start, end, sentence.time))
    return replace(
        text,
        sentences=tuple(steps),
        mentions=tuple(Mention(start, end, kind) for start, end, kind in record["mentions"]),
        links=tuple(Link(anaphor, antecedent, relation) for anaphor, antecedent, relation in record["links"]),
        flow=tuple(Transfer(step, to) for step, to in record.get("flow", ())),
        source={"labels": "model-labelled"},
    )


def model_labelled(name: str, data: Path) -> list[Document]:
    """The recipes that one file labels. Captions were labelled an action a step, as written recipes are read."""
    texts = []
    for document in pipeline.read(data / TEXTS[name]):
        is_written_recipe = bool(document.text)
        texts.append(document if is_written_recipe else pipeline.split_actions(document))
    return attached((LABELS / f"{name}.labels").read_text("utf-8").splitlines(), texts)


def written_recipes() -> list[Document]:
    """The recipes that were written for their labels, and so come with their text."""
    return read_written(LABELS / "written")


def narrations() -> list[Document]:
    """What cooks say in videos, which was likewise written for its labels."""
    return read_narrations(LABELS / "narrations")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder given to `pipeline fetch` as --out")
    parser.add_argument("--out", type=Path, required=True, help="the folder for a labelled corpus of each file")
    options = parser.parse_args()
    try:
        for name in TEXTS:
            pipeline.write(model_labelled(name, options.data), options.out / f"{name}.jsonl")
        pipeline.write(written_recipes(), options.out / "written.jsonl")
        pipeline.write(narrations(), options.out / "narrations.jsonl")
    except PipelineError as error:
        parser.exit(1, f"error: {error}\n")


if __name__ == "__main__":
    main()
