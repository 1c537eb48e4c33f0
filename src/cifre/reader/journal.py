"""The journal of a batch: what has been read so far, so that a stopped run need not read it again."""

import base64
import hashlib
import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any

import cv2
import numpy as np

from cifre.errors import SettingError
from cifre.reader.batch import Outcome, Part, Settings, Workers, read_parts
from cifre.reader.results import Page

log = logging.getLogger(__name__)


class Journal:
    """One line for each part: a hash of the part, its file's state and the settings; then its pages."""

    def __init__(self, file: IO[bytes], settings: Settings) -> None:
        self._file = file
        self._settings = settings
        self._offsets: dict[bytes, int] = {}
        file.seek(0)
        end = 0
        for line in file:
            if line.endswith(b"\n"):  # a crash may have torn the last one
                self._offsets[line.partition(b"\t")[0]] = end
                end += len(line)
        file.truncate(end)

    def read_parts(self, parts: Sequence[Part], workers: Workers | None) -> Iterator[Outcome]:
        """The outcome of each part in order, from the journal where it is there."""
        keys = [self._key(part) for part in parts]
        offsets = [self._offsets.get(key) for key in keys]
        unread = [part for part, offset in zip(parts, offsets, strict=True) if offset is None]
        if len(unread) < len(parts):
            log.info("resuming: %d of %d parts were read before", len(parts) - len(unread), len(parts))
        with closing(read_parts(unread, self._settings, workers)) as fresh:
            for part, key, offset in zip(parts, keys, offsets, strict=True):
                if offset is not None:
                    self._file.seek(offset)
                    yield Outcome(part, list(map(_decoded, json.loads(self._file.readline()[len(key) :]))))
                    continue
                yield (outcome := next(fresh))
                if not outcome.error:  # a failure is tried again, as its cause may have been mended
                    self._file.write(key + f"\t{json.dumps(list(map(_encoded, outcome.pages)))}\n".encode())
                    self._file.flush()

    def _key(self, part: Part) -> bytes:
        model = self._settings.model
        facts = part.name, part.start, part.stop, _state(part.source), self._settings, model and _state(model)
        return hashlib.sha256(ascii(facts).encode()).hexdigest().encode()


@contextmanager
def resumable(output: Path, settings: Settings) -> Iterator[Journal]:
    """The journal beside `output`. It stays behind only if the run is stopped after some reading."""
    if not output.parent.is_dir():
        raise SettingError(f"cannot write {output}: there is no folder {output.parent}")
    path = output.with_name(f".{output.name}.journal")
    with path.open("a+b") as file:
        try:
            yield Journal(file, settings)
            file.truncate(0)
        finally:
            file.close()
            if not path.stat().st_size:
                path.unlink()


def _state(source: Path | bytes) -> object:
    """Something that changes when the content does."""
    if isinstance(source, bytes):
        return hashlib.sha256(source).hexdigest()
    return (source.stat().st_size, source.stat().st_mtime_ns) if source.is_file() else None


def _encoded(page: Page) -> dict[str, Any]:
    """The page with the crops of its doubtful fields, which a spreadsheet shows."""
    crops = {
        index: base64.b64encode(cv2.imencode(".png", field.crop)[1].tobytes()).decode()
        for index, field in enumerate(page.fields)
        if field.status in ("unsure", "other") and field.crop is not None
    }
    return {**page.to_dict(), "crops": crops}


def _decoded(values: dict[str, Any]) -> Page:
    rows = [*values["lines"], *(row for table in values["tables"] for row in table)]
    fields = [field for row in rows for field in row]
    for index, png in values["crops"].items():
        fields[int(index)]["crop"] = cv2.imdecode(
            np.frombuffer(base64.b64decode(png), np.uint8), cv2.IMREAD_GRAYSCALE
        )
    return Page.from_dict(values)
