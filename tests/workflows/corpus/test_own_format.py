"""A user's own reader and writer, from a file or from an installed package."""

import pytest

import pipeline
from pipeline import PipelineError
from tests.support.command import run
from tests.support.corpora import save, sentence_texts

STEPS = """
import pipeline


class ReadSteps(pipeline.Reader):
    name = "steps"
    extensions = (".steps",)

    def read(self, file):
        passages = [pipeline.Passage(line, start) for number, start, line in file.rows()]
        yield pipeline.RawText(id=file.stem, text=file.text, passages=passages, kind="recipe")


class WriteSteps(pipeline.FolderWriter):
    name = "steps"
    extensions = (".steps",)

    def render(self, document, stem, lost):
        lines = [" ".join(document.words[step.start : step.end]) for step in document.sentences]
        return {".steps": "\\n".join(lines) + "\\n"}


class Unfinished(pipeline.Reader):
    name = "unfinished"
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path, "own_steps.py", STEPS)
    save(tmp_path, "corpus/soup.steps", "Chop the leek and fry it.\nServe.\n")
    return tmp_path


def test_the_command_reads_and_writes_a_format_from_a_file(folder):
    formats = ["--format", "own_steps.py:ReadSteps", "--to", "own_steps.py:WriteSteps"]
    done = run("convert", "corpus", "--out", "out", *formats, cwd=folder)
    assert (folder / "out" / "soup.steps").read_text() == "Chop the leek\nfry it\nServe\n"
    assert "lacks what steps cannot hold: step and null mentions (3)" in " ".join(done.stderr.split())


@pytest.mark.filterwarnings("ignore:.*lacks what steps cannot hold")
def test_an_installed_package_offers_formats_by_name(folder, monkeypatch):
    save(folder, "own_steps-1.dist-info/METADATA", "Name: own-steps\nVersion: 1\n")
    entry_points = "[anaphora_pipeline.readers]\nsteps = own_steps:ReadSteps\n"
    entry_points += "[anaphora_pipeline.writers]\nsteps = own_steps:WriteSteps\n"
    save(folder, "own_steps-1.dist-info/entry_points.txt", entry_points)
    monkeypatch.syspath_prepend(folder)
    pipeline.write(pipeline.read("corpus", format="steps"), "out", format="steps")
    [recipe] = pipeline.read("out", format="steps")
    assert sentence_texts(recipe) == ["Chop the leek", "fry it", "Serve"]


@pytest.mark.parametrize(
    ("format", "cause"),
    [
        ("own_steps.py:WriteSteps", r"no subclass of pipeline\.Reader"),
        ("own_steps.py:Unfinished", "lacks read, extensions"),
        ("own_steps.py", "Say which class"),
    ],
)
def test_a_class_that_is_no_reader_is_refused(folder, format, cause):
    with pytest.raises(PipelineError, match=cause):
        pipeline.read("corpus", format=format)
