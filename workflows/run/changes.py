"""What a workflow asks of a stage now, against what the stage was run with. Both are keyed as in the file."""

from collections.abc import Mapping
from typing import Any

from workflows.ablate.rows import label

Facts = dict[str, Any]


def content(key: str) -> str:
    """The key for a digest of what a key names, such as a corpus."""
    return f"the content of {key}"


def changes(made: Mapping[str, Any], asked: Mapping[str, Any]) -> list[str]:
    """What only one side knows cannot be compared."""
    return [
        f"{key} has changed"
        if key.startswith(content(""))
        else f"{key} was {_said(made[key])}, and is now {_said(now)}"
        for key, now in asked.items()
        if key in made and made[key] != now
    ]


def _said(value: object) -> str:
    return "not set" if value is None or value is False else "set" if value is True else label(value)
