"""Every command that writes replaces what it wrote and nobody changed, and anything else only with --overwrite."""

import inspect
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from PIL import Image
from typer.testing import CliRunner

import pipeline
from pipeline.cli import build_app
from tests.support.encoders import interrupt_at, tiny_text_model, tiny_vision_model
from tests.support.grids import SETTINGS, recipe_project, write_grid
from tests.support.surface import commands

QUICK = "--preset chop-and-change " + " ".join(f"--set {key}={value}" for key, value in SETTINGS.items())
TRAIN = f"train train.jsonl --cache cache {QUICK}"
PREDICT = "predict test.jsonl --model model --cache cache"

# A command line, and one of the files that it writes.
REPLACING = [
    ("convert test.jsonl --out out/a.jsonl", "out/a.jsonl"),
    ("convert test.jsonl --out out/a.conllua", "out/a.conllua"),
    ("convert test.jsonl --out out/a.csv", "out/a.csv"),
    ("convert one.jsonl --out out --to vtt", "out/{id}.vtt"),
    ("convert one.jsonl --out out --to brat", "out/{id}.txt"),
    ("convert one.jsonl --out out/a.svg", "out/a.svg"),
    ("export test.jsonl --cache cache --out out", "out/words.parquet"),
    (f"{TRAIN} --out out", "out/model.json"),
    (f"{PREDICT} --out out/a.jsonl", "out/a.jsonl"),
    (f"{PREDICT} --out out", "out/{id}.vtt"),
    ("report test.jsonl --out out/a.html", "out/a.html"),
    ("ablate grid.toml --out out --workers 1", "out/results.md"),
]
# These go on with their own output, or reuse it.
CONTINUING = [
    ("finetune text train.jsonl --model bert --epochs 1 --out out", "out/config.json"),
    ("finetune vision images --model vit --epochs 1 --held-out 0.5 --out out", "out/config.json"),
    (f"{TRAIN} --out new-model --log out/log.jsonl", "out/log.jsonl"),
]
# Whole runs of these are tested elsewhere.
COSTLY = [
    ("fetch mmar --out out --mirror {mirror}", "out/mmar/ids.txt"),
    ("demo --out out --text-model bert --vision-model vit", "out/predicted.jsonl"),
    ("run grid.toml --out out --from train --workers 1", "out/results.md"),
]


def invoke(line):
    return CliRunner().invoke(build_app(), line.split(), catch_exceptions=False)


def succeeds(line):
    result = invoke(line)
    assert result.exit_code == 0, result.output


def is_refused(line):
    """Before any work, so that nothing at all is written."""
    before = contents()
    with pytest.raises(pipeline.PipelineError, match="--overwrite"):
        invoke(line)
    return contents() == before


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def persons_file(name):
    path = Path(name.format(id=pipeline.read("one.jsonl")[0].id))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"mine\n")
    return path


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = recipe_project(tmp_path_factory.mktemp("inputs"))
    pipeline.write(pipeline.read(folder / "test.jsonl")[:1], folder / "one.jsonl")
    options = {"preset": "chop-and-change", "settings": SETTINGS}
    pipeline.train(folder / "train.jsonl", cache=folder / "cache", out=folder / "model", **options)
    write_grid(folder, 'test = "test.jsonl"\nseeds = [0]')
    tiny_text_model(folder / "bert")
    tiny_vision_model(folder / "vit")
    for colour in ("red", "blue"):
        (folder / "images" / colour).mkdir(parents=True)
        for size in (32, 40):
            Image.new("RGB", (size, size), colour).save(folder / "images" / colour / f"{size}.png")
    return folder


@pytest.fixture
def project(inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "project"))


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A server that has no corpus."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_every_command_with_an_output_has_the_option_and_a_row_here():
    lines = [f"pipeline {line}" for line, _ in [*REPLACING, *CONTINUING, *COSTLY]]
    for name, command in commands():
        options = {option for parameter in command.params for option in parameter.opts}
        if options & {"--out", "--log"}:
            assert "--overwrite" in options, name
            assert any(line.startswith(f"{name} ") for line in lines), name


