"""What a workflow asks of a stage now, against what the stage was run with.

Both are facts, under the keys of the file. A stage leaves its facts as notes beside an encoder or a feature set, so
that a run which starts after that stage can tell whether the file has changed since.
"""

from collections.abc import Mapping
from typing import Any

from workflows.experiments.grid.rows import label

Facts = dict[str, Any]

_CONTENT = "the content of "


def content(key: str) -> str:
    """The key for a digest of what a key names, such as a corpus."""
    return _CONTENT + key


def changes(made: Mapping[str, Any], asked: Mapping[str, Any]) -> list[str]:
    """A phrase for each fact that differs. What only one side knows cannot be compared."""
    phrases = []
    for key, now in asked.items():
        if key not in made or made[key] == now:
            continue
        if key.startswith(_CONTENT):
            phrases.append(f"{key} has changed")
        else:
            phrases.append(f"{key} was {_in_words(made[key])}, and is now {_in_words(now)}")
    return phrases


def _in_words(value: object) -> str:
    if value is None or value is False:
        return "not set"
    return "set" if value is True else label(value)
