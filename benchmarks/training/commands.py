"""The parts of `benchmarks.heads`. Each yields the lines that it prints."""

import json
from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from statistics import mean, median, stdev

import pipeline
from benchmarks.extraction.processes import Run, run_python
from benchmarks.training.dialogues import strung_together

_WARM = """
import json, sys, time, pipeline
model, seconds = pipeline.load(), []
for text in json.loads(sys.argv[1]):
    began = time.perf_counter()
    model.resolve(text)
    seconds.append(time.perf_counter() - began)
print(json.dumps(seconds[1:]))
"""
_WITH_ROOM = """
import sys, pipeline.cli, workflows.train.training
workflows.train.training.MOST_KEPT_BYTES = int(sys.argv.pop(1))
pipeline.cli.main()
"""
_GRID = """
train = "{data}/chop-and-change/train"
test = "{data}/chop-and-change/test"
preset = "chop-and-change"
seeds = {seeds}
[axes]
spans = ["gold", "all"]
distance = ["tokens", "steps"]
"""


def train(options: Namespace, scratch: Path) -> Iterator[str]:
    folder, cache = options.data / "chop-and-change", _recipe_cache(options)
    yield from _training(options, scratch, [folder / "train"], cache, folder / "test")


def dialogue(options: Namespace, scratch: Path) -> Iterator[str]:
    names = "light_train", "light_dev", "Persuasion_train", "AMI_dev_v2", "Persuasion_dev", "Persuasion_test"
    *corpora, dev, test = (options.data / "codi-crac-2022" / f"{name}.2022.CONLLUA" for name in names)
    cache = _cache(options, "dialogues", [*corpora, dev, test])
    yield from _training(options, scratch, [*corpora, "--dev", dev], cache, test)


def predict(options: Namespace, scratch: Path) -> Iterator[str]:
    cache, documents = _recipe_cache(options), _recipes(options)

    def run(count: int, *flags: object, checkout: Path | None = None) -> Run:
        corpus = [replace(each, id=str(number)) for number, each in enumerate(islice(cycle(documents), count))]
        pipeline.write(corpus, scratch / "in.jsonl")
        places = scratch / "in.jsonl", "--cache", cache, "--out", scratch / "out.jsonl"
        return _command("predict", *places, *flags, checkout=checkout)

    theirs, before = run(1200, checkout=options.baseline), pipeline.read(scratch / "out.jsonl")
    released = next(options.baseline.glob("workflows/**/models/recipe"))
    same, after = run(1200, "--model", released), pipeline.read(scratch / "out.jsonl")
    old, new = (
        {(d.id, d.mentions[x.anaphor].start, d.mentions[x.antecedent].start, x.relation) for d in each for x in d.links}
        for each in (before, after)
    )
    yield f"1,200 recipes, each checkout with its bundled model: {_versus(run(1200), theirs)}"
    yield f"both with the baseline's model: {_versus(same, theirs)}; {len(old ^ new)} of {len(old):,} links differ"
    yield f"with --workers 2: {_versus(run(1200, '--workers', 2), theirs)}"
    yield f"4,800 recipes: {_account(run(4800))}"


def warm(options: Namespace, scratch: Path) -> Iterator[str]:
    documents = pipeline.read(options.data / "chop-and-change" / "test")[:31]
    texts = ["".join(" ".join(d.words[s.start : s.end]) + ".\n" for s in d.sentences) for d in documents]
    sentences = [f"Chop {count} leeks and fry them." for count in range(2, 33)]
    for title, inputs in (("a test recipe", texts), ("one sentence", sentences)):
        runs = (run_python("-c", _WARM, json.dumps(inputs), checkout=each) for each in (None, options.baseline))
        ours, theirs = (1000 * median(run.report) for run in runs)
        yield f"{title}, median of 30 later calls: {ours:.0f} ms, against {theirs:.0f} ms: {theirs / ours:.1f}x"


def long_recipe(options: Namespace, scratch: Path) -> Iterator[str]:
    documents, many, steps = iter(_recipes(options)), [], 0
    while steps < 2000:
        many.append(next(documents))
        steps += len(many[-1].sentences)
    corpora, seconds = {"one": [strung_together(many, sum(len(each.words) for each in many))], "many": many}, {}
    for name, corpus in corpora.items():
        pipeline.write(corpus, path := scratch / f"{name}.jsonl")
        cache = _cache(options, "long", [path])
        seconds[name] = _command("predict", path, "--cache", cache, "--out", scratch / "out.jsonl").wall_s
    one, apart = seconds["one"], seconds["many"]
    yield f"{steps:,} steps as one recipe: {one:.1f} s; as {len(many)}: {apart:.1f} s; {one / apart:.2f}x the time"


