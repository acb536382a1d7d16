"""The commands as the parser knows them."""

import typer

from pipeline.cli import build_app


def commands(command=None, name="pipeline"):
    """(name, command) of a command and of all below it."""
    command = command or typer.main.get_command(build_app())
    yield name, command
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{name} {word}")
