"""The error and the warning that every layer raises for a problem which the user can mend."""

import difflib
import sys
import warnings
from collections.abc import Collection, Iterable, Mapping

from storage.urls import hide_secrets, hide_secrets_of_argument


class PipelineError(Exception):
    """A problem with the input or the surroundings. Its message names the cause and the next step."""

    def __init__(self, message: str) -> None:
        # Messages quote what the user gave, which may be a URL with a password.
        super().__init__(hide_secrets(message))


class DamageError(Exception):
    """A published file of a cache is not what was written."""


class PipelineWarning(UserWarning):
    """Something that the user should know, although the work goes on."""


def warn(message: str) -> None:
    warnings.warn(hide_secrets(message), PipelineWarning, stacklevel=2)


def refuse_secrets(address: object) -> None:
    """Call this before an address goes to a library, whose own messages and records would show it whole."""
    shown = hide_secrets_of_argument(str(address))
    if shown != str(address):
        raise PipelineError(
            f"{shown} holds a login or a query, which would end up in messages and records. "
            "Give credentials in the environment or in ~/.netrc. To read a file from the web, download it first."
        )


def require_posix() -> None:
    """For the jobs that start decoders or workers, or that lock files."""
    if sys.platform == "win32":
        raise PipelineError(
            "Caches, videos and fine-tuning need the locks and processes of Linux or macOS. On Windows, use WSL."
        )


def name_some(names: Collection[str], limit: int = 3) -> str:
    """List names for a one-line message: `a, b, c and 4 more`."""
    shown = ", ".join(list(names)[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit} more"


def plural(count: int, noun: str) -> str:
    """`1 file`, `2 files`."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def counted(counts: Mapping[str, int]) -> str:
    """`events (3), notes (1)`, without what did not occur."""
    return ", ".join(f"{name} ({count})" for name, count in counts.items() if count)


def unknown(what: str, value: str, choices: Iterable[str]) -> PipelineError:
    """The error for a name that is not one of `choices`, with the nearest one."""
    choices = sorted(choices)
    nearest = difflib.get_close_matches(value.lower(), choices, n=1, cutoff=0.5)
    hint = f"Did you mean '{nearest[0]}'? " if nearest else ""
    return PipelineError(f"Unknown {what} '{value}'. {hint}Choices: {', '.join(choices) or 'none'}.")
