"""A user's code is loaded by its address, and the import path is left as it was."""

import sys

import pytest

from storage.errors import PipelineError
from storage.plugins import code_digest, load_plugin


def test_a_file_imports_its_neighbour_and_the_import_path_stays(tmp_path):
    (tmp_path / "plugin_neighbour.py").write_text("class Base:\n    size = 3\n")
    (tmp_path / "mine.py").write_text("from plugin_neighbour import Base\nclass Mine(Base): pass\n")
    before = list(sys.path)
    assert load_plugin("mine.py:Mine", [tmp_path]).size == 3
    assert load_plugin("plugin_neighbour:Base", [tmp_path]).size == 3
    assert sys.path == before


def test_an_edited_file_is_run_again_and_has_another_digest(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text("class Mine:\n    size = 1\n")
    first = load_plugin(f"{file}:Mine")
    first_digest = code_digest(first)
    assert load_plugin(f"{file}:Mine") is first
    file.write_text("class Mine:\n    size = 2\n")
    second = load_plugin(f"{file}:Mine")
    assert second.size == 2
    assert code_digest(second) != first_digest


@pytest.mark.parametrize(
    ("address", "message"),
    [("mine.py", r"as mine\.py:Class"), ("mine.py:Mien", "Did you mean 'Mine'"), ("gone.py:Mine", "does not exist")],
)
def test_a_wrong_address_is_named(tmp_path, address, message):
    (tmp_path / "mine.py").write_text("class Mine: pass\n")
    with pytest.raises(PipelineError, match=message):
        load_plugin(address, [tmp_path])
