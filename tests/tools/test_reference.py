import pytest

import pipeline
from heads.presets import PRESETS
from tests.support.surface import commands
from tools import reference


@pytest.fixture(scope="module")
def pages():
    return {path.name: page for path, page in reference.pages().items()}


def test_the_pages_are_current(pages):
    saved = {path.name: path.read_text(encoding="utf-8") for path in reference.FOLDER.iterdir()}
    assert saved == pages, "run `python -m tools.reference`"


def test_everything_has_a_description(pages):
    blocks = [block for page in pages.values() for block in page.split("\n\n")]
    lacking = [(blocks[number - 1], block) for number, block in enumerate(blocks) if reference.UNDESCRIBED in block]
    assert lacking == []


def test_a_missing_description_is_noticed(monkeypatch):
    monkeypatch.setattr(pipeline.read, "__doc__", None)
    assert reference.UNDESCRIBED in reference.pages()[reference.FOLDER / "python.md"]


def test_every_option_setting_and_public_name_is_there(pages):
    for name, command in commands():
        if not hasattr(command, "commands"):
            section = pages["commands.md"].split(f"## {name}\n")[1].split("\n## ")[0]
            options = [option for parameter in command.params for option in parameter.opts if option.startswith("--")]
            assert [option for option in options if f"| `{option}" not in section] == []
    for name, preset in PRESETS.items():
        section = pages["settings.md"].split(f"## The preset `{name}`\n")[1].split("\n## ")[0]
        assert [key for key in preset.defaults.model_dump() if f"| `{key}` |" not in section] == []
    assert [name for name in pipeline.__all__ if f"### {name}\n" not in pages["python.md"]] == []
