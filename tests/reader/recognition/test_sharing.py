import threading
import time
from concurrent.futures import ThreadPoolExecutor

import cv2
import pytest

from cifre.reader.recognition.sharing import shared_out

SIZES = [7 * n % 31 for n in range(31)]


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(cv2, "getNumThreads", lambda: 2)


def slowly(index):
    time.sleep(0.002)
    return index, threading.get_ident()


def test_two_threads_work_and_the_order_is_kept():
    indices, threads = zip(*shared_out(slowly, SIZES), strict=True)
    assert (indices, len(set(threads))) == (tuple(range(31)), 2)


def test_several_callers_share_the_helper():
    with ThreadPoolExecutor(4) as pool:
        for results in pool.map(lambda _: shared_out(slowly, SIZES), range(8)):
            assert [index for index, _ in results] == list(range(31))


@pytest.mark.parametrize("size", [min(SIZES), max(SIZES)])
def test_an_error_in_either_thread_reaches_the_caller(size):
    with pytest.raises(IndexError):
        shared_out(lambda index: [][0] if SIZES[index] == size else slowly(index), SIZES)
