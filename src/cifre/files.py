"""Writing files so that a crash or a full disk never costs the user the previous version."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import IO

StrPath = str | os.PathLike[str]


@contextlib.contextmanager
def replacing(path: StrPath) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is written whole, and vanishes otherwise."""
    target = Path(os.path.realpath(path))  # a link stays, and what it points to is replaced
    draft = target.with_name(f".cifre-{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            with contextlib.suppress(OSError):  # there may be no earlier file, or no modes on this disk
                shutil.copymode(target, draft)  # a private file stays private
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):  # name their file, not the draft
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def write_atomically(path: StrPath, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)
