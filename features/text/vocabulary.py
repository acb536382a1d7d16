"""Tell from its vocabulary whether a text encoder keeps case, and whether it knows English alone."""

import json

from features.checkpoints import Checkpoint
from features.model_files import TOKENIZER, TOKENIZER_CONFIG
from storage.lexicon import ONLY_ENGLISH

# Among the commonest words of other languages in the Latin alphabet, and too rare in English text to get an entry.
_FOREIGN_WORDS = """nicht werden auch avec sont cette pero porque cuando sono degli questo muito foram niet zijn olarak
daha jest oraz untuk dengan inte och ikke mutta ovat jsou nebo hogy pentru koji katika kwamba""".split()  # noqa: SIM905
_MOST_FOREIGN_WORDS = 1
_MOST_BEYOND_ASCII = 0.1
"""The share of entries with other characters is 6% in the English BERTs, which list many single ones."""
_LARGEST_ENGLISH_VOCABULARY = 150_000
_SPACE_MARKS = "Ġ▁"
"""What byte-level and SentencePiece tokenizers put before an entry that begins a word."""


def is_english_only(checkpoint: Checkpoint) -> bool:
    """False where it cannot be told, so that no warning rests on a doubt."""
    size = checkpoint.settings().get("vocab_size")
    if not isinstance(size, int) or size > _LARGEST_ENGLISH_VOCABULARY:
        return False
    entries = [entry.lstrip(_SPACE_MARKS) for entry in _entries(checkpoint)]
    known = set(entries)
    beyond_ascii = [entry for entry in entries if not entry.isascii()]
    return (
        known.issuperset(ONLY_ENGLISH)
        and len(known.intersection(_FOREIGN_WORDS)) <= _MOST_FOREIGN_WORDS
        and len(beyond_ascii) <= _MOST_BEYOND_ASCII * len(entries)
    )


def is_cased_without_saying_so(checkpoint: Checkpoint) -> bool:
    """transformers lower-cases the text for a `vocab.txt` with no settings beside it, even if that has capitals."""
    if "vocab.txt" not in checkpoint.vocabulary_digests or "do_lower_case" in checkpoint.settings(TOKENIZER_CONFIG):
        return False
    words = [entry for entry in _entries(checkpoint) if entry.isalpha()]
    with_capitals = [word for word in words if word != word.lower()]
    return len(with_capitals) > len(words) / 100


def _entries(checkpoint: Checkpoint) -> list[str]:
    """Empty if the vocabulary is in a binary file, or is damaged. Loading the tokenizer will say what is wrong."""
    files = checkpoint.vocabulary_digests
    try:
        if TOKENIZER in files:
            vocabulary = json.loads((checkpoint.folder / TOKENIZER).read_bytes())["model"]["vocab"]
            # A unigram model lists pairs of an entry and its score.
            return [entry if isinstance(entry, str) else str(entry[0]) for entry in vocabulary]
        if "vocab.json" in files:
            return [str(entry) for entry in json.loads((checkpoint.folder / "vocab.json").read_bytes())]
        if "vocab.txt" in files:
            return (checkpoint.folder / "vocab.txt").read_text("utf-8").splitlines()
    except (ValueError, LookupError, TypeError):
        pass
    return []
