import logging
import sys

import pytest

from cifre.cli import main


@pytest.fixture
def command(monkeypatch, capfd, tmp_path):
    """Calls `cifre` in an empty folder, and returns its exit status, standard output and standard error."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["cifre", *map(str, arguments)])
        monkeypatch.setattr(logging.getLogger("cifre"), "handlers", [])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capfd.readouterr()

    return call
