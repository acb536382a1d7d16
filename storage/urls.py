"""Recognise URLs, and keep the logins and tokens that they may hold out of messages.

`Path` and the shell's completion leave one slash of a URL's two, so `s3:/bucket` counts as a URL too.
"""

import re

# A chain such as `simplecache::s3://bucket` has several protocols.
_URL = re.compile(r"(?P<protocol>[A-Za-z][A-Za-z0-9+]+(?:::[A-Za-z0-9+]+)*)://?(?P<rest>.*)", re.DOTALL)
_URL_START = r"\b(?P<protocol>[A-Za-z][A-Za-z0-9+]{1,20})(?P<slashes>://?)"
# Within one argument, a URL runs to the end.
_URL_IN_ARGUMENT = re.compile(rf"{_URL_START}(?P<rest>.+)", re.DOTALL)
# Within a sentence it ends at a space, less any punctuation before that, unless the space is in its password.
# Digits alone after the colon are a port.
_USER_AND_PASSWORD = r"[^\s/?#:]*:(?!\d+\b)[^@\n]{1,200}@"
_URL_IN_TEXT = re.compile(rf"""{_URL_START}(?P<rest>(?:{_USER_AND_PASSWORD})?\S*[^\s.,:;'")?])""")
# `user:password@`, where the password may hold slashes, or `token@`.
_LOGIN = re.compile(r"\A(?:[^/?#:]*:.*|[^/?#]*)@")
_QUERY = re.compile(r"\?.+|#\w+=.*")
# In `abfs://container@account.dfs.core.windows.net`, what stands before the @ is no login.
_AZURE_PROTOCOLS = ("abfs", "abfss", "az")
_AZURE_CONTAINER = re.compile(r"[a-z0-9$-]+@")


def split_url(place: object) -> tuple[str, str] | None:
    """The protocol of a URL and all that follows its slashes, or None for a path on this machine."""
    match = _URL.fullmatch(str(place))
    if match is None:
        return None
    return match["protocol"].lower(), match["rest"]


def is_url(place: object) -> bool:
    return split_url(place) is not None


def hide_secrets(text: str) -> str:
    """The text with `***` for the login and the query of each URL in it."""
    return _URL_IN_TEXT.sub(_without_secrets, text)


def hide_secrets_of_argument(argument: str) -> str:
    """As `hide_secrets`, for one address or one argument of a command, in which a space ends no URL."""
    return _URL_IN_ARGUMENT.sub(_without_secrets, argument)


def _without_secrets(url: re.Match[str]) -> str:
    start, rest = url["protocol"] + url["slashes"], url["rest"]
    login = _LOGIN.match(rest)
    if login and "?" in login[0]:
        return start + "***"  # Nothing tells a password with a question mark from a query with an @.
    if login and not _is_azure_container(url["protocol"], login[0]):
        rest = "***@" + rest[login.end() :]
    return start + _QUERY.sub("?***", rest)


def _is_azure_container(protocol: str, login: str) -> bool:
    return protocol.lower() in _AZURE_PROTOCOLS and _AZURE_CONTAINER.fullmatch(login) is not None
