"""The scheme of Chop and Change, for tests that build a network without a corpus."""

from storage.model_folder import Scheme

RECIPE_SCHEME = Scheme(
    labels=("coreference", "near-identity", "bridging"),
    forward_labels=(),
    nulls=True,
    steps=True,
    nested=False,
    in_sentence=False,
    unlinked=True,
    reach=100,
)
