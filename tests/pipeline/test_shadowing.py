"""A user's own files, beside a script or in the working folder, with the names of our packages."""

import subprocess
import sys

import pytest

import pipeline
from tests.support.annotated import recipes
from tests.support.command import PIPELINE, run_json

USE = "import pipeline; print(len(pipeline.read('recipes.jsonl')))"


@pytest.fixture
def folder(tmp_path):
    pipeline.write(recipes(2), tmp_path / "recipes.jsonl")
    return tmp_path


def add(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("raise SystemExit('a file of the user was run')")


def python(code, folder):
    return subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)


def test_the_command_works_beside_them(folder):
    add(folder, "pipeline.py", "features.py", "heads.py", "storage/__init__.py", "workflows/__init__.py")
    assert run_json("score", "recipes.jsonl", "recipes.jsonl", program=PIPELINE, cwd=folder)["links"]["f1"] == 1


def test_plain_folders_do_a_script_no_harm(folder):
    add(folder, "pipeline/cli.py", "features/text.py", "storage/errors.py")
    assert python(USE, folder).stdout == "2\n"


@pytest.mark.parametrize("name", ["features.py", "storage/__init__.py"])
def test_a_script_is_told_which_file_is_in_the_way(folder, name):
    add(folder, name)
    assert python(USE, folder).stderr.splitlines()[-1].startswith(f"ImportError: {folder / name} hides")


def test_so_is_a_notebook_that_moves_there_later(folder):
    add(folder, "features.py")
    done = python(f"import os, pipeline; os.chdir({folder.name!r}); pipeline.extract", folder.parent)
    assert done.stderr.splitlines()[-1].startswith(f"ImportError: {folder / 'features.py'} hides")
