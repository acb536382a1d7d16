"""Whether the visual path can ground a mention, on made-up recipes with real photographs.

    python -m benchmarks.photographs food-101-sample --work runs/photographs

Each recipe names two foods and then says "it". Only the photograph of that last step tells which is meant, so chance is
50%. The other steps show other foods. The training, dev and test recipes share no photograph.
This is no measure of what video adds to real recipes.
"""

import random
import shutil
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev

import numpy as np
from numpy.typing import NDArray

import pipeline
from benchmarks.measuring import argument_parser
from pipeline import Document, Link, Mention, Sentence

_RECIPE_COUNTS = {"train": 500, "dev": 100, "test": 400}
_DEV_SHARE = 0.2
_FIRST_VERBS = ("take", "fetch", "prepare", "unwrap")
_LAST_VERBS = ("serve", "chill", "cover", "warm")
_SEEDS = (0, 1, 2)

Vector = NDArray[np.float32]
Photographs = Mapping[str, Sequence[Vector]]
"""By the name of their food."""


@dataclass(frozen=True)
class Recipe:
    document: Document
    pictures: Vector
    """[steps, width]."""


def encode(folder: Path, count: int, work: Path, model: str) -> Photographs:
    """The first `count` photographs of each food. Each becomes a video of one frame."""
    documents = []
    for food in sorted(folder.iterdir()):
        for picture in sorted(food.glob("*.jpg"))[:count]:
            name = f"{folder.name}-{food.name}-{picture.stem}"
            (work / "videos" / name).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(picture, work / "videos" / name / "0.jpg")
            documents.append(Document(name, (food.name,), (Sentence(0, 1, time=(0, 1)),), video=name))
    root = work / "photographs"
    report = pipeline.extract(
        documents, cache=root, videos=work / "videos", frame_rate=1, text_model="none", vision_model=model
    )
    assert report.visual_set
    assert not report.failures, report.failures

    cache = pipeline.Cache(root)
    by_food: dict[str, list[Vector]] = {}
    for document in documents:
        frames, _ = cache.segments(document, report.visual_set)  # [1, frames × width], of equal frames
        food_name = document.words[0].replace("_", " ")
        by_food.setdefault(food_name, []).append(frames[0, : report.visual_set.encoder.width])
    return by_food


def made_up_recipe(number: int, photographs: Photographs) -> Recipe:
    """The number in its last step keeps it from being a copy of another."""
    rng = random.Random(number)
    first, second, *others = rng.sample(sorted(photographs), 4)
    meant = rng.randrange(2)
    steps = [
        (rng.choice(_FIRST_VERBS), f"the {first}", ""),
        (rng.choice(_FIRST_VERBS), f"the {second}", ""),
        (rng.choice(_LAST_VERBS), "it", f"for table {number}"),
    ]
    words: list[str] = []
    sentences = []
    mentions = []
    for verb, phrase, rest in steps:
        start = len(words)
        words += [verb, *phrase.split()]
        mentions.append(Mention(start + 1, len(words)))
        words += rest.split()
        sentences.append(Sentence(start, len(words)))
    link = Link(anaphor=2, antecedent=meant, relation="coreference")
    shown = [*others, (first, second)[meant]]
    pictures = np.stack([rng.choice(photographs[food]) for food in shown])
    document = Document(f"recipe-{number}", tuple(words), tuple(sentences), tuple(mentions), (link,))
    return Recipe(document, pictures)


def made_up_corpora(for_learning: Photographs, held_out: Photographs) -> dict[str, list[Recipe]]:
    photographs: dict[str, dict[str, Sequence[Vector]]] = {"train": {}, "dev": {}, "test": dict(held_out)}
    for food, vectors in for_learning.items():
        dev_count = round(_DEV_SHARE * len(vectors))
        photographs["dev"][food] = vectors[:dev_count]
        photographs["train"][food] = vectors[dev_count:]

    corpora = {}
    first_number = 0
    for part, count in _RECIPE_COUNTS.items():
        numbers = range(first_number, first_number + count)
        corpora[part] = [made_up_recipe(number, photographs[part]) for number in numbers]
        first_number += count
    return corpora


def fill_cache(recipes: Sequence[Recipe], work: Path) -> Path:
    (work / "pictures").mkdir(exist_ok=True)
    for recipe in recipes:
        np.save(work / "pictures" / f"{recipe.document.id}.npy", recipe.pictures)
    documents = [recipe.document for recipe in recipes]
    cache = work / "cache"
    pipeline.extract(documents, cache=cache)
    report = pipeline.import_vectors(documents, vectors=work / "pictures", cache=cache, name="photographs")
    assert not report.failures, report.failures
    return cache


def accuracy(gold: Sequence[Document], predicted: Sequence[Document]) -> float:
    """The per cent of recipes in which the likeliest link of "it" goes to the right food."""
    right = 0
    for truth, guess in zip(gold, predicted, strict=True):
        [link] = truth.links
        links_of_it = [found for found in guess.links if found.anaphor == link.anaphor]
        if links_of_it:
            likeliest = max(links_of_it, key=lambda found: found.probability or 0)
            right += likeliest.antecedent == link.antecedent
    return 100 * right / len(gold)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("photographs", type=Path, help="holds train/FOOD/*.jpg and valid/FOOD/*.jpg")
    parser.add_argument("--work", type=Path, required=True, help="the folder for the caches")
    parser.add_argument("--vision-model", default="google/vit-base-patch16-224")
    parser.add_argument("--learnt", type=int, default=20, help="photographs of each food for training and dev")
    parser.add_argument("--held-out", type=int, default=15, help="photographs of each food for the test")
    options = parser.parse_args()
    warnings.simplefilter("ignore", pipeline.PipelineWarning)

    for_learning = encode(options.photographs / "train", options.learnt, options.work, options.vision_model)
    held_out = encode(options.photographs / "valid", options.held_out, options.work, options.vision_model)
    corpora = made_up_corpora(for_learning, held_out)
    cache = fill_cache([recipe for recipes in corpora.values() for recipe in recipes], options.work)
    train, dev, test = ([recipe.document for recipe in corpora[part]] for part in ("train", "dev", "test"))

    # The mentions are given, so the mention heads need no training.
    settings = {"mention_ensemble": 1, "mention_epochs": 1}
    models = [pipeline.train(train, dev=dev, cache=cache, settings=settings, seed=seed) for seed in _SEEDS]
    for name in ("none", "photographs"):
        runs = [model.predict(test, cache=cache, gold_mentions=True, visual_features=name) for model in models]
        scores = [accuracy(test, predicted) for predicted in runs]
        print(f"visual features {name}: {fmean(scores):.1f} ± {stdev(scores):.1f}% of {len(test)} recipes")


if __name__ == "__main__":
    main()
