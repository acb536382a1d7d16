"""The models that read cached vectors, their training and their metrics. Private: use `pipeline`.

Start at `resolver.py`, which says what a model is, and `presets.py`, which lists the built-in ones. Each of those has
a folder: `recipe`, `chop_and_change` and `dialogue`. They are made of `layers` and the mention head in `mentions`.
"""
