"""Which encoders `--precision auto` may run in bf16.

bf16 keeps three digits. Most vectors hardly move, but a text encoder amplifies the error at a few words: even with
only its linear layers in bf16, BERT-base gives one word in 23,000 a cosine of 0.95 to fp32. Which words those are
cannot be foreseen, so fp32 is the rule, and bf16 is for the weights that `benchmarks/precision.py` has cleared.
"""

from storage.cache.identity import EncoderIdentity

_CLEARED_FOR_BF16 = {
    "bcfe7db62ed865dbd2009273f9f432d4": "google/vit-base-patch16-224",
}
"""By the digest of the weights, so that a copy counts and a fine-tuned descendant does not."""


def bears_bf16(encoder: EncoderIdentity) -> bool:
    """Whether its worst vector in bf16 was measured to be well within a cosine of 0.99 to fp32."""
    return encoder.settings.get("weights") in _CLEARED_FOR_BF16
