"""Advisory locks that end with their process. Where a file system has none, as NFS may not, they hold nothing."""

from storage.errors import require_posix as require_posix


def lock(descriptor: int, *, shared: bool) -> bool:
    """A shared lock waits. An exclusive one does not, and gives False if another process holds the file."""
    require_posix()
    import fcntl

    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, BlockingIOError)
    return True
