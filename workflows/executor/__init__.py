"""Where jobs run: in this process, on an embedded Dask cluster, or on any scheduler.

Workflows use `executor`, which defines a job and its result, and `options`, which starts an executor. The rest is the
executor on Dask. `budget` sizes an `embedded` cluster, whose processes run `worker`, and `connect` gives the client.
`dispatch` hands out jobs to the `pool` of workers, on which `remote` runs them, and `stalls` notices a standstill.
"""
