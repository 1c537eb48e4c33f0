"""Connecting to a Dask cluster."""

import logging
from collections.abc import Iterator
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
