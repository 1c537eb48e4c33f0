import pytest

from cifre.reader.workspace import Workspace


@pytest.fixture
def workspace(tmp_path):
    with Workspace(tmp_path / "workspace", create=True) as opened:
        yield opened
