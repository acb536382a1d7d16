from dataclasses import replace

import pytest
import torch

import pipeline
from heads.batches import Vectors
from heads.dialogue.training import as_adaptation, like_dev
from heads.settings import Settings
from heads.trainer import Stage, train_stages
from pipeline import Document, Sentence
from storage.progress import silent
from tests.support.annotated import dialogues
from tests.support.caches import fill_cache


def chosen(train, dev):
    """Documents are named by a letter each, and their vectors scatter around that letter's centre."""
    generator = torch.Generator().manual_seed(0)
    centres = dict(zip("abc", torch.randn(3, 50, generator=generator), strict=True))
    train, dev = ([Document(name, ["word"], [Sentence(0, 1)]) for name in part] for part in (train, dev))

    def features(excerpts):
        return Vectors(centres[excerpts[0].document.id] + torch.randn(4, 50, generator=generator), excerpts[0].lengths)

    return "".join(document.id for document in like_dev(train, dev, features))


@pytest.mark.parametrize(
    ("train", "dev", "expected"),
    [
        ("a" * 10 + "b" * 20 + "c" * 3, "a" * 10, "a" * 10),
        ("a" * 10 + "b" * 10, "b" * 15, "b" * 10),
        ("a" * 30, "a" * 10, ""),
        ("ab" * 15, "aabab" * 2, ""),
        ("ab" * 15, "c" * 10, ""),
        ("a", "a", ""),
    ],
)
def test_only_a_part_of_the_training_data_that_dev_stands_out_with_is_chosen(train, dev, expected):
    assert chosen(train, dev) == expected


def by_other_guidelines(document):
    """Here it pours, and the "it" that does so is an entity."""
    idle = [index for index, mention in enumerate(document.mentions) if not mention.referring]
    return replace(
        document,
        words=[{"rains": "pours"}.get(word, word) for word in document.words],
        mentions=[replace(mention, referring=True) for mention in document.mentions],
        clusters=[*document.clusters, *([index] for index in idle)],
    )


@pytest.mark.parametrize("joint", [False, True])
def test_the_model_takes_on_the_guidelines_of_the_dev_data(tmp_path, small, joint):
    train = [*dialogues(4), *map(by_other_guidelines, dialogues(12, seed=2))]
    dev = dialogues(6, seed=1)
    cache = fill_cache(tmp_path / "cache", [*train, *dev])
    # Without a convolution, the heads cannot tell the two kinds of "it" apart.
    settings = {**small, "word_width": 32, "span_width": 32, "ensemble": 1, "context_layers": 0, "joint": joint}
    settings |= {"epochs": 4, "mention_epochs": 4}
    non_referring = {}
    for epochs in (0, 40):
        model = pipeline.train(train, dev=dev, cache=cache, settings={**settings, "adaptation_epochs": epochs})
        predicted = model.predict(dev, cache=cache)
        non_referring[epochs] = sum(not mention.referring for document in predicted for mention in document.mentions)
    assert non_referring == {0: 0, 40: 6 * 6}
    assert [stage["name"].endswith(", adapted") for stage in model.record.stages] == [False, True] * (1 if joint else 2)


@pytest.mark.parametrize(("scores", "kept"), [([0.8, 0.7, 0.75], 0), ([0.8, 0.9, 0.7], 1)])
def test_an_adaptation_is_kept_only_if_dev_does_not_lose_by_it(scores, kept):
    network = torch.nn.Linear(1, 1)
    before = network.weight.item()
    stage = Stage(
        name="head",
        network=network,
        sizes=[1],
        loss=lambda _: network.weight.sum(),
        dev_score=iter(scores).__next__,
        epochs=9,
    )
    [record] = train_stages([as_adaptation(stage, epochs=2)], Settings(), 0, silent)
    assert (record.best_epoch, record.start_f1, network.weight.item() == before) == (kept, 0.8, not kept)
