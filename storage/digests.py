"""Content digests. They are part of the cache and model formats, so their results must never change."""

import hashlib
import json
from pathlib import Path

import xxhash


def digest_json(value: object) -> str:
    """32 hex digits for a JSON value, whatever the order of its keys."""
    return xxhash.xxh3_128_hexdigest(json.dumps(value, sort_keys=True, separators=(",", ":")).encode())


def digest_file(path: Path) -> str:
    """32 hex digits for a file's bytes."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, xxhash.xxh3_128).hexdigest()


def digest_bytes(content: bytes | memoryview) -> str:
    return xxhash.xxh3_128_hexdigest(content)
