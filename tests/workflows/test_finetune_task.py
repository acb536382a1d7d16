import json
import os
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModel

import pipeline
from features.checkpoints import find_checkpoint
from features.finetuning import loop
from features.finetuning.word_vectors import TrainableWordVectors
from features.text.encoder import default_layers
from pipeline import Document, Mention, PipelineError, PipelineWarning, Sentence
from tests.support.annotated import build_recipe, dialogues, recipes
from tests.support.command import run
from tests.support.encoders import interrupt_at, load_encoder, needs_gpu, tiny_text_model
from tests.support.grids import write_grid
from workflows.train.plan import plan_training

CORPORA = {"recipes": recipes(16), "dialogues": dialogues(16)}
BARE = Document("bare", ["salt"], [Sentence(0, 1)])


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return tiny_text_model(tmp_path_factory.mktemp("encoder"), positions=64)


@pytest.fixture
def finetune(encoder, tmp_path):
    def call(corpus=CORPORA["recipes"], out="out", **options):
        defaults = {"model": encoder, "epochs": 1, "learning_rate": 1e-3, "precision": "fp32", "device": "cpu"}
        return pipeline.finetune_text(corpus, out=tmp_path / out, objective="task", **{**defaults, **options})

    return call


def weights(report):
    return (report.out / "model.safetensors").read_bytes()


def recorded(report):
    return json.loads((report.out / "finetuning.json").read_text())["data"]


@pytest.mark.parametrize("family", ["bert", "roberta", "albert"])
def test_the_heads_read_what_a_bare_extract_stores(tmp_path, family):
    checkpoint = find_checkpoint(tiny_text_model(tmp_path, family=family, positions=64))
    texts = [CORPORA["dialogues"][0].words, ("chop", "it")]
    stored = load_encoder(checkpoint.folder, layers=default_layers(4)).encode(texts)
    for live, cached in zip(TrainableWordVectors(checkpoint).encode(texts), stored, strict=True):
        torch.testing.assert_close(live, torch.from_numpy(cached).flatten(1), atol=1e-4, rtol=0)


@pytest.mark.parametrize("task", CORPORA)
def test_the_encoder_learns_the_labels_and_loads_as_any_other(finetune, task):
    report = finetune(CORPORA[task], epochs=10)
    assert report.after["loss"] < 0.25 * report.before["loss"]
    assert report.before["accuracy"] < 0.7 < report.after["accuracy"]
    _, loading = AutoModel.from_pretrained(report.out, output_loading_info=True)
    assert not loading["missing_keys"]
    assert not loading["unexpected_keys"]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu())])
@pytest.mark.parametrize("task", CORPORA)
def test_only_the_top_layers_change_in_bf16(encoder, finetune, task, device):
    report = finetune(CORPORA[task], top_layers=2, precision="bf16", device=device)
    tuned, base = (load_file(folder / "model.safetensors") for folder in (report.out, encoder))
    base = {name.removeprefix("bert."): weight for name, weight in base.items() if name.startswith("bert.")}
    changed = {name.rsplit(".")[2] for name in base if not torch.equal(base[name], tuned[name])}
    assert changed == {"2", "3"}


@pytest.mark.parametrize("task", CORPORA)
def test_interrupted_equals_uninterrupted(finetune, monkeypatch, task):
    whole = finetune(CORPORA[task], out="whole")
    monkeypatch.setattr(loop, "SAVE_EVERY_S", 0)
    with pytest.raises(KeyboardInterrupt):
        finetune(CORPORA[task], progress=interrupt_at(3))
    calls = []
    resumed = finetune(CORPORA[task], progress=lambda *call: calls.append(call))
    assert calls[0] == ("fine-tuning", 3, 7)
    assert (weights(resumed), resumed.after) == (weights(whole), whole.after)


def test_it_holds_out_what_train_does_and_extract_takes_the_result(finetune, tmp_path):
    corpus, excluded = [*recipes(30), BARE], recipes(5)
    with pytest.warns(PipelineWarning, match="1 training documents have no annotation"):
        report = finetune(corpus, exclude=excluded, seed=7)
    pipeline.extract(corpus, cache=tmp_path / "cache", text_model=report.out, workers=1)
    with pytest.warns(PipelineWarning, match="no annotation"):
        plan = plan_training(corpus, cache=pipeline.Cache(tmp_path / "cache"), exclude=excluded)
    assert recorded(report)["held_out_ids"] == sorted(document.group for document in plan.dev)
    assert recorded(report)["trained_ids"] == sorted(document.group for document in plan.train)
    assert (report.trained_on, report.held_out, report.excluded) == (22, 3, 5)


