"""What the cache saves: an epoch of training from it, beside the pass of the encoder that each epoch would need.

    python -m benchmarks.retraining chop-and-change/train

The encoder's pass is our own, without start-up or writing, which is faster than a plain loop (see `benchmarks.text`).
It is counted once an epoch for all of a preset's heads together.
"""

import tempfile
import warnings
from pathlib import Path

import pipeline
from benchmarks.measuring import argument_parser, describe_machine


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--text-model", default="google-bert/bert-base-uncased")
    parser.add_argument("--preset", help="by default, that of `pipeline train`")
    options = parser.parse_args()
    warnings.simplefilter("ignore", pipeline.PipelineWarning)
    print(describe_machine())

    documents = pipeline.read(options.corpus)
    with tempfile.TemporaryDirectory() as cache:
        extraction = pipeline.extract(documents, cache=cache, text_model=options.text_model, device="cpu")
        model = pipeline.train(documents, cache=cache, preset=options.preset, device="cpu")

    # An epoch also scores the dev documents, so it needs the vectors of the whole corpus.
    encoder_s = extraction.spent_s["encode"] / extraction.workers
    epoch_s = sum(stage["epoch_s"] for stage in model.record.stages)
    print(f"{len(documents)} documents, {options.text_model}")
    print(f"an epoch of all heads, from the cache: {epoch_s:.2f} s")
    print(f"a pass of the encoder: {encoder_s:.1f} s")
    print(f"with the encoder in the loop, an epoch would take {(encoder_s + epoch_s) / epoch_s:.1f} times as long")


if __name__ == "__main__":
    main()
