"""The package as users get it: built, installed outside the checkout, and run beside files that share its names."""

import json
import os
import re
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

import pipeline
from tests.support.annotated import recipes
from tests.support.command import run
from tests.support.manual import ROOT

PACKAGES = ("pipeline", "workflows", "features", "heads", "storage")
ENCODERS = ROOT / "tests/fixtures/format-1/encoders"
OUR_LINE = re.compile(r"warning: .+|[\w ,-]+: \d+/\d+")
"""A warning or progress. Anything else on standard error is a library's noise."""

pytestmark = pytest.mark.wheel


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder, source = tmp_path_factory.mktemp("wheel"), os.environ.get("PIPELINE_INSTALL", ROOT)
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, source], check=True)
    [built] = folder.iterdir()
    return built


@pytest.fixture(scope="module")
def environment(wheel, tmp_path_factory):
    """It borrows this environment's libraries by a path file, which does not bring their editable install along."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    subprocess.run([*pip, "install", "--no-deps", "--no-index", wheel], check=True, cwd=folder)
    [packages] = folder.glob("lib/python*/site-packages")
    (packages / "libraries.pth").write_text(f"{sysconfig.get_path('purelib')}\n{sysconfig.get_path('platlib')}\n")
    return folder


@pytest.fixture
def command(environment, tmp_path, monkeypatch):
    for name in ("pipeline.py", "features.py", "heads.py", "storage/__init__.py", "workflows/__init__.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("raise SystemExit('a file of the user was run')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)

    def quietly(*arguments, **options):
        done = run(*arguments, program=environment / "bin/pipeline", **options)
        assert [line for line in done.stderr.splitlines() if not OUR_LINE.fullmatch(line)] == []
        return done.stdout

    return quietly


def test_the_wheel_holds_the_packages_whole_with_types_model_and_licence(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
        [licence] = [archive.read(name) for name in names if name.endswith(".dist-info/licenses/LICENSE")]
    files = (path for package in PACKAGES for path in (ROOT / package).rglob("*") if path.is_file())
    source = {path.relative_to(ROOT).as_posix() for path in files if path.suffix != ".pyc" and path.name[0] != "."}
    assert {name for name in names if ".dist-info/" not in name} == source
    assert {"pipeline/py.typed", "workflows/bundled/models/recipe/weights.safetensors"} <= names
    assert licence.startswith(b"MIT License")


def test_the_packages_come_from_the_wheel(environment):
    code = f"import json, sys; print(json.dumps([sys.path, [__import__(name).__file__ for name in {PACKAGES}]]))"
    path, files = json.loads(subprocess.check_output([environment / "bin/python", "-I", "-c", code]))
    assert str(ROOT) not in path
    assert all(Path(file).is_relative_to(environment) for file in files)


def test_the_demo_runs(command):
    shown = command("demo", "--text-model", ENCODERS / "text", "--vision-model", ENCODERS / "vision")
    assert "Encoded 36 recipes and 49 video segments" in shown
    assert "data:image/jpeg" in Path("demo-output/report.html").read_text("utf-8")


def test_a_bundled_workflow_runs(command):
    for language in ("en", "de", "tr"):
        pipeline.write(recipes(5), f"mmar/{language}_train/recipes.jsonl")
    command("run", "mmar", "--text-model", ENCODERS / "text", "--workers", 1)
    assert "Turkish" in Path("runs/mmar/results.md").read_text("utf-8")


@pytest.mark.pretrained
def test_the_bundled_model_resolves_raw_text(command, environment):
    [record] = environment.glob("lib/*/site-packages/workflows/bundled/models/recipe/model.json")
    assert not Path(json.loads(record.read_bytes())["origin"]["text"]["encoder"]["model"]).is_absolute()
    command("predict", "-", "--out", "soup.jsonl", input="Peel the potatoes. Chop the leek. Fry it in butter.\n")
    [soup] = pipeline.read("soup.jsonl")
    texts = [" ".join(soup.words[mention.start : mention.end]) for mention in soup.mentions]
    assert any(texts[link.anaphor] == "it" and "leek" in texts[link.antecedent] for link in soup.links)
