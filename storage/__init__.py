"""What lies on disk: corpora and the feature cache. Private: use `pipeline`."""
