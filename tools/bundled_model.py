"""Rebuild the bundled recipe model, and print its scores for links, and for the flow."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import safetensors.torch

import pipeline
from features.text.encoder import DEFAULT_TEXT_MODEL
from heads.metrics.flow import FLOW_METRICS
from pipeline.render.terminal.progress import show_progress
from storage.model_folder import read_model, write_model
from tools.labels import LABELS, model_labelled, written_recipes
from tools.mention_types import MENTION_TYPES, spoken_remarks, with_types
from tools.punctuation import punctuated
from workflows.bundled import MODELS
from workflows.splits import hold_out

_SETTINGS = {
    "word_components": 0,
    "word_width": 192,
    "span_width": 192,
    "skip_connection": False,
    "dropout": 0.3,
    "word_dropout": 0.3,
    "optimiser": "muon",
    "learning_rate": 0.003,
    "batch_words": 1000,
    "epochs": 12,
    "mention_epochs": 8,
    "readings": 16,
    "beam": 0.03,
    "mention_types": MENTION_TYPES,
}
"""With nine times the words of the public corpus, wider heads on the whole vectors do better than the preset's.

The skip connection then gains nothing. Fewer readings and a narrower beam make up for the wider heads' time.
"""


def build(data: Path, cache: Path, out: Path, *, seed: int, text_model: str) -> None:
    """The public corpus has next to no punctuation and users' recipes do, so the model sees each recipe both ways.

    People's labels are the scarcest, so all of them are trained on, and epochs and thresholds are chosen on prose.
    """
    recipes = pipeline.read(data / "chop-and-change/train")
    as_written = [replace(punctuated(recipe, commas=True), id=f"{recipe.id}.punctuated") for recipe in recipes]
    cookbook, dev = hold_out(model_labelled("based-cooking-train", data), fraction=0.125, fold=0)
    train = [*recipes, *as_written, *cookbook, *written_recipes(), *spoken_remarks()]
    captions = _captions(data)
    with show_progress() as progress:
        extracted = pipeline.extract([*train, *dev, *captions], cache=cache, text_model=text_model, progress=progress)
        pipeline.train(
            with_types(train),
            pretrain=with_types(captions),
            dev=with_types(dev),
            exclude=data / "chop-and-change/test",
            cache=cache,
            out=out,
            preset="recipe",
            settings=_SETTINGS,
            text_features=extracted.text_set,
            visual_features="none",
            seed=seed,
            progress=progress,
        )
    halve(out)


def _captions(data: Path) -> list[pipeline.Document]:
    """Without the videos on which the model for speech is tuned, since that starts from this one."""
    held_out = set((LABELS / "spoken-dev-videos.txt").read_text("utf-8").split())
    captions = [recipe for part in "abc" for recipe in model_labelled(f"youcook2-{part}", data)]
    return [recipe for recipe in captions if recipe.video not in held_out]


def halve(folder: Path) -> None:
    """Store the weights in 16 bits. They are widened again when they are loaded."""
    record, weights = read_model(folder)
    halved = {}
    for name, tensor in safetensors.torch.load(weights).items():
        is_matrix = tensor.dim() > 1  # Biases and scales take no room, and keep their precision.
        halved[name] = tensor.half() if is_matrix else tensor
    write_model(folder, record, safetensors.torch.save(halved))


def print_scores(data: Path, cache: Path, folder: Path) -> None:
    model = pipeline.load(folder)
    recipes = list(pipeline.read(data / "chop-and-change/test"))
    corpora = {
        "test, as published": recipes,
        "test, in sentence case with full stops": [punctuated(recipe, commas=False) for recipe in recipes],
        "cookbook dev, model-labelled": model_labelled("based-cooking-dev", data),
    }
    for corpus, gold in corpora.items():
        for start, gold_mentions in (("gold mentions", True), ("raw words", False)):
            scores = pipeline.score(gold, model.predict(gold, cache=cache, gold_mentions=gold_mentions)).to_json()
            shown = {"links": scores["links"], "relations": scores["relations"]["overall"]}
            if not gold_mentions:
                shown["mentions"] = scores["mentions"]
            figures = ", ".join(f"{name} {100 * score['f1']:.1f}" for name, score in shown.items())
            print(f"{corpus}, {start}: {figures}")
    flow_graphs = data / "recipe-flow-graphs"
    if flow_graphs.exists():
        _print_flow_scores("recipe flow graphs", pipeline.read(flow_graphs), model, cache)
    _print_flow_scores("cookbook dev, model-labelled", model_labelled("based-cooking-dev", data), model, cache)


def _print_flow_scores(corpus: str, gold: Sequence[pipeline.Document], model: pipeline.Model, cache: Path) -> None:
    scores = pipeline.score(gold, model.predict(gold, cache=cache)).to_json()
    figures = ", ".join(f"{title} {100 * scores[name]['f1']:.1f}" for name, title in FLOW_METRICS.items())
    print(f"{corpus}, raw words: {figures}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of corpora; see labels/README.md")
    parser.add_argument("--cache", type=Path, default=Path("runs/bundled-model"), help="where the word vectors go")
    parser.add_argument("--out", type=Path, default=MODELS / "recipe", help="the model folder")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--text-model", default=DEFAULT_TEXT_MODEL, help="such as FacebookAI/roberta-large")
    parser.add_argument("--score-only", action="store_true", help="score the model at --out without rebuilding it")
    options = parser.parse_args()
    try:
        if not options.score_only:
            build(options.data, options.cache, options.out, seed=options.seed, text_model=options.text_model)
        print_scores(options.data, options.cache, options.out)
    except pipeline.PipelineError as error:
        parser.exit(1, f"error: {error}\n")


if __name__ == "__main__":
    main()
