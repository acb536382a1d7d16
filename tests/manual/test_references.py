"""What the manual points to exists."""

import re

import pytest

from tests.support.manual import PAGES, ROOT, examples, prose, shell_lines
from tests.support.surface import commands

COMMANDS = dict(commands())


def anchors(path):
    titles = re.findall(r"^#+ (.+)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    """(file, anchor) of each link within the project."""
    path = PAGES[page]
    for target in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(path))):
        file, _, anchor = target.partition("#")
        yield ((path.parent / file).resolve() if file else path), anchor


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    assert [(file, at) for file, at in links(page) if not file.exists() or (at and at not in anchors(file))] == []


def test_the_readme_lists_every_page():
    assert set(PAGES) - {file.name for file, _ in links("README.md")} == {"README.md"}


@pytest.mark.parametrize("page", PAGES)
def test_named_source_files_exist(page):
    named = re.findall(
        r"`((?:pipeline|workflows|features|heads|storage|tests|benchmarks|tools)/[\w./-]+)`", prose(PAGES[page])
    )
    assert [name for name in named if not (ROOT / name).exists()] == []


@pytest.mark.parametrize("page", PAGES)
def test_shown_commands_and_options_exist(page):
    scripts = [example.code for example in examples(page) if example.language in ("sh", "bash")]
    lines = [words for script in scripts for words, _ in shell_lines(script)]
    lines += map(str.split, re.findall(r"`(pipeline [a-z][^`]*)`", prose(PAGES[page])))
    for words in (words for words in lines if words[0] == "pipeline" and not words[1].startswith("-")):
        command = COMMANDS.get(" ".join(words[:3])) or COMMANDS[" ".join(words[:2])]
        known = {"--help", "--debug", *(flag for each in command.params for flag in each.opts + each.secondary_opts)}
        assert set(re.findall(r"--[a-z-]+", " ".join(words))) <= known, words
