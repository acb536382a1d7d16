"""Real caches of made-up vectors, written with no encoder."""

import os
import zlib
from pathlib import Path

import numpy as np

from storage.cache.identity import FRAMES_PER_SEGMENT, EncoderIdentity, FeatureSet
from storage.cache.index import SetIndex
from storage.cache.items import segments_of
from storage.cache.layout import create_cache
from storage.cache.reader import Cache
from storage.cache.sets import create_set, name_set
from storage.cache.shards import Item, write_shard
from storage.cache.video_ids import record_video_ids
from storage.digests import digest_json

ITEMS_PER_SHARD = 64


def fill_cache(
    folder,
    documents,
    *,
    word_vectors=None,
    segment_vectors=None,
    width=32,
    depth=12,
    layers=(7, 10, 12),
    name=None,
    seed=0,
):
    """Add documents to the cache at `folder`. Each `seed` stands for another encoder.

    `word_vectors(document)` gives [words, layers, width], or [words, width] for all layers alike; by default each
    word type has a fixed random vector. `segment_vectors(document, sentence_index)` gives five frames' numbers, in
    any shape, or None for a segment that is missing; without it the cache is text only.
    """
    root, documents = Path(folder), list(documents)
    create_cache(root)

    def random_vectors(document):
        return [_word_type_vector(word, (len(layers), width), seed) for word in document.words]

    items = []
    for document in documents:
        vectors = np.asarray((word_vectors or random_vectors)(document), np.float32)
        if vectors.ndim < 3:
            vectors = np.repeat(vectors.reshape(len(document.words), 1, vectors.shape[-1] or width), len(layers), 1)
        items.append(Item.of_words(document.id, document.words, vectors))
    _write(root, "text", items, width, depth, tuple(layers), name, seed)

    if segment_vectors is not None:
        items, digests = [], {}
        for document in documents:
            for index, segment in enumerate(segments_of(document)):
                vectors = segment_vectors(document, index) if segment else None
                if vectors is not None:
                    frames = np.asarray(vectors, np.float32).reshape(FRAMES_PER_SEGMENT, -1)
                    digest = digests[segment.video] = digest_json(segment.video)
                    times_s = np.linspace(segment.start_s, segment.end_s, FRAMES_PER_SEGMENT).tolist()
                    items.append(Item.of_segment(segment, digest, frames, frame_times_s=times_s, decoder="made-up"))
        _write(root, "visual", items, width, depth, (), name, seed)
        record_video_ids(root, digests)
    return Cache(root)


def contents(folder):
    """Every item of a cache: {(set digest, key): vectors}."""
    cache = Cache(folder)
    return {
        (features.digest, key): place.shard.read(place.offset, place.length, place.checksum)
        for features in cache.sets()
        for key, place in SetIndex(cache.path, features).places.items()
    }


def assert_same_contents(folder, expected_folder):
    found, expected = contents(folder), contents(expected_folder)
    assert expected
    assert found.keys() == expected.keys()
    for key, vectors in expected.items():
        np.testing.assert_allclose(found[key], vectors, rtol=0, atol=1e-4)


def file_states(folder):
    """What changes if anything under a folder is written, added or removed."""
    return {path: (path.stat().st_size, path.stat().st_ctime_ns) for path in Path(folder).rglob("*")}


def flip_byte(path, position):
    """Damage a file as a failing disk would, leaving its size and date alone."""
    before, content = path.stat(), bytearray(path.read_bytes())
    content[position] ^= 0x40
    path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def _word_type_vector(word, shape, seed):
    """Numbers share one, so that those which keep made-up recipes from being copies teach a head nothing."""
    word = "0" if word.isdigit() else word
    return np.random.default_rng([seed, zlib.crc32(word.encode(errors="replace"))]).standard_normal(shape)


def _write(root, modality, items, width, depth, layers, name, seed):
    width = items[0].vectors.shape[-1] if items else width
    encoder = EncoderIdentity(
        modality=modality, width=width, depth=depth, settings={"seed": seed}, model=f"made-up-{modality}"
    )
    features = FeatureSet(encoder=encoder, precision="fp32", layers=layers)
    create_set(root, features)
    if name:
        name_set(root, features, name)
    for start in range(0, len(items), ITEMS_PER_SHARD):
        write_shard(root, features, items[start : start + ITEMS_PER_SHARD])