def test_a_dev_corpus_is_never_trained_on_even_if_the_corpus_holds_it(finetune):
    corpus = CORPORA["recipes"]
    inside, outside = finetune(corpus, dev=corpus[:4]), finetune(corpus[4:], out="other", dev=recipes(2, seed=1))
    assert (inside.trained_on, inside.held_out) == (12, 4)
    assert weights(inside) == weights(outside)


def test_a_rerun_does_nothing_until_a_label_changes(finetune):
    first, *others = CORPORA["recipes"]
    assert [finetune(corpus).reused for corpus in ([first, *others], [*others, first])] == [False, True]
    with pytest.raises(PipelineError, match="other data"):
        finetune([replace(first, links=first.links[1:]), *others])


def test_examples_without_a_pair_are_no_obstacle(finetune):
    one_step = build_recipe("one-step", ["take [a leek] out"], [])
    sentences = [Sentence(start, start + 10) for start in range(0, 500, 10)]
    mostly_empty = Document("empty", ["salt"] * 500, sentences, [Mention(0, 1)], clusters=[[0]])
    for out, odd, corpus in (("a", one_step, recipes(2)), ("b", mostly_empty, dialogues(2))):
        assert finetune([odd, corpus[0]], out=out, dev=corpus[1:], batch_size=1).after["loss"] > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"corpus": [*recipes(9), *dialogues(9)]}, "mixes links"),
        ({"dev": dialogues(2)}, "annotated with links, but the dev corpus is not"),
        ({"dev": CORPORA["recipes"]}, "No document is left to train on"),
        ({"dev": [BARE]}, "dev corpus has no mentions"),
        ({"dev": recipes(2), "held_out": 0.1}, "Leave one of them out"),
        ({"learning_rate": 1e30}, "diverged"),
        ({"corpus": CORPORA["dialogues"], "learning_rate": 1e30}, "diverged"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(finetune, tmp_path, options, message):
    with pytest.raises(PipelineError, match=message):
        finetune(**options)
    assert not (tmp_path / "out").exists()


def test_the_command_takes_the_objective_and_its_rerun_loads_no_torch(encoder, finetune, tmp_path):
    finetune(dialogues(4), dev=dialogues(1, seed=1))
    pipeline.write(dialogues(4), tmp_path / "train.jsonl")
    pipeline.write(dialogues(1, seed=1), tmp_path / "dev.jsonl")
    arguments = ["finetune", "text", tmp_path / "train.jsonl", "--out", tmp_path / "out", "--model", encoder]
    arguments += ["--objective", "task", "--dev", tmp_path / "dev.jsonl", "--epochs", 1, "--learning-rate", 1e-3]
    again = run(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "already fine-tuned on 4 documents; held out 1." in again.stdout
    assert "torch" not in again.stderr.split()


def test_a_workflow_asks_for_the_objective_and_does_not_tune_on_its_dev_data(encoder, tmp_path):
    pipeline.write(recipes(6), tmp_path / "train.jsonl")
    pipeline.write(recipes(2), tmp_path / "dev.jsonl")
    body = "dev = 'dev.jsonl'\n[finetune]\ncorpus = 'train.jsonl'\nobjective = 'task'\nepochs = 1\n"
    left_out = pytest.warns(PipelineWarning, match="2 documents .* are left out of fine-tuning")
    with left_out, pytest.raises(PipelineError, match="absent"):
        pipeline.run(write_grid(tmp_path, body), text_model=tmp_path / "absent")
    workflow = write_grid(tmp_path, body + "dev = 'dev.jsonl'")
    report = pipeline.run(workflow, text_model=encoder, until_stage="finetune").finetune
    assert recorded(report)["held_out_ids"] == ["recipe-0-0", "recipe-0-1"]
    assert json.loads((report.out / "finetuning.json").read_text())["objective"] == "task"
