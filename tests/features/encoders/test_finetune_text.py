import json
import os
import random
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModel, AutoModelForMaskedLM, AutoTokenizer
from transformers.models.bert.modeling_bert import BertLayer, BertOnlyMLMHead

import pipeline
from features.checkpoints import find_checkpoint
from features.finetuning import loop
from features.finetuning.masked_lm import MaskedLM, hide_tokens
from features.text.encoder import TextEncoder
from pipeline import Document, PipelineError, PipelineWarning, Sentence
from storage.sameness import Seen
from tests.support.command import run, run_json
from tests.support.encoders import interrupt_at, load_encoder, needs_gpu, on_every_call

STEPS = ["peel the potato", "chop an onion", "boil rice in water", "fry it with oil", "serve them"]


def recipe(video, language="en"):
    words = " ".join(random.Random(video).choices(STEPS, k=3 + video % 4)).split()
    return Document(f"v{video}.{language}", words, [Sentence(0, len(words))], video=f"v{video}")


CORPUS = [recipe(video) for video in range(40)]


@pytest.fixture
def finetune(tiny, tmp_path):
    def call(corpus=CORPUS, out="out", **options):
        defaults = {"model": tiny("bert"), "epochs": 2, "learning_rate": 5e-3, "held_out": 0.2, "precision": "fp32"}
        return pipeline.finetune_text(corpus, out=tmp_path / out, **{**defaults, "device": "cpu", **options})

    return call


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_it_learns_and_both_libraries_load_the_result(tiny, finetune, family):
    report = finetune(model=tiny(family), epochs=10)
    assert report.after["loss"] < 0.7 * report.before["loss"]
    _, loading = AutoModelForMaskedLM.from_pretrained(report.out, output_loading_info=True)
    assert not loading["missing_keys"]
    saved, original = (AutoTokenizer.from_pretrained(folder) for folder in (report.out, tiny(family)))
    assert saved(f"boil {saved.mask_token} rice") == original(f"boil {saved.mask_token} rice")
    [tuned], [base] = (load_encoder(f, layers=(4,)).encode([["rice"]]) for f in (report.out, tiny(family)))
    assert abs(tuned - base).max() > 0.1


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu())])
def test_bf16_learns_and_saves_fp32(finetune, device):
    report = finetune(precision="bf16", device=device)
    assert report.after["loss"] < report.before["loss"] - 0.5
    assert {weight.dtype for weight in load_file(report.out / "model.safetensors").values()} == {torch.float32}


def test_held_out_masks_are_the_same_before_and_after(finetune):
    report = finetune(learning_rate=1e-12)
    assert report.after == pytest.approx(report.before)


@pytest.mark.parametrize("top_layers", [None, 1])
def test_interrupted_equals_uninterrupted(finetune, tmp_path, monkeypatch, top_layers):
    whole = finetune(out="whole", top_layers=top_layers)
    monkeypatch.setattr(loop, "SAVE_EVERY_S", 0)
    for step in (2, 5):
        with pytest.raises(KeyboardInterrupt):
            finetune(top_layers=top_layers, progress=interrupt_at(step))
    with pytest.raises(PipelineError, match="an unfinished run with seed 0"):
        finetune(top_layers=top_layers, seed=1)
    (tmp_path / "out" / "resume.safetensors.0123.tmp").write_text("half written")
    calls = []
    resumed = finetune(top_layers=top_layers, progress=lambda *call: calls.append(call))
    assert calls[0] == ("fine-tuning", 5, 8)
    assert contents(resumed.out) == contents(whole.out)


def test_a_rerun_does_nothing_and_other_inputs_are_refused(finetune):
    first = finetune()
    files = contents(first.out)
    again = finetune(CORPUS[::-1], progress=lambda *_: pytest.fail("work was done"))
    assert (first.reused, again.reused, again.after) == (False, True, first.after)
    with pytest.raises(PipelineError, match="a model fine-tuned with epochs 2"):
        finetune(epochs=3)
    with pytest.raises(PipelineError, match="other data"):
        finetune(CORPUS[1:])
    assert contents(first.out) == files


def test_a_folder_that_is_not_ours_is_left_alone(tiny, finetune):
    files = contents(tiny("bert"))
    with pytest.raises(PipelineError, match="files that fine-tuning did not write"):
        finetune(out=tiny("bert"))
    with pytest.raises(PipelineError, match="is a file"):
        finetune(out=tiny("bert") / "config.json")
    assert contents(tiny("bert")) == files


def test_a_second_run_in_the_same_folder_is_refused(finetune):
    def second_run(stage, done, total):
        if (stage, done) == ("fine-tuning", 1):
            finetune()

    with pytest.raises(PipelineError, match="Another run is writing"):
        finetune(progress=second_run)


def test_excluded_and_held_out_videos_are_never_trained_on(finetune):
    translations = [recipe(video, "de") for video in range(40)]
    report = finetune(CORPUS + translations, exclude=[recipe(video, "tr") for video in range(10)])
    assert (report.excluded, report.held_out, report.trained_on) == (20, 12, 48)
    data = json.loads((report.out / "finetuning.json").read_text())["data"]
    assert sorted(data["trained_ids"] + data["held_out_ids"]) == sorted(f"v{video}" for video in range(10, 40))
    unseen = {f"v{video}" for video in range(10)} | set(data["held_out_ids"])
    altered = [
        Document(d.id, ["salt", d.video], [Sentence(0, 2)], video=d.video) if d.video in unseen else d
        for d in CORPUS + translations
    ]
    other = finetune(altered, out="altered", exclude=CORPUS[:10])
    assert contents(other.out)["model.safetensors"] == contents(report.out)["model.safetensors"]


