"""Our threads leave the thread counts of the host's threads alone."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from heads.threads import on_one_thread, side_by_side


def count_of_a_new_thread():
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(torch.get_num_threads).result()


@pytest.fixture(autouse=True)
def three_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(before)


def test_a_thread_that_starts_meanwhile_gets_the_hosts_count():
    with on_one_thread():
        assert (torch.get_num_threads(), count_of_a_new_thread()) == (1, 3)
    assert (torch.get_num_threads(), count_of_a_new_thread()) == (3, 3)


def test_work_side_by_side_has_one_thread_each_and_changes_no_other():
    assert side_by_side(lambda _: torch.get_num_threads(), range(6)) == [1] * 6
    assert (torch.get_num_threads(), count_of_a_new_thread()) == (3, 3)
