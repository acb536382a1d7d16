"""What users have written against this release keeps working."""

import pytest
import typer

from tests.support.surface import commands, facts, facts_of, facts_of_command, pinned

# Lines are never removed from the pin, and these two state nothing: `**options` has no place that a caller could use.
VOID = {"Model.stream takes options in place 6", "Model.stream takes options in place 8"}


def test_nothing_public_is_removed_or_changed():
    assert len(pinned()) > 500
    assert sorted(set(pinned()) - set(facts()) - VOID) == []


@pytest.mark.parametrize(
    ("later", "compatible"),
    [
        (lambda a, b=1, *, c=2, new=3: None, True),
        (lambda a, b=1, c=2: None, True),
        (lambda a, b=1: None, False),
        (lambda a, b=1, *, renamed=2: None, False),
        (lambda a, b=0, *, c=2: None, False),
        (lambda a, new=3, b=1, *, c=2: None, False),
        (lambda a, *, b=1, c=2: None, False),
        (lambda a, b=1, *, c=2, new: None, False),
    ],
)
def test_the_pin_passes_additions_to_a_function_and_nothing_else(later, compatible):
    assert (set(facts_of("f", lambda a, b=1, *, c=2: None)) <= set(facts_of("f", later))) == compatible


@pytest.mark.parametrize(
    ("later", "compatible"),
    [
        (lambda corpus, out="a", new="b": None, True),
        (lambda corpus: None, False),
        (lambda corpus, out="b": None, False),
        (lambda corpus, new, out="a": None, False),
    ],
)
def test_the_pin_passes_additions_to_a_command_and_nothing_else(later, compatible):
    def facts_as_command(function):
        app = typer.Typer(add_completion=False)
        app.command()(function)
        return set(facts_of_command(*next(commands(typer.main.get_command(app)))))

    assert (facts_as_command(lambda corpus, out="a": None) <= facts_as_command(later)) == compatible
