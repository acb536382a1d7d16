"""One script for each figure in the manual: `python -m benchmarks.NAME --help`, in a checkout on a quiet machine.

`measuring` times whole processes, `footage` generates videos, and `rivals` holds the scripts that we compare with.
"""
