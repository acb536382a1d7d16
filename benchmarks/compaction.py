"""Time the first read of a compacted cache beside one that was written in one go.

python -m benchmarks.compaction [--shards N]
"""

import argparse
import tempfile
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.extraction import machine
from benchmarks.extraction.processes import run_python
from storage.cache.identity import EncoderIdentity, FeatureSet
from storage.cache.layout import create_cache
from storage.cache.sets import create_set
from storage.cache.shards import SHARD_BYTES, Item, write_shard

_FIRST_READ = """
import sys, time, pipeline
document, Cache = pipeline.Document("0", ["word0"] * 8, [pipeline.Sentence(0, 8)]), pipeline.Cache
began = time.perf_counter()
assert len(Cache(sys.argv[1]).words(document)) == 8
print(time.perf_counter() - began)
"""
_REPEATS = 5


def first_read_s(cache: Path) -> float:
    """From opening the cache, in a new process whose imports are done."""
    return median(float(run_python("-c", _FIRST_READ, cache).report) for _ in range(_REPEATS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shards", type=int, default=10_000)
    count = parser.parse_args().shards
    print(machine.describe(), flush=True)
    encoder = EncoderIdentity(modality="text", width=768, depth=1, settings={}, model="made-up")
    features, vectors = FeatureSet(encoder=encoder, precision="fp32", layers=(1,)), np.ones((8, 1, 768), np.float32)
    items = [Item.of_words(str(number), [f"word{number}"] * 8, vectors) for number in range(count)]
    with tempfile.TemporaryDirectory() as scratch:
        small, whole = Path(scratch, "small"), Path(scratch, "whole")
        for root, size in ((small, 1), (whole, SHARD_BYTES // vectors.nbytes)):
            create_cache(root)
            create_set(root, features)
            for start in range(0, count, size):
                write_shard(root, features, items[start : start + size])
        print(f"{count:,} shards: first read in {first_read_s(small):.3f} s (medians of {_REPEATS})", flush=True)
        done = run_python("-m", "pipeline", "cache", "compact", "--cache", small, "--json")
        print(f"compacted to {done.report['shards_after']} in {done.wall_s:.1f} s, {done.peak_mib:.0f} MiB")
        ours, best = first_read_s(small), first_read_s(whole)
        print(f"first read in {ours:.3f} s, against {best:.3f} s if written in one go: {ours / best:.2f}x the time")


if __name__ == "__main__":
    main()
