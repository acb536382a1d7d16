"""Advisory locks that end with their process. Where a file system has none, as NFS may not, they hold nothing."""

import sys

from storage.errors import PipelineError


def require_posix() -> None:
    if sys.platform == "win32":
        raise PipelineError(
            "Caches, videos and fine-tuning need the locks and processes of Linux or macOS. On Windows, use WSL."
        )


def lock(descriptor: int, *, shared: bool) -> bool:
    """A shared lock waits. An exclusive one does not, and gives False if another process holds the file."""
    require_posix()
    import fcntl

    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, BlockingIOError)
    return True
