"""Real signals to the real decoder process."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from features.video.finding import Video
from features.video.reader import FrameReader
from features.video.sampling import Sampling
from storage.cache.items import Segment
from tests.support.frames import assert_exact, read, split
from tests.support.videos import decode_from_start, write_video

SEGMENTS = [(second, second + 1) for second in range(6)]
FAULTS = [(signal.SIGSTOP, "hung: no progress for 2 s"), (signal.SIGSEGV, "crashed: Segmentation fault")]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """Five frames are more than a socket holds, so the decoder cannot be far ahead when a signal comes."""
    return write_video(tmp_path_factory.mktemp("process") / "clip.mp4", size=(480, 270))


@pytest.fixture(scope="module")
def reference(clip):
    return decode_from_start(clip)


def decoders(name="", parent=None):
    return [child for child in psutil.Process(parent).children() if f"{name}_child" in " ".join(child.cmdline())]


def start(reader, clip):
    segments = [Segment("id", *times) for times in SEGMENTS]
    return reader.read(Video(clip), segments, sampling=Sampling(), geometries=[None])


@pytest.mark.parametrize(("fault", "reason"), FAULTS)
def test_a_lost_decoder_fails_one_segment(clip, reference, fault, reason):
    with FrameReader(deadline_s=2) as reader:
        results = start(reader, clip)
        first = next(results)
        [child] = decoders()
        child.send_signal(fault)
        sound, [failure] = split([first, *results])
        assert f"{clip}: the pyav decoder {reason}" in failure.reason
        assert not child.is_running()
        assert len(sound) == 5
        assert_exact(sound, reference)


def test_a_video_that_keeps_killing_its_decoder_is_given_up(clip, reference):
    with FrameReader() as reader:
        results = []
        for result in start(reader, clip):
            results.append(result)
            for child in decoders():
                child.kill()
        assert len(results) == 6
        assert all("crashed: Killed" in failure.reason for failure in results[3:])
        assert_exact(read(reader, clip, SEGMENTS), reference)


@pytest.mark.parametrize("decoder", ["decord"], indirect=True)
@pytest.mark.parametrize("fault", [signal.SIGSTOP, signal.SIGSEGV])
def test_pyav_finishes_what_decord_cannot(clip, reference, decoder, fault):
    with FrameReader(decoder=decoder, deadline_s=2) as reader:
        results = start(reader, clip)
        first = next(results)
        [child] = decoders("decord")
        child.send_signal(fault)
        results = [first, *results]
    assert_exact(results, reference)
    assert [len(results), results[0].decoder, results[-1].decoder] == [6, "decord", "pyav"]


def test_a_decoder_that_hangs_while_opening(clip, reference):
    with FrameReader(deadline_s=2) as reader:
        read(reader, clip, [])
        decoders()[0].suspend()
        assert all("hung" in failure.reason for failure in read(reader, clip, SEGMENTS))
        assert_exact(read(reader, clip, SEGMENTS), reference)


def test_one_process_serves_many_videos_and_outlives_the_thread_that_started_it(clip, reference):
    with FrameReader() as reader:
        with ThreadPoolExecutor(1) as thread:
            thread.submit(read, reader, clip, SEGMENTS[:1]).result()
        [child] = decoders()
        assert_exact(read(reader, clip, SEGMENTS), reference)
        assert decoders() == [child]
    assert decoders() == []


def test_an_abandoned_read_leaks_no_frame_into_the_next(clip, reference, decoder):
    with FrameReader(decoder=decoder) as reader:
        abandoned = start(reader, clip)
        next(abandoned)
        assert_exact(read(reader, clip, SEGMENTS[4:]), reference)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc, and only Linux ends a stopped decoder")
def test_decoders_keep_their_libraries_apart_and_die_with_a_killed_parent(clip, decoder, tmp_path):
    (tmp_path / "features.py").write_text("raise SystemExit('a file of the user was imported')")
    script = (
        "import sys; from features.video.reader import FrameReader, Sampling, Segment\n"
        f"reader = FrameReader(decoder={decoder!r})\n"
        f"from pathlib import Path; from features.video.finding import Video; video = Video(Path({str(clip)!r}))\n"
        f"segments = [Segment('id', *times) for times in {SEGMENTS}]\n"
        "results = reader.read(video, segments, sampling=Sampling(), geometries=[None])\n"
        "print(next(results).decoder, *{'av', 'decord', 'torch'} & set(sys.modules), flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-P", "-c", script], cwd=tmp_path, **pipes) as parent:
        assert parent.stdout.readline().split() == [decoder]
        children = decoders(parent=parent.pid)
        assert len(children) == (2 if decoder == "decord" else 1)
        for child in children:
            mapped = " ".join(region.path for region in child.memory_maps())
            assert ("/decord/" in mapped) != ("/av/" in mapped)
            child.suspend()
        parent.kill()
    _, alive = psutil.wait_procs(children, timeout=5)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
