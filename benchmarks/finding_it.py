"""Score a model on the videos of Finding It (Huang et al., 2018) that it has not seen, beside two rules.

    python -m benchmarks.finding_it DIR/finding-it

That corpus says only which step made an argument, so links are scored with `--match step`.
"""

import warnings
from dataclasses import replace
from pathlib import Path

import pipeline
from benchmarks.baselines import link_by_rule
from benchmarks.measuring import argument_parser
from pipeline import Document, Link
from storage.sameness import Seen


def link_to_step_before(document: Document) -> Document:
    """Every gold mention points to the step before its own."""
    steps = [index for index, mention in enumerate(document.mentions) if mention.kind == "step"]
    links = []
    for index, mention in enumerate(document.mentions):
        step = document.sentence_index(mention.start)
        if mention.kind != "step" and step > 0:
            links.append(Link(index, steps[step - 1], "coreference"))
    return replace(document, links=tuple(links))


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("gold", type=Path, help="the corpus")
    parser.add_argument("--model", help="a saved model, in place of the bundled one")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", pipeline.PipelineWarning)

    model = pipeline.load(arguments.model)
    seen = Seen(model.record.origin.seen)
    gold = [document for document in pipeline.read(arguments.gold) if document.links and document not in seen]
    systems = {
        "the step before, gold mentions": [link_to_step_before(document) for document in gold],
        "the same last word, gold mentions": [link_by_rule(document) for document in gold],
        "the model, gold mentions": model.predict(gold, gold_mentions=True),
        "the model, raw words": model.predict(gold),
    }
    print(f"{len(gold)} unseen videos that have links")
    for name, predicted in systems.items():
        report = pipeline.score(gold, predicted, match="step", breakdown=True).to_json()
        precision, recall, f1 = (100 * report["links"][key] for key in ("precision", "recall", "f1"))
        mended = 100 * report["breakdown"]["boundaries"]["f1_if_right"]
        print(f"{name}: P {precision:.1f}, R {recall:.1f}, F1 {f1:.1f}; without errors of boundaries {mended:.1f}")


if __name__ == "__main__":
    main()
