"""The coreference heads."""

import tempfile
from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import pipeline
from benchmarks.extraction.processes import run_python


def two_stage(options: Namespace) -> Iterator[str]:
    """Both presets are trained to the end on Light and Persuasion train, and scored on Persuasion dev."""
    train, dev = _corpus(options, "light_train", "Persuasion_train"), _corpus(options, "Persuasion_dev")
    seconds = {}
    for preset in ("two-stage", "end-to-end"):
        model = pipeline.train(train, dev=dev, cache=options.dialogue_cache, preset=preset)
        f1 = pipeline.score(dev, model.predict(dev, cache=options.dialogue_cache)).to_json()["conll"]["f1"]
        seconds[preset] = sum(stage["epoch_s"] for stage in model.record.stages)
        stages = ", ".join(f"{stage['name']} {stage['epoch_s']:.2f} s" for stage in model.record.stages)
        yield f"{preset}: {seconds[preset]:.2f} s an epoch ({stages}); dev CoNLL F1 {100 * f1:.1f}"
    yield f"an end-to-end epoch takes {seconds['end-to-end'] / seconds['two-stage']:.1f} times as long"


def long_document(options: Namespace) -> Iterator[str]:
    """Extract and resolve CODI-CRAC's dialogues strung into one document, and a tenth of it."""
    corpus = pipeline.read(options.data / "codi-crac-2022")
    with tempfile.TemporaryDirectory() as scratch:
        model, out = Path(scratch, "model"), Path(scratch, "resolved.jsonl")
        train, dev = _corpus(options, "Persuasion_train"), _corpus(options, "Persuasion_dev")
        brief = {"epochs": 2, "mention_epochs": 4}
        pipeline.train(train, dev=dev[:5], cache=options.dialogue_cache, preset="dialogue", settings=brief, out=model)
        for words in (options.words // 10, options.words):
            document, cache = Path(scratch, f"{words}.jsonl"), Path(scratch, f"cache-{words}")
            pipeline.write(strung_together(corpus, words), document)
            extract = run_python("-m", "pipeline", "extract", document, "--cache", cache)
            predict = run_python(
                "-m", "pipeline", "predict", document, "--cache", cache, "--model", model, "--out", out
            )
            yield (
                f"{words:,} words, {len(pipeline.read(out)[0].mentions):,} mentions found: "
                f"extract {extract.wall_s:.1f} s, {extract.peak_mib:.0f} MiB; "
                f"predict {predict.wall_s:.1f} s, {predict.peak_mib:.0f} MiB"
            )


def meeting(options: Namespace) -> Iterator[str]:
    """The bundled model on an hour of AMI, from its words, three times."""
    with tempfile.TemporaryDirectory() as scratch:
        document, out = Path(scratch, "meeting.jsonl"), Path(scratch, "resolved.jsonl")
        pipeline.write(strung_together(_corpus(options, "AMI_dev_v2"), 9000), document)
        for _ in range(3):
            run = run_python("-m", "pipeline", "predict", document, "--model", "dialogue", "--out", out)
            mentions = len(pipeline.read(out)[0].mentions)
            yield f"9,000 words, {mentions:,} mentions found: {run.wall_s:.1f} s, {run.peak_mib:.0f} MiB"


def _corpus(options: Namespace, *names: str) -> pipeline.Corpus:
    return pipeline.read([options.data / "codi-crac-2022" / f"{name}.2022.CONLLUA" for name in names])


def strung_together(corpus: Sequence[pipeline.Document], length: int) -> pipeline.Document:
    words: list[str] = []
    sentences = []
    for document, sentence in cycle((each, sentence) for each in corpus for sentence in each.sentences):
        if len(words) >= length:
            break
        sentences.append(replace(sentence, start=len(words), end=len(words) + sentence.end - sentence.start, meta={}))
        words += document.words[sentence.start : sentence.end]
    return pipeline.Document("long", tuple(words), tuple(sentences))
