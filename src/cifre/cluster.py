"""Connecting to a Dask cluster."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from cifre.errors import CifreError, SettingError

CONNECTING_SECONDS = 10

log = logging.getLogger(__name__)


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """A `distributed.Client` of the scheduler at `address`, once it has a worker."""
    try:
        from distributed import Client
    except ImportError as error:
        raise SettingError('a cluster needs Dask: pip install ".[cluster]" in the cifre folder') from error
    try:
        client = Client(address, timeout=CONNECTING_SECONDS)
    except (OSError, ValueError) as error:
        raise CifreError(f"no Dask scheduler answers at {address}: {error}") from error
    with client:
        if not client.nthreads():
            log.info("waiting for a worker: start one with `dask worker %s`", address)
            client.wait_for_workers(1)
        yield client


def results(futures: Iterable[Any]) -> Iterator[Any]:
    """What each task returns, in order. Dask's own executor would wait for ever on a dead scheduler."""
    try:
        yield from (future.result() for future in futures)
    except CifreError:
        raise
    except Exception as error:  # Dask has many ways to say that a scheduler is gone or a worker lacks cifre
        raise CifreError(f"the workers could not go on: {error!r}") from error
