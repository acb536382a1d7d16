import re

from tests.support.command import run
from tests.support.corpora import CONLLUA, RECIPE, phrases, save
from workflows.corpus.reading import read


def test_it_lists_each_fault_and_what_the_target_cannot_hold(tmp_path):
    recipe = save(tmp_path, "toast.en.vtt", RECIPE.replace("E1,E2", "E1,E9").replace(" (E5)", ""))
    done = run("convert", recipe, "--out", tmp_path / "new/toast", "--to", "conllua")
    assert re.findall(r"toast\.en\.vtt:(\d+)", done.stderr) == ["15", "22"]
    assert "cannot hold: links (2)" in done.stderr
    assert phrases(read(tmp_path / "new/toast")[0]) == ["the jalapeños", "the brioche", "the toast", "a plate"]


def test_strict_writes_nothing_from_a_faulty_file(tmp_path):
    recipe = save(tmp_path, "toast.en.vtt", RECIPE.replace("E1,E2", "E1,E9"))
    assert "error: " in run("convert", recipe, "--out", tmp_path / "a.jsonl", "--strict", status=1).stderr
    assert list(tmp_path.iterdir()) == [recipe]


def test_the_corpus_is_not_overwritten(tmp_path):
    path = save(tmp_path, "chat.conllua")
    assert "part of the input" in run("convert", path, "--out", path, "--to", "conll2012", status=1).stderr
    assert path.read_text(encoding="utf-8") == CONLLUA
