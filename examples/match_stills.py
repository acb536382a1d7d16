"""Match a step's text to its own frame among its video's: python match_stills.py CAPTIONS STILLS FOLDER MODEL...

STILLS holds `<video>/segment-N.jpg`. Each MODEL is a vision encoder, and gives a row of the grid.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn

import pipeline

FOLDS, SEEDS, EPOCHS, WIDTH = 5, 3, 60, 128


def steps_with_stills(captions, stills, videos):
    """A step is a document of its own, so that its words do not tell its place. Still k lasts from second k."""
    steps = []
    for recipe in pipeline.read(captions):
        pictures = sorted(Path(stills, recipe.video).glob("segment-*.jpg"))
        for k, picture in enumerate(pictures if len(pictures) == 3 else ()):
            sentence = recipe.sentences[int(picture.stem.removeprefix("segment-"))]
            words = recipe.words[sentence.start : sentence.end]
            timed = pipeline.Sentence(0, len(words), time=(k + 0.25, k + 0.75))
            steps.append(pipeline.Document(f"{recipe.id}.{k}", words, [timed], video=recipe.video))
            (videos / recipe.video).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(picture, videos / recipe.video / f"{k}.jpg")
    return steps


def held_out_accuracy(text, frames, seed):
    """Of each video, by a head that was trained on the other folds. Both inputs are [videos, 3, width]."""
    torch.manual_seed(seed)
    fold_of, accuracy = torch.randperm(len(text)) % FOLDS, torch.zeros(len(text))
    for fold in range(FOLDS):
        train, test = fold_of != fold, fold_of == fold
        sides = [(x - x[train].mean((0, 1))) / (x[train].std((0, 1)) + 1e-6) for x in (text, frames)]
        head = nn.ModuleList(nn.Sequential(nn.Dropout(0.5), nn.Linear(x.shape[2], WIDTH)) for x in sides)
        optimiser = torch.optim.AdamW(head.parameters(), lr=1e-3)
        for _ in range(EPOCHS):
            steps, stills = (each.flatten(0, 1) for each in project(head, sides, train))
            optimiser.zero_grad()
            nn.functional.cross_entropy(10 * steps @ stills.T, torch.arange(len(steps))).backward()
            optimiser.step()
        steps, stills = project(head.eval(), sides, test)
        accuracy[test] = ((steps @ stills.mT).argmax(2) == torch.arange(3)).float().mean(1)
    return accuracy.numpy()


def project(head, sides, videos):
    return [nn.functional.normalize(layer(x[videos]), dim=2) for layer, x in zip(head, sides, strict=True)]


def interval(by_video):
    resampled = np.random.default_rng(0).choice(by_video, (2000, len(by_video))).mean(1)
    return "{:.1f} to {:.1f}".format(*np.percentile(resampled, [2.5, 97.5]))


def main(captions, stills, folder, *models, **options):
    videos, root = Path(folder, "videos"), Path(folder, "cache")
    steps, grid = steps_with_stills(captions, stills, videos), {}
    for model in models:
        report = pipeline.extract(steps, cache=root, videos=videos, frame_rate=1, vision_model=model, **options)
        assert not report.failures, report.failures
        cache = pipeline.Cache(root)
        text = np.stack([cache.words(step, report.text_set).mean(0) for step in steps])
        frames = np.stack([cache.segments(step, report.visual_set)[0].reshape(5, -1)[0] for step in steps])
        sides = [torch.from_numpy(each).unflatten(0, (-1, 3)) for each in (text, frames)]
        grid[model] = runs = 100 * np.stack([held_out_accuracy(*sides, seed) for seed in range(SEEDS)])
        print(
            f"{model}: {runs.mean():.1f} ± {runs.mean(1).std(ddof=1):.1f}% on {runs.shape[1]} videos "
            f"({interval(runs.mean(0))}); against the first, {interval((runs - grid[models[0]]).mean(0))}"
        )
    return grid


if __name__ == "__main__":
    main(*sys.argv[1:])