def grid(options: Namespace, scratch: Path) -> Iterator[str]:
    corpora = [options.data / "chop-and-change" / split for split in ("train", "test")]
    cache = _cache(options, "large", corpora, "--text-model", "google-bert/bert-large-uncased")
    (path := scratch / "grid.toml").write_text(_GRID.format(data=options.data, seeds=list(range(options.seeds))))
    runs = {
        name: _command("ablate", path, "--cache", cache, "--out", scratch / name, "--json", checkout=checkout)
        for name, checkout in (("ours", None), ("baseline", options.baseline))
    }
    yield f"{4 * options.seeds} cells on BERT-large: {_versus(*runs.values())}"
    for name, run in runs.items():
        lines = [line for line in run.report["results"] if line["metric"] == "links"]
        by_row = {line["row"]: [each["f1"] for each in lines if each["row"] == line["row"]] for line in lines}
        yield f"{name}, link F1: " + "; ".join(f"{row} {_spread(f1)}" for row, f1 in by_row.items())


def memory(options: Namespace, scratch: Path) -> Iterator[str]:
    corpus, cache = options.data / "chop-and-change" / "train", _recipe_cache(options)
    features = pipeline.Cache(cache).select("text")
    size = 4 * sum(len(each.words) for each in pipeline.read(corpus)) * len(features.layers) * features.encoder.width
    arguments = "train", corpus, "--cache", cache, "--out", scratch / "model"
    kept, read = (run_python("-c", _WITH_ROOM, room, *arguments) for room in (2 * size, size // 4))
    yield f"{size >> 20} MiB of features in memory: {_account(kept)}"
    yield f"with room for a quarter: {_account(read)}; {read.wall_s / kept.wall_s:.2f}x the time"


def _training(options: Namespace, scratch: Path, data: Sequence[object], cache: Path, test: Path) -> Iterator[str]:
    typical = []
    for name, checkout, seeds in (
        ("ours", None, options.seeds),
        ("baseline", options.baseline, options.baseline_seeds),
    ):
        runs, figures = [], {}
        for seed in range(seeds):
            places = "--cache", cache, "--out", scratch / "model"
            runs.append(_command("train", *data, *places, "--seed", seed, checkout=checkout))
            for given in (False, True):
                predicted = pipeline.load(scratch / "model").predict(test, cache=cache, gold_mentions=given)
                scores = pipeline.score(test, predicted).to_json()
                scores["relations"] = scores.get("relations", {}).get("overall")
                for metric in filter(scores.get, ("links", "relations", "conll", "mentions")):
                    figures.setdefault(f"{metric}{', gold mentions' * given}", []).append(scores[metric]["f1"])
        typical.append(Run(median(run.wall_s for run in runs), max(run.peak_mib for run in runs), ""))
        yield f"{name}, {seeds} seeds, test F1: " + "; ".join(f"{key} {_spread(f1)}" for key, f1 in figures.items())
    yield f"median: {_versus(*typical)}"


def _recipes(options: Namespace) -> list[pipeline.Document]:
    """Without their labels, as a user's would be."""
    documents = pipeline.read([options.data / "mmar" / "en_train", options.data / "model-labelled"])
    return [replace(each, mentions=(), links=()) for each in documents]


def _recipe_cache(options: Namespace) -> Path:
    names = "chop-and-change/train", "chop-and-change/test", "mmar/en_train", "model-labelled"
    return _cache(options, "recipes", [options.data / name for name in names])


def _cache(options: Namespace, name: str, corpora: Sequence[Path], *flags: str) -> Path:
    _command("extract", *corpora, "--cache", options.work / name, *flags, checkout=options.baseline)
    return options.work / name


def _command(*arguments: object, checkout: Path | None = None) -> Run:
    return run_python("-m", "pipeline", *arguments, checkout=checkout)


def _spread(f1: Sequence[float]) -> str:
    return f"{100 * mean(f1):.1f}" + (f" ± {100 * stdev(f1):.1f}" if len(f1) > 1 else "")


def _account(run: Run) -> str:
    return f"{run.wall_s:.1f} s, {run.peak_mib:.0f} MiB"


def _versus(ours: Run, theirs: Run) -> str:
    return f"{_account(ours)}, against {_account(theirs)}: {theirs.wall_s / ours.wall_s:.1f}x"
