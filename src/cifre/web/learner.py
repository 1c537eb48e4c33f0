"""Adapting and rereading in the background, one run at a time, while the checking goes on."""

import logging
import threading
from dataclasses import dataclass, replace
from typing import Any, Literal

from cifre.errors import CifreError, ConflictError
from cifre.reader.workspace import learning
from cifre.web.service import Service

log = logging.getLogger(__name__)

SUSPECTS_SHOWN = 12


@dataclass(frozen=True)
class Report:
    stage: Literal["idle", "adapting", "rereading", "done", "stopped", "failed"] = "idle"
    share: float = 0
    """Of this stage."""
    adaptation: dict[str, Any] | None = None
    error: str = ""


class Stopped(Exception):
    """Raised from the progress call, to leave the work."""


class Learner:
    def __init__(self, service: Service) -> None:
        self.report = Report()
        self._service, self._stopping = service, threading.Event()
        self._thread: threading.Thread | None = None

    def start(self, adapt: bool) -> None:
        if self._thread and self._thread.is_alive():
            raise ConflictError("the reader is learning already")
        self._stopping.clear()
        self.report = Report("adapting" if adapt else "rereading")
        self._thread = threading.Thread(target=self._run, args=(adapt,))
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()

    def close(self) -> None:
        self.stop()
        if self._thread:
            self._thread.join()

    def _run(self, adapt: bool) -> None:
        try:
            if not adapt or self._adapt():
                self.report = replace(self.report, stage="rereading", share=0)
                learning.reread(self._service.workspace, self._service.current.path, self._progress)
            self.report = replace(self.report, stage="done")
        except Stopped:
            self.report = replace(self.report, stage="stopped")
        except Exception as error:  # whatever happened, the page must not wait for ever
            if not isinstance(error, CifreError | OSError):
                log.exception("learning failed")
            self.report = replace(self.report, stage="failed", error=str(error))

    def _adapt(self) -> bool:
        # Always from the base model: an adapted one has seen the cells that are held back to judge it.
        result, suspects = learning.adapt(self._service.workspace, self._service.base.path, self._progress)
        summary = {
            "improved": result.improved,
            "held_back": result.after.fields,
            "before": result.before.accuracy,
            "after": result.after.accuracy,
            "suspects": [
                {"page": s.page, "cell": s.cell, "label": s.label} for s in suspects[:SUSPECTS_SHOWN]
            ],
        }
        self.report = replace(self.report, adaptation=summary)
        if result.improved:
            self._service.take_adapted()
        return result.improved

    def _progress(self, share: float) -> None:
        if self._stopping.is_set():
            raise Stopped
        self.report = replace(self.report, share=share)
