"""The feature cache: HDF5 arrays with Parquet indexes, keyed by content."""
