"""Recognise URLs, and keep the logins and tokens that they may hold out of messages.

`Path` and the shell's completion leave one slash of a URL's two, so `s3:/bucket` counts as a URL too.
"""

import re

# A chain such as `simplecache::s3://bucket` has several protocols.
_URL = re.compile(r"(?P<protocol>[A-Za-z][A-Za-z0-9+]+(?:::[A-Za-z0-9+]+)*)://?(?P<rest>.*)", re.DOTALL)
# Within a sentence a URL ends at a space, less any punctuation before that.
_URL_IN_TEXT = re.compile(r"""\b(?P<protocol>[A-Za-z][A-Za-z0-9+]{1,20})(?P<slashes>://?)(?P<rest>\S*[^\s.,:;'")?])""")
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


def holds_secret(text: str) -> bool:
    return hide_secrets(text) != text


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
