"""Time the first read of a compacted cache beside one that was written in one go.

python -m benchmarks.compaction [--shards N]
"""

import tempfile
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.measuring import argument_parser, describe_machine, run_pipeline, run_python
from storage.cache.identity import EncoderIdentity, FeatureSet
from storage.cache.layout import create_cache
from storage.cache.sets import create_set
from storage.cache.shards import SHARD_BYTES, Item, write_shard

_FIRST_READ = """
import sys, time
from pipeline import Cache, Document, Sentence
document = Document("0", ["word0"] * 8, [Sentence(0, 8)])
began = time.perf_counter()
assert len(Cache(sys.argv[1]).words(document)) == 8
print(time.perf_counter() - began)
"""
_REPEATS = 5
_VECTORS = np.ones((8, 1, 768), np.float32)  # [words, layers, width]


def first_read_s(cache: Path) -> float:
    """From opening the cache, in a new process whose imports are done."""
    return median(float(run_python("-c", _FIRST_READ, cache).report) for _ in range(_REPEATS))


def write_cache(root: Path, document_count: int, *, documents_per_shard: int) -> None:
    encoder = EncoderIdentity(modality="text", width=_VECTORS.shape[-1], depth=1, settings={}, model="made-up")
    features = FeatureSet(encoder=encoder, precision="fp32", layers=(1,))
    items = [Item.of_words(str(number), [f"word{number}"] * 8, _VECTORS) for number in range(document_count)]
    create_cache(root)
    create_set(root, features)
    for start in range(0, document_count, documents_per_shard):
        write_shard(root, features, items[start : start + documents_per_shard])


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--shards", type=int, default=10_000)
    shard_count = parser.parse_args().shards
    print(describe_machine())

    with tempfile.TemporaryDirectory() as scratch:
        scattered = Path(scratch, "scattered")
        whole = Path(scratch, "whole")
        write_cache(scattered, shard_count, documents_per_shard=1)
        write_cache(whole, shard_count, documents_per_shard=SHARD_BYTES // _VECTORS.nbytes)

        print(f"{shard_count:,} shards: first read in {first_read_s(scattered):.3f} s (medians of {_REPEATS})")
        compaction = run_pipeline("cache", "compact", "--cache", scattered, "--json")
        print(f"compacted to {compaction.report['shards_after']} in {compaction}")
        print(
            f"first read in {first_read_s(scattered):.3f} s, against {first_read_s(whole):.3f} s if written in one go"
        )


if __name__ == "__main__":
    main()
