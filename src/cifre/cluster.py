"""Connecting to a Dask cluster, and what becomes of work when a worker is lost."""

import logging
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from typing import Any

from cifre.errors import CifreError
from cifre.extras import require

CONNECTING_SECONDS = 10

log = logging.getLogger(__name__)


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """A `distributed.Client` of the scheduler at `address`, once it has a worker."""
    require("cluster", "a cluster")
    from distributed import Client

    try:
        client = Client(address, timeout=CONNECTING_SECONDS)
    except (OSError, ValueError) as error:
        raise CifreError(f"no Dask scheduler answers at {address}: {error}") from error
    with client, warnings.catch_warnings():
        # The data travels with the tasks: if scattered, it would die with the worker that held it.
        warnings.filterwarnings("ignore", "Sending large graph")
        if not client.nthreads():
            log.info("waiting for a worker: start one with `dask worker %s`", address)
            client.wait_for_workers(1)
        yield client


@contextmanager
def deaths_reported() -> Iterator[None]:
    try:
        yield
    except BrokenExecutor as error:
        raise CifreError("a worker process died, perhaps for lack of memory: try fewer --jobs") from error


def results(futures: Iterable[Any]) -> Iterator[Any]:
    """What each task returns, in order. Dask's own executor would wait for ever on a dead scheduler."""
    try:
        with deaths_reported():
            yield from (future.result() for future in futures)
    except CifreError:
        raise
    except Exception as error:  # Dask has many ways to say that a scheduler is gone or a worker lacks cifre
        raise CifreError(f"the workers could not go on: {error!r}") from error
