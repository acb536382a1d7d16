"""Classify pictures from a frozen encoder's vectors: python linear_probe.py TRAIN TEST FOLDER [MODEL]

TRAIN and TEST hold a folder of pictures for each class.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn

import pipeline


def as_videos(pictures, videos, part):
    """Each picture becomes a video of one frame, in a document whose one word is its class."""
    documents = []
    for number, picture in enumerate(sorted(Path(pictures).glob("*/*.jpg"))):
        name = f"{part}-{number}"
        (videos / name).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(picture, videos / name / "0.jpg")
        documents.append(pipeline.Document(name, [picture.parent.name], [pipeline.Sentence(0, 1, (0, 1))], video=name))
    return documents


def main(train, test, folder, model="google/vit-base-patch16-224", **options):
    videos, root = Path(folder, "videos"), Path(folder, "cache")
    train, test = as_videos(train, videos, "train"), as_videos(test, videos, "test")
    options |= {"videos": videos, "frame_rate": 1, "text_model": "none", "vision_model": model}
    report = pipeline.extract([*train, *test], cache=root, **options)
    assert not report.failures, report.failures
    cache, classes = pipeline.Cache(root), sorted({each.words[0] for each in train})

    def examples(documents):
        frames = np.stack([cache.segments(each, report.visual_set)[0].reshape(5, -1)[0] for each in documents])
        return torch.from_numpy(frames), torch.tensor([classes.index(each.words[0]) for each in documents])

    frames, labels = examples(train)
    probe = nn.Linear(frames.shape[1], len(classes))
    optimiser = torch.optim.LBFGS(probe.parameters(), max_iter=300, line_search_fn="strong_wolfe")

    def loss():
        """Logistic regression with an L2 penalty, which has one optimum, so no seed matters."""
        optimiser.zero_grad()
        total = nn.functional.cross_entropy(probe(frames), labels, reduction="sum") + probe.weight.square().sum() / 2
        total.backward()
        return total

    optimiser.step(loss)
    frames, labels = examples(test)
    return (probe(frames).argmax(1) == labels).float().mean().item()


if __name__ == "__main__":
    print(f"accuracy {main(*sys.argv[1:]):.3f}")
