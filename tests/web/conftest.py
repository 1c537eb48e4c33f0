import threading
from contextlib import contextmanager

import httpx
import pytest

from cifre.reader.workspace import Workspace
from cifre.web import server
from cifre.web.app import create_app


@pytest.fixture
def workspace(tmp_path):
    with Workspace(tmp_path / "workspace", create=True) as opened:
        yield opened


@pytest.fixture
def serving(workspace):
    """Runs the real server on a loopback port for the length of a `with` block, and gives its address."""

    @contextmanager
    def serve(port=0, **options):
        with server.listen("127.0.0.1", port) as listener:
            running = server.server_for(create_app(workspace, **options))
            thread = threading.Thread(target=running.run, args=([listener],))
            address = server.address(listener, None)
            thread.start()
            try:
                yield address
            finally:
                running.should_exit = True
                thread.join()

    return serve


@pytest.fixture
def connect():
    """Makes clients that go straight to the server, whatever proxy the environment names."""
    return lambda address: httpx.Client(base_url=address, timeout=120, trust_env=False, verify=False)


@pytest.fixture
def client(serving, connect):
    with serving() as address, connect(address) as client:
        yield client
