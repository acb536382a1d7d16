"""Model-made labels, kept apart from their recipes' text: python -m tools.labels --data DIR --out FOLDER."""

import argparse
import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pipeline
from pipeline import Document, Link, Mention, PipelineError, Sentence
from storage.digests import digest_json
from storage.errors import name_some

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
        "mentions": [[each.start, each.end, each.kind] for each in document.mentions],
        "links": [[each.anaphor, each.antecedent, each.relation] for each in document.links],
    }
    return json.dumps(record, separators=(",", ":")) + "\n"


def attached(lines: Iterable[str], texts: Iterable[Document]) -> list[Document]:
    """The documents that the lines label. One whose words are not those that were labelled is an error."""
    by_id, records = {each.id: each for each in texts}, list(map(json.loads, lines))
    if absent := [each["id"] for each in records if each["id"] not in by_id]:
        raise PipelineError(f"The corpus lacks {name_some(absent)}. labels/README.md says which version was labelled.")
    if changed := [each["id"] for each in records if digest(by_id[each["id"]]) != each["digest"]]:
        raise PipelineError(
            f"The words of {name_some(changed)} are not those that were labelled. See labels/README.md."
        )
    return [
        replace(
            text,
            sentences=tuple(
                Sentence(start, end, text.sentences[text.sentence_index(start)].time)
                for start, end in zip([0, *record["steps"]], record["steps"], strict=False)
            ),
            mentions=tuple(Mention(*each) for each in record["mentions"]),
            links=tuple(Link(*each) for each in record["links"]),
            source={"labels": "model-labelled"},
        )
        for record in records
        for text in [by_id[record["id"]]]
    ]


def model_labelled(name: str, data: Path) -> list[Document]:
    """Captions are labelled an action a step, as written recipes are read."""
    texts = (each if each.text else pipeline.split_actions(each) for each in pipeline.read(data / TEXTS[name]))
    return attached((LABELS / f"{name}.labels").read_text("utf-8").splitlines(), texts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder given to `pipeline fetch` as --out")
    parser.add_argument("--out", type=Path, required=True, help="the folder for a labelled corpus of each file")
    options = parser.parse_args()
    try:
        for name in TEXTS:
            pipeline.write(model_labelled(name, options.data), options.out / f"{name}.jsonl")
    except PipelineError as error:
        parser.exit(1, f"error: {error}\n")


if __name__ == "__main__":
    main()
