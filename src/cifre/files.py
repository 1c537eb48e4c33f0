"""Writing files so that a crash or a full disk never costs the user the previous version."""

import os
import secrets
from pathlib import Path

StrPath = str | os.PathLike[str]


def write_atomically(path: StrPath, content: bytes) -> None:
    """Put `content` at `path` whole, or leave what was there."""
    target = Path(path)
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from error  # name their file, not the draft
    finally:
        draft.unlink(missing_ok=True)
