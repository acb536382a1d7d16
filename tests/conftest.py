import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

# Test models are tiny and test processes run side by side, so more threads only spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

# The lists of what was written go here, and not into the home folder.
STATE_FOLDER = os.environ["XDG_STATE_HOME"] = tempfile.mkdtemp(prefix="pipeline-state-")


def pytest_unconfigure():
    shutil.rmtree(STATE_FOLDER, ignore_errors=True)


@pytest.fixture(scope="session")
def data():
    """The folder of public corpora, videos and scorer cases, which is not part of the repository."""
    folder = Path(os.environ.get("PIPELINE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        reason = f"the public data is not at {folder}; set PIPELINE_TEST_DATA"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    return folder


@pytest.fixture(scope="session", autouse=True)
def forked_workers():
    from tests.support.forks import ForkingSubprocess

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("workflows.executor.embedded.subprocess", ForkingSubprocess)
        yield


@pytest.fixture
def unforked_workers(monkeypatch):
    """Embedded workers start as they do for users, and are children of the test's process."""
    monkeypatch.setattr("workflows.executor.embedded.subprocess", subprocess)


@pytest.fixture(autouse=hasattr(os, "sched_getscheduler"))
def scheduling_is_kept():
    """A test process that turns real-time passes that on to all that it starts, and the machine stalls much later."""
    before = os.sched_getscheduler(0)
    yield
    assert os.sched_getscheduler(0) == before, "a library changed the scheduling policy of the test process"
