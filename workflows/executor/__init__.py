"""Where jobs run: in this process, on an embedded Dask cluster, or on any scheduler."""
