"""Dask clusters: an embedded one, or any scheduler by address."""
