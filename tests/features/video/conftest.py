from importlib.util import find_spec

import pytest

from features.video.reader import FrameReader


@pytest.fixture(scope="module", params=["pyav", "decord"])
def decoder(request):
    if request.param == "decord" and find_spec("decord") is None:
        pytest.skip("decord has no wheel for this platform")
    return request.param


@pytest.fixture(scope="module")
def reader(decoder):
    """One reader for many videos, good and bad, as on a worker."""
    with FrameReader(decoder=decoder) as reader:
        yield reader


@pytest.fixture(scope="module")
def pyav_reader():
    with FrameReader() as reader:
        yield reader
