"""Keeping BLAS to one thread: on a busy machine its threads make a small fit a hundred times slower."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import threadpool_limits

_lock, _limit = threading.Lock(), ExitStack()
_callers = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The setting is the whole process's, so the first caller sets it and the last one puts it back."""
    global _callers
    with _lock:
        if not _callers:
            _limit.enter_context(threadpool_limits(1, "blas"))
        _callers += 1
    try:
        yield
    finally:
        with _lock:
            _callers -= 1
            if not _callers:
                _limit.close()
