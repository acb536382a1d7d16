from concurrent.futures import ThreadPoolExecutor

import pytest

from storage.errors import PipelineError, PipelineWarning
from storage.outputs import LIST_IN_FOLDER, claim_file, claim_folder


def write(path, text, kind="a table", **options):
    claim_file(path, kind, **{"overwrite": False} | options).write_text(text)


def fill(folder, *names, overwrite=False):
    output = claim_folder(folder, "captions", names, patterns=["*.vtt"], overwrite=overwrite)
    output.write_files({name: name.encode() for name in names})


def listing(folder):
    return sorted(path.name for path in folder.iterdir())


def test_our_own_file_is_replaced_and_nothing_lies_beside_it(tmp_path):
    write(tmp_path / "a.csv", "one")
    write(tmp_path / "a.csv", "two")
    assert (tmp_path / "a.csv").read_text() == "two"
    assert listing(tmp_path) == ["a.csv"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda path: path.write_text("mine"), "has changed since"),
        (lambda path: path.chmod(0o444), "is write-protected"),
        (lambda path: write(path, "gold", "a corpus", overwrite=True), "holds a corpus, and this would write a table"),
    ],
)
def test_any_other_file_needs_overwrite(tmp_path, change, reason):
    path = tmp_path / "a.csv"
    write(path, "one")
    change(path)
    with pytest.raises(PipelineError, match=f"{reason}.*--overwrite"):
        claim_file(path, "a table", overwrite=False)
    write(path, "two", overwrite=True)
    write(path, "three")
    assert path.read_text() == "three"


def test_a_file_that_is_saved_during_the_work_is_kept(tmp_path):
    path = tmp_path / "a.csv"
    output = claim_file(path, "a table", overwrite=False)
    path.write_text("mine")
    with pytest.raises(PipelineError, match="not known to be an earlier output"):
        output.write_text("ours")
    assert (path.read_text(), listing(tmp_path)) == ("mine", ["a.csv"])


def test_an_input_is_never_replaced(tmp_path):
    path = tmp_path / "a.csv"
    write(path, "one")
    (tmp_path / "link").symlink_to(path)
    for source in (path, tmp_path, tmp_path / "link"):
        with pytest.raises(PipelineError, match="part of the input"):
            write(path, "two", overwrite=True, inputs=[source])


def test_a_rerun_removes_what_it_no_longer_writes(tmp_path):
    (tmp_path / "notes.md").write_text("mine")
    fill(tmp_path, "a.vtt", "b.vtt")
    fill(tmp_path, "a.vtt", "c.vtt")
    assert listing(tmp_path) == ["a.vtt", "c.vtt", "notes.md"]


def test_a_run_on_other_documents_does_not_empty_the_folder(tmp_path):
    fill(tmp_path, "a.vtt")
    with pytest.raises(PipelineError, match="output of another run"):
        fill(tmp_path, "b.vtt")
    fill(tmp_path, "b.vtt", overwrite=True)
    assert listing(tmp_path) == ["b.vtt"]


@pytest.mark.parametrize("make", [lambda path: path.write_text("mine"), lambda path: write(path, "mine", "captions")])
def test_a_stranger_in_the_folder_is_neither_joined_nor_removed(tmp_path, make):
    fill(tmp_path, "a.vtt")
    make(tmp_path / "b.vtt")
    with pytest.raises(PipelineError, match=r"b\.vtt"):
        fill(tmp_path, "a.vtt")
    with pytest.warns(PipelineWarning, match=r"also holds b\.vtt"):
        fill(tmp_path, "a.vtt", overwrite=True)
    assert (tmp_path / "b.vtt").read_text() == "mine"


def test_a_rerun_works_where_the_state_folder_cannot_be_written(tmp_path, monkeypatch):
    (tmp_path / "home").write_text("not a folder")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "home" / "state"))
    write(tmp_path / "out" / "a.csv", "one")
    write(tmp_path / "out" / "a.csv", "two")
    assert listing(tmp_path / "out") == [LIST_IN_FOLDER, "a.csv"]


def test_a_damaged_list_leads_to_a_refusal(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    write(tmp_path / "a.csv", "one")
    [kept] = (tmp_path / "state").glob("*/outputs/*")
    kept.write_bytes(kept.read_bytes()[:-9])
    with pytest.raises(PipelineError, match="--overwrite"):
        write(tmp_path / "a.csv", "two")
    write(tmp_path / "a.csv", "two", overwrite=True)
    write(tmp_path / "a.csv", "three")


def test_runs_side_by_side_know_each_other(tmp_path):
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda number: write(tmp_path / f"{number % 2}.csv", str(number)), range(40)))
    assert listing(tmp_path) == ["0.csv", "1.csv"]