def test_every_function_with_an_output_has_the_argument():
    public = [getattr(pipeline, name) for name in pipeline.__all__]
    writing = [value for value in public if inspect.isfunction(value) and "out" in inspect.signature(value).parameters]
    for function in [*writing, pipeline.write, pipeline.report, pipeline.Model.save]:
        assert inspect.signature(function).parameters["overwrite"].default is False, function


@pytest.mark.parametrize(("line", "file"), [*REPLACING, *CONTINUING, *COSTLY])
def test_a_persons_file_is_refused(project, mirror, line, file):
    persons_file(file)
    assert is_refused(line.format(mirror=mirror))


@pytest.mark.parametrize(("line", "file"), REPLACING)
def test_an_output_is_replaced_until_it_is_edited(project, line, file):
    path = persons_file(file)
    succeeds(f"{line} --overwrite")
    assert not path.read_bytes().startswith(b"mine")
    succeeds(line)
    path.write_bytes(path.read_bytes() + b"\n")
    assert is_refused(line)


@pytest.mark.parametrize(("line", "file"), CONTINUING)
def test_overwrite_replaces_the_output_and_no_other_file(project, line, file):
    path, notes = persons_file(file), persons_file("out/notes.md")
    succeeds(f"{line} --overwrite")
    succeeds(line)
    assert not path.read_bytes().startswith(b"mine")
    assert notes.read_bytes() == b"mine\n"


def test_predictions_never_take_the_place_of_a_corpus_that_we_wrote(project):
    succeeds("convert train.jsonl --out gold.jsonl")
    succeeds("convert test.jsonl --out gold --to vtt")
    assert is_refused(f"{PREDICT} --out gold.jsonl")
    assert is_refused(f"{PREDICT} --out gold")
    with pytest.raises(pipeline.PipelineError, match="holds a corpus, and this would write predictions"):
        pipeline.write(pipeline.load("model").predict("test.jsonl", cache="cache"), "gold.jsonl")


@pytest.mark.parametrize("record", ["out/model.json", "cache/cache.json"])
def test_a_model_or_a_cache_is_not_replaced_by_another_kind_of_output(project, record):
    pipeline.load("model").save("out")
    assert is_refused(f"convert test.jsonl --to jsonl --out {record}")


def test_the_demo_refuses_an_edited_report_before_it_works(project):
    persons_file("out/.pipeline-demo")
    persons_file("out/report.html")
    with pytest.raises(pipeline.PipelineError, match=r"report\.html exists"):
        invoke("demo --out out --text-model bert --vision-model vit")
    assert not Path("out/cache").exists()


def test_an_input_is_not_replaced_even_with_overwrite(project):
    before = contents()
    for line in (
        "convert test.jsonl --out test.jsonl",
        f"{PREDICT} --out test.jsonl",
        f"{TRAIN} --out out --log train.jsonl",
    ):
        with pytest.raises(pipeline.PipelineError, match="part of the input"):
            invoke(f"{line} --overwrite")
    assert contents() == before


def test_a_model_from_elsewhere_is_replaced_if_its_checksum_holds(project):
    model = pipeline.load("model")
    shutil.copytree("model", "damaged")
    Path("damaged/weights.safetensors").write_bytes(b"other weights")
    persons_file("model/notes.md")
    model.save("model")
    assert Path("model/notes.md").exists()
    with pytest.raises(pipeline.PipelineError, match="--overwrite"):
        model.save("damaged")


def test_an_encoder_of_other_settings_stays_until_its_replacement_is_finished(project):
    finetune = partial(pipeline.finetune_text, "train.jsonl", out="out", model="bert")
    finetune(epochs=1)
    weights = Path("out/model.safetensors").read_bytes()
    with pytest.raises(pipeline.PipelineError, match=r"epochs 1.*--overwrite"):
        finetune(epochs=2)
    with pytest.raises(KeyboardInterrupt):
        finetune(epochs=2, overwrite=True, progress=interrupt_at(1))
    assert Path("out/model.safetensors").read_bytes() == weights
    assert not finetune(epochs=2, overwrite=True).reused
    assert Path("out/model.safetensors").read_bytes() != weights
    assert finetune(epochs=2).reused
