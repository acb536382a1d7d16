"""Compute what a cache lacks.

`extract` is the job of that name, and `complete` does the same for a trained model that is about to predict. Both
choose a feature set (`target`), have an extractor plan what it lacks, and carry the plans out (`filling`).
"""
