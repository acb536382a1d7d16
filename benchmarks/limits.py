"""Read one document near the limit of words in each format, and again past it, under a cap on memory and time.

python -m benchmarks.limits [FORMAT ...]
"""

import json
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import pipeline
from benchmarks.measuring import describe_machine, run_python
from storage.formats.limits import DOCUMENT_WORDS

_STEP = "Chop the two leeks into thin even rings with a sharp knife on a large wooden board near the warm stove"
_WORDS = _STEP.split()
_READ = """
import json, resource, sys, warnings, pipeline
resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
warnings.simplefilter("ignore")
try:
    print(json.dumps(f"{len(pipeline.read(sys.argv[1], format=sys.argv[2])[0].words):,} words"))
except pipeline.PipelineError as error:
    print(json.dumps("refused" if "words. Split" in str(error) else str(error)))
"""
# The text of a file with so many steps, for each format that `pipeline.write` cannot make.
_TEXTS: dict[str, Callable[[int], str]] = {
    "recipe": lambda steps: f"{_STEP}.\n" * steps,
    "cooklang": lambda steps: f"{_STEP}.\n\n" * steps,
    "transcript": lambda steps: f"Ann: {_STEP}.\n" * steps,
    "turns": lambda steps: f"Ann  0:02\n{_STEP}.\n" * steps,
    "captions": lambda steps: (
        f"00:01.000 --> 00:02.000\n{_STEP}.\n\n00:05.000 --> 00:06.000\n{_STEP}!\n\n" * (steps // 2)
    ),
    "vtt": lambda steps: f"00:01.000 --> 00:02.000\nANNOT: {_STEP}\n\n" * steps,
    "subtitles": lambda steps: f"[10][20]{_STEP}.\n" * steps,
    "timed-table": lambda steps: f"1000\t2000\t{_STEP}.\n" * steps,
    "timed-json": lambda steps: json.dumps([{"start": 1, "end": 2, "text": f"{_STEP}."}] * steps),
    "youcook2": lambda steps: json.dumps({"database": {"a": {"annotations": [{"sentence": _STEP}] * steps}}}),
    "dense-captions": lambda steps: json.dumps({"a": {"sentences": [_STEP] * steps, "timestamps": [[1, 2]] * steps}}),
}
_WRITTEN = ("jsonl", "links", "brat", "conllua", "corefud", "conll2012")


def write(format: str, steps: int, folder: Path) -> Path:
    path = folder / "document"
    if format in _TEXTS:
        path.write_text(_TEXTS[format](steps))
    else:
        words = tuple(_WORDS * steps)
        sentences = tuple(pipeline.Sentence(start, start + len(_WORDS)) for start in range(0, len(words), len(_WORDS)))
        pipeline.write(pipeline.Document("document", words, sentences), path, format=format)
    return path


def main() -> None:
    warnings.simplefilter("ignore", pipeline.PipelineWarning)
    print(describe_machine())
    for format in sys.argv[1:] or (*_TEXTS, *_WRITTEN):
        results = []
        for share in (0.7, 1.05):  # Times and labels count as words where a file is one document.
            with tempfile.TemporaryDirectory() as folder:
                path = write(format, int(share * DOCUMENT_WORDS / len(_WORDS)), Path(folder))
                run = run_python("-c", _READ, path, format)
            results.append(f"{run.report} in {run}")
        print(f"{format}: {'; '.join(results)}", flush=True)


if __name__ == "__main__":
    main()
