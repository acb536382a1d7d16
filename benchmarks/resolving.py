"""Time the bundled models on text that is not cached: one recipe, and one long meeting.

python -m benchmarks.resolving --recipes chop-and-change/test --dialogues codi-crac-2022/AMI_dev_v2.2022.CONLLUA
"""

import tempfile
import time
import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from statistics import median

import pipeline
from benchmarks.measuring import argument_parser, describe_machine, run_pipeline

_LATER_CALLS = 30


def as_text(recipe: pipeline.Document) -> str:
    steps = [" ".join(recipe.words[step.start : step.end]) for step in recipe.sentences]
    return "".join(f"{step}.\n" for step in steps)


def later_call_ms(model: pipeline.Model, texts: Sequence[str]) -> float:
    """The median, without the first call, which loads the encoder."""
    seconds = []
    for text in texts:
        began = time.perf_counter()
        model.resolve(text)
        seconds.append(time.perf_counter() - began)
    return 1000 * median(seconds[1:])


def strung_together(dialogues: Sequence[pipeline.Document], word_count: int) -> pipeline.Document:
    """One document of the dialogues' sentences, which start again if there are too few."""
    spoken = [(dialogue, sentence) for dialogue in dialogues for sentence in dialogue.sentences]
    words: list[str] = []
    sentences = []
    for dialogue, sentence in cycle(spoken):
        if len(words) >= word_count:
            break
        start = len(words)
        words += dialogue.words[sentence.start : sentence.end]
        sentences.append(replace(sentence, start=start, end=len(words), meta={}))
    return pipeline.Document("meeting", tuple(words), tuple(sentences))


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--recipes", type=Path, required=True, metavar="CORPUS")
    parser.add_argument("--dialogues", type=Path, required=True, metavar="CORPUS")
    parser.add_argument("--words", type=int, default=9000, help="the length of the meeting; 9,000 are about an hour")
    options = parser.parse_args()
    warnings.simplefilter("ignore", pipeline.PipelineWarning)
    print(describe_machine())

    recipes = [as_text(recipe) for recipe in pipeline.read(options.recipes)[: _LATER_CALLS + 1]]
    meeting = strung_together(pipeline.read(options.dialogues), options.words)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        (scratch / "recipe.txt").write_text(recipes[0])
        print(f"pipeline predict, one recipe: {run_pipeline('predict', scratch / 'recipe.txt')}")
        pipeline.write(meeting, scratch / "meeting.jsonl")
        run = run_pipeline("predict", scratch / "meeting.jsonl", "--model", "dialogue", "--out", scratch / "out.jsonl")
        print(f"pipeline predict, a meeting of {len(meeting.words):,} words: {run}")

    model = pipeline.load()
    sentences = [f"Chop {count + 2} leeks and fry them." for count in range(_LATER_CALLS + 1)]
    print(f"Model.resolve, a recipe, median of later calls: {later_call_ms(model, recipes):.0f} ms")
    print(f"Model.resolve, a sentence, median of later calls: {later_call_ms(model, sentences):.0f} ms")


if __name__ == "__main__":
    main()
