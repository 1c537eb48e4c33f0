"""The journal of a batch: what has been read so far, so that a stopped run need not read it again."""

import base64
import hashlib
import json
import logging
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

import cv2
import numpy as np

from cifre.reader.batches.jobs import Outcome, Settings, Workers, read_parts
from cifre.reader.batches.parts import Part
from cifre.reader.recognition.shipped import LINE_MODEL
from cifre.reader.results import Page

FORMAT = 1

log = logging.getLogger(__name__)


class Journal:
    """One line for each part: a checksum, a key, and its pages as JSON.

    The key stands for the part, its file's state, the settings and the format, so no stale line is ever used.
    """

    def __init__(self, file: IO[bytes], settings: Settings) -> None:
        self._file, self._settings = file, settings
        form = settings.form and (settings.form.text, _state(settings.form.reference or b""))
        model = _state(settings.model or LINE_MODEL)
        facts = FORMAT, version("cifre"), replace(settings, form=None, model=None), form, model
        self._run = hashlib.sha256(ascii(facts).encode()).hexdigest()
        self._offsets: dict[bytes, int] = {}
        self._read: list[int] = []
        file.seek(end := 0)
        for line in file:
            checksum, _, entry = line.partition(b"\t")
            if checksum == b"%x" % zlib.crc32(entry):  # a crash may have torn it
                self._offsets[entry.partition(b"\t")[0]] = end
            end += len(line)
        file.write(b"\n" * bool(end))

    def read_parts(self, parts: Sequence[Part], workers: Workers | None) -> Iterator[Outcome]:
        """The outcome of each part in order, from the journal where it is there."""
        keys = [self._key(part) for part in parts]
        unread = [part for part, key in zip(parts, keys, strict=True) if key not in self._offsets]
        if len(unread) < len(parts):
            log.info("resuming: %d of %d were read before", len(parts) - len(unread), len(parts))
        with closing(read_parts(unread, self._settings, workers)) as fresh:
            for key in keys:
                if key in self._offsets:
                    self._read.append(self._offsets[key])
                    yield Outcome(self._pages_at(self._offsets[key]))
                    continue
                yield (outcome := next(fresh))
                # Only now are its overlays saved. A failure has no key: its cause may be mended by next time.
                pages = json.dumps(list(map(_encoded, outcome.pages))).encode()
                entry = b"%s\t%s\n" % (b"" if outcome.errors else key, pages)
                written = self._file.write(b"%x\t%s" % (zlib.crc32(entry), entry))
                self._file.flush()
                self._read.append(self._file.tell() - written)

    def pages(self) -> Iterator[Page]:
        """Once more, the pages that `read_parts` has given."""
        for offset in self._read:
            yield from self._pages_at(offset)

    def _pages_at(self, offset: int) -> list[Page]:
        self._file.seek(offset)
        return list(map(_decoded, json.loads(self._file.readline().split(b"\t")[2])))

    def _key(self, part: Part) -> bytes:
        facts = self._run, part.name, part.index, _state(part.source)
        return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32].encode()


@contextmanager
def resumable(output: Path, settings: Settings) -> Iterator[Journal]:
    """The journal beside `output`. It stays behind only if the run is stopped after some reading."""
    path, is_done = output.with_name(f".{output.name}.journal"), False
    try:
        with path.open("a+b") as file:
            yield Journal(file, settings)
        is_done = True
    finally:
        if path.exists() and (is_done or not path.stat().st_size):
            path.unlink()
        elif path.exists():
            log.info("stopped: repeat the command to go on from here")


def _state(source: object) -> object:
    """Something that changes when the content does."""
    if isinstance(source, bytes):
        return hashlib.sha256(source).hexdigest()
    try:
        status = Path(str(source)).stat()
    except OSError:
        return None
    return str(source), status.st_size, status.st_mtime_ns


def _encoded(page: Page) -> dict[str, Any]:
    """The page with the crops of its doubtful fields, which a spreadsheet shows."""
    crops = {
        index: base64.b64encode(cv2.imencode(".png", field.crop)[1].tobytes()).decode()
        for index, field in enumerate(page.fields)
        if field.is_doubtful and field.crop is not None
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