def test_an_exclusion_that_matches_nothing_is_a_warning(finetune):
    with pytest.warns(PipelineWarning, match="Nothing was excluded"):
        finetune(exclude=[recipe(99)], epochs=1)


def test_a_model_without_a_head_gets_a_new_one_and_a_warning(tiny, finetune, tmp_path):
    for kind in (AutoModel, AutoTokenizer):
        kind.from_pretrained(tiny("bert")).save_pretrained(tmp_path / "headless")
    with pytest.warns(PipelineWarning, match="no trained language-model head"):
        report = finetune(model=tmp_path / "headless")
    assert report.after["loss"] < report.before["loss"]


def test_only_the_top_layers_change_and_no_gradient_goes_below(tiny, finetune):
    needs_gradient = []
    with on_every_call(BertLayer, lambda states: needs_gradient.append(states.requires_grad)):
        report = finetune(top_layers=2)
    assert sum(needs_gradient) == report.steps
    tuned, base = (load_file(folder / "model.safetensors") for folder in (report.out, tiny("bert")))
    changed = {name for name in base if not torch.equal(base[name], tuned[name])}
    assert changed == {
        name for name in base if name.startswith(("bert.encoder.layer.2", "bert.encoder.layer.3", "cls"))
    }


def test_logits_at_hidden_positions_equal_the_library_s(tiny):
    objective = MaskedLM(find_checkpoint(tiny("bert")), [STEPS * 2, STEPS], [STEPS], batch_size=2)
    inputs, outputs, scored = {}, [], []
    objective.model.register_forward_pre_hook(lambda _, __, given: inputs.update(given), with_kwargs=True)
    objective.model.register_forward_hook(lambda _, __, output: outputs.append(output))
    with on_every_call(BertOnlyMLMHead, lambda states: scored.append(states.shape[1])):
        tally = objective.attempt([0, 1], training=True)
    logits = outputs[0].logits[0]
    everywhere = objective.model(**inputs).logits.flatten(0, 1)
    assert scored == [tally.size] == [5 + 2]
    assert (logits[:, None] - everywhere).abs().amax(-1).amin(-1).max() < 1e-4


def test_tokens_are_hidden_in_bert_s_proportions():
    torch.manual_seed(0)
    ids, eligible = torch.full((400, 110), 7), (torch.arange(110) < 100).expand(400, -1)
    shown, hidden = hide_tokens(ids, eligible, mask_id=4, vocabulary=10_000)
    assert hidden.sum(1).tolist() == [15] * 400
    assert not hidden[~eligible].any()
    assert (shown[~hidden] == 7).all()
    assert [(shown[hidden] == token).float().mean() for token in (4, 7)] == pytest.approx([0.8, 0.1], abs=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"corpus": CORPUS[:1]}, "at least 2 videos"),
        ({"exclude": CORPUS}, "at least 2 videos"),
        ({"objective": "nsp"}, "Unknown objective"),
        ({"objective": "task"}, "no mentions to learn from"),
        ({"epochs": 0}, "epochs is 0"),
        ({"held_out": 1}, "held_out is 1"),
        ({"learning_rate": float("nan")}, "learning_rate is nan"),
        ({"learning_rate": 1e30}, "diverged"),
        ({"top_layers": 5}, "has 4 separate layers"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(finetune, tmp_path, options, message):
    with pytest.raises(PipelineError, match=message):
        finetune(**options)
    assert not (tmp_path / "out").exists()


def test_the_command_trains_and_its_rerun_loads_no_torch(tiny, tmp_path):
    pipeline.write(CORPUS, tmp_path / "all.jsonl")
    pipeline.write(CORPUS[:5], tmp_path / "test.jsonl")
    arguments = ["finetune", "text", tmp_path / "all.jsonl", "--out", tmp_path / "out", "--model", tiny("bert")]
    arguments += ["--exclude", tmp_path / "test.jsonl", "--epochs", 1]
    first = run(*arguments)
    assert "Fine-tuned on 33 documents; held out 2, excluded 5." in first.stdout
    assert "fine-tuning: 5/5" in first.stderr
    assert run_json(*arguments)["reused"] is True
    imports = run(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr.split()
    assert "features.checkpoints" in imports
    assert "torch" not in imports


def test_the_tuned_encoder_knows_a_copy_of_what_it_saw_and_a_damaged_record_is_refused(finetune):
    report = finetune(epochs=1)
    seen = Seen(TextEncoder(find_checkpoint(report.out)).identity.seen)
    assert replace(CORPUS[3], id="copy", video=None) in seen
    (report.out / "finetuning.json").write_text("{")
    with pytest.raises(PipelineError, match="unknown which documents this encoder has seen"):
        pipeline.extract(CORPUS, cache=report.out / "cache", text_model=report.out)


def test_an_unknown_precision_is_refused(finetune):
    with pytest.raises(PipelineError, match="Unknown precision 'fp16'"):
        finetune(precision="fp16")
