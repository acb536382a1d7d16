"""Save recipe files, and never over one that a person has corrected."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path

from storage.atomic import write_text
from storage.errors import PipelineError, name_some
from storage.formats.decoding import glimpse

_SEAL = re.compile(r"^NOTE checksum (\w+)\b.*", re.M)


def save_recipes(texts: Mapping[Path, str], *, named_by_user: bool) -> None:
    """Each file ends in a checksum, by which a later run knows that nobody has changed it."""
    if kept := [str(path) for path in texts if path.is_file() and _is_precious(path, named_by_user)]:
        raise PipelineError(
            f"Nothing was written, since {name_some(kept)} would be overwritten, and may hold work done by hand. "
            "Give another --out, or delete what you do not need."
        )
    for text in texts.values():
        text.encode()  # Broken Unicode in one document is found before any file is written.
    for path, text in texts.items():
        write_text(path, f"{text}\nNOTE checksum {_checksum(text)}, which keeps an edited file from being replaced\n")


def _is_precious(path: Path, named_by_user: bool) -> bool:
    text = glimpse(path.read_bytes())
    seal = _SEAL.search(text)
    return seal[1] != _checksum(_SEAL.sub("", text)) if seal else not named_by_user


def _checksum(text: str) -> str:
    return hashlib.sha256(text.strip().encode(errors="replace")).hexdigest()[:12]
