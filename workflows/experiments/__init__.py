"""`ablate` trains and scores a grid over a cache. `run` does the same after fine-tuning and extracting."""
