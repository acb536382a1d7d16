"""Time `pipeline extract` on text beside a loop over the documents, both in fp32.

    python -m benchmarks.text chop-and-change/train chop-and-change/test

Both are whole processes, start-up included.
"""

import json
import tempfile
import warnings
from pathlib import Path

import numpy as np

import pipeline
from benchmarks.measuring import argument_parser, describe_machine, least_cosine, print_rival, run_pipeline, run_python
from features.checkpoints import find_checkpoint


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("corpora", type=Path, nargs="+", metavar="CORPUS")
    parser.add_argument("--text-model", default="google-bert/bert-base-uncased")
    options = parser.parse_args()
    warnings.simplefilter("ignore", pipeline.PipelineWarning)
    print(describe_machine())

    documents = pipeline.read(options.corpora)
    model = find_checkpoint(options.text_model)  # This reads the weights, so that no contestant waits for the disk.
    print(f"{len(documents)} documents, {sum(len(document.words) for document in documents):,} words, {model.name}")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        extract = ["extract", *options.corpora, "--cache", scratch / "cache", "--text-model", model.name]
        extract += ["--precision", "fp32", "--device", "cpu"]
        ours = run_pipeline(*extract)
        print(f"pipeline extract: {ours}")
        print(f"the same again, with nothing to do: {run_pipeline(*extract).wall_s:.2f} s")

        cache = pipeline.Cache(scratch / "cache")
        layers = cache.select("text").layers
        job = scratch / "words.json"
        job.write_text(json.dumps([document.words for document in documents]))
        rival = run_python("-m", "benchmarks.rivals.text_loop", model.folder, job, scratch / "rival.npz", *layers)

        cosines = []
        with np.load(scratch / "rival.npz") as saved:
            for document, theirs in zip(documents, saved.values(), strict=True):
                if len(theirs) == len(document.words):  # The loop cuts a document that is too long for the model.
                    cosines.append(least_cosine(cache.words(document, layers=layers), theirs))
        print_rival("a document at a time", rival, ours, cosine=min(cosines), precision="fp32")


if __name__ == "__main__":
    main()
