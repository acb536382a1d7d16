"""A Dask client, on a cluster that is started for the occasion or on one that exists."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from distributed import Client
from distributed.deploy.cluster import Cluster

from storage.errors import PipelineError
from workflows.executor.budget import ClusterSize
from workflows.executor.embedded import embedded_cluster

_CONNECT_TIMEOUT_S = 10


@contextmanager
def connect(cluster: str | Client | Cluster | ClusterSize) -> Iterator[Client]:
    """Given a size, start worker processes that end with the block. A client that is passed in is left open.

    Dask's configuration gives the certificates for a `tls://` address.
    """
    if isinstance(cluster, Client):
        yield cluster
    elif isinstance(cluster, ClusterSize):
        with _quiet_dask(), embedded_cluster(cluster) as client:
            yield client
    else:
        with _quiet_dask(), _remote_client(cluster) as client:
            yield client


class _TidyClient(Client):
    """Dask leaves a client half open when its address or certificates are bad, and that hangs the process's exit."""

    def start(self, **options: object) -> None:
        try:
            Client.start(self, **options)
        except BaseException:
            Client.close(self)
            raise


def _remote_client(scheduler: str | Cluster) -> Client:
    try:
        return _TidyClient(scheduler, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)  # type: ignore[no-untyped-call]
    except Exception as error:  # Dask has no error of its own for a bad address or a bad certificate.
        advice = "Check the address, and that the scheduler is running."
        if str(scheduler).startswith("tls://"):
            advice = "Check the address, and the certificates under distributed.comm.tls in Dask's configuration."
        cause = str(error.__cause__ or error).partition("\n")[0]
        raise PipelineError(f"Cannot connect to the Dask scheduler at '{scheduler}' ({cause}).\n{advice}") from error


@contextmanager
def _quiet_dask() -> Iterator[None]:
    """Dask logs to standard error, but the library never prints. Whoever asks Dask for debug logs still gets them."""
    dask_logger = logging.getLogger("distributed")
    handlers = [*dask_logger.handlers, *logging.getLogger("tornado").handlers]
    former_levels = {handler: handler.level for handler in handlers}
    if dask_logger.level != logging.DEBUG:
        for handler in handlers:
            handler.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for handler, level in former_levels.items():
            handler.setLevel(level)
