"""What all requests share: the workspace, the models, and the threads that read."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request

from cifre.engine.host import cores
from cifre.reader.recognition.choice import load_recogniser
from cifre.reader.recognition.recogniser import Recogniser
from cifre.reader.workspace import Workspace
from cifre.reader.workspace.learning import adapted_model

T = TypeVar("T")


@dataclass(frozen=True)
class Model:
    path: Path | None
    """None for the shipped one."""
    recogniser: Recogniser

    @classmethod
    def load(cls, path: Path | None) -> "Model":
        return cls(path, load_recogniser(path))


class Service:
    def __init__(self, workspace: Workspace, model: Path | None) -> None:
        self.workspace = workspace
        self.base = Model.load(model)
        """The model that the server was started with."""
        self.adapted = (path := adapted_model(workspace)) and Model.load(path)
        self.current = self.base if model or not self.adapted else self.adapted
        """The model that reads the page's uploads and drawings."""
        # Lasting threads, because each keeps its own plans for the network. The pad never waits for pages.
        self.readers, self.pad = ThreadPoolExecutor(cores()), ThreadPoolExecutor(1)

    def take_adapted(self) -> None:
        self.current = self.adapted = Model.load(adapted_model(self.workspace))

    def close(self) -> None:
        for pool in (self.readers, self.pad):
            pool.shutdown(cancel_futures=True)


async def run_on(pool: Executor, work: Callable[..., T], *arguments: Any) -> T:
    return await asyncio.get_running_loop().run_in_executor(pool, work, *arguments)


async def _service(request: Request) -> Service:
    return request.app.state.service


Served = Annotated[Service, Depends(_service)]
