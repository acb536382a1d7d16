"""Tell from its vocabulary whether a text encoder keeps case, and whether it knows English alone."""

import json

from features.checkpoints import Checkpoint
from features.model_files import TOKENIZER, TOKENIZER_SETTINGS
from storage.lexicon import ONLY_ENGLISH

# Among the commonest words of other languages in the Latin alphabet, and too rare in English text to get an entry.
_FOREIGN = """nicht werden auch avec sont cette pero porque cuando sono degli questo muito foram niet zijn olarak
daha jest oraz untuk dengan inte och ikke mutta ovat jsou nebo hogy pentru koji katika kwamba""".split()  # noqa: SIM905
_MOST_FOREIGN = 1
_MOST_BEYOND_ASCII = 0.1
"""The share of entries with other characters is 6% in the English BERTs, which list many single ones."""
_LARGEST_ENGLISH = 150_000


def is_english_only(checkpoint: Checkpoint) -> bool:
    """False where it cannot be told, so that no warning rests on a doubt."""
    size = checkpoint.settings().get("vocab_size")
    if not isinstance(size, int) or size > _LARGEST_ENGLISH:
        return False
    entries = [entry.lstrip("Ġ▁") for entry in _entries(checkpoint)]
    known = set(entries)
    return (
        known >= ONLY_ENGLISH
        and len(known.intersection(_FOREIGN)) <= _MOST_FOREIGN
        and sum(not entry.isascii() for entry in entries) <= _MOST_BEYOND_ASCII * len(entries)
    )


def case_options(checkpoint: Checkpoint) -> dict[str, bool]:
    """For the tokenizer. A `vocab.txt` with no settings beside it would be lower-cased, whatever it holds."""
    is_bare = "vocab.txt" in checkpoint.vocabulary_digests and "do_lower_case" not in checkpoint.settings(
        TOKENIZER_SETTINGS[0]
    )
    if not is_bare or not checkpoint.may_keep_case:
        return {}
    words = [entry for entry in _entries(checkpoint) if entry.isalpha()]
    return {"do_lower_case": False} if sum(word != word.lower() for word in words) > len(words) / 100 else {}


def _entries(checkpoint: Checkpoint) -> list[str]:
    files, folder = checkpoint.vocabulary_digests, checkpoint.folder
    try:
        if TOKENIZER in files:
            vocabulary = json.loads((folder / TOKENIZER).read_bytes())["model"]["vocab"]
            return [entry if isinstance(entry, str) else str(entry[0]) for entry in vocabulary]
        if "vocab.json" in files:
            return list(map(str, json.loads((folder / "vocab.json").read_bytes())))
        return (folder / "vocab.txt").read_text("utf-8").splitlines() if "vocab.txt" in files else []
    except (ValueError, LookupError, TypeError):
        return []  # Loading the tokenizer will say what is wrong with it.
