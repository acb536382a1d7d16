"""The feature cache: a folder, or a place in an object store, that holds vectors in immutable shards.

`layout` knows the top folder, `sets` the folder of a feature set, `shards` the files of vectors, and `index` where
each item lies. `reader.Cache` is the way in for all that only reads. Each `pipeline cache` command has a module:
`summary`, `verification`, `garbage`, `copying` and `compaction`.
"""
