import numpy as np
import pytest

from storage.document import Document, Sentence
from tests.support.caches import fill_cache


@pytest.fixture
def documents():
    """The second step of each has no time, and the third has no vector in `cache`."""
    sentences = [Sentence(0, 2, (1, 2)), Sentence(2, 3), Sentence(3, 4, (2, 3))]
    return [Document(f"d{n}", ["cut", f"onion{n}", "stir", "serve"], sentences, video=f"v{n}") for n in range(3)]


@pytest.fixture
def cache(tmp_path, documents):
    """Every number tells its document, word and layer."""

    def word_vectors(document):
        numbers = 100 * documents.index(document) + 10 * np.arange(4)[:, None] + np.arange(3)
        return np.repeat(numbers[..., None], 8, axis=2)

    def segment_vectors(document, sentence):
        return np.arange(40) + documents.index(document) if sentence == 0 else None

    folder = tmp_path / "cache"
    return fill_cache(folder, documents, word_vectors=word_vectors, segment_vectors=segment_vectors, name="base")
