"""Content digests. They are part of the cache and model formats, so their results must never change."""

import hashlib
import json
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import xxhash


def digest_json(value: object) -> str:
    """32 hex digits for a JSON value, whatever the order of its keys."""
    return digest_bytes(json.dumps(value, sort_keys=True, separators=(",", ":")).encode())


def digest_file(path: Path) -> str:
    """32 hex digits for a file's bytes."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, _new_hash).hexdigest()


def digest_bytes(content: bytes | memoryview) -> str:
    return _new_hash(content).hexdigest()


def _new_hash(content: bytes | memoryview = b"") -> "xxhash.xxh3_128":
    import xxhash  # Here, so that the encoders can run where only torch and transformers are installed.

    return xxhash.xxh3_128(content)
