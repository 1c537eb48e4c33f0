import signal
import stat
import subprocess
import sys

import pytest

from cifre.files import write_atomically

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs links, modes and limits")


def test_a_kill_in_the_middle_of_a_write_leaves_the_earlier_file(tmp_path):
    (path := tmp_path / "marks.csv").write_text("earlier")
    script = """
import resource, signal, sys
from cifre.files import write_atomically
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
write_atomically(sys.argv[1], bytes(100_000))
"""
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == -signal.SIGXFSZ
    assert path.read_text() == "earlier"


def test_a_private_file_stays_private(tmp_path):
    (path := tmp_path / "marks.csv").touch(0o600)
    write_atomically(path, b"later")
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"later", 0o600)


def test_a_link_is_written_through(tmp_path):
    (path := tmp_path / "marks.csv").touch()
    (link := tmp_path / "latest.csv").symlink_to(path)
    write_atomically(link, b"later")
    assert link.is_symlink() and path.read_bytes() == b"later"
