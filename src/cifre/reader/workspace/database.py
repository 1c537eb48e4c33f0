"""The workspace's SQLite file: opening it, checking its format, and transactions that survive a kill."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from cifre.errors import MissingError, WorkspaceError

FILE_NAME = "workspace.sqlite"
FORMAT = 1
APPLICATION = int.from_bytes(b"cifr")  # marks the file as ours in SQLite's header
PATIENCE = 30  # seconds to wait for another process to finish writing

Connection = sqlite3.Connection


def one(db: Connection, what: str, query: str, key: int) -> tuple[Any, ...]:
    """The row that the query finds for `key`. `what` names it if there is none."""
    if (row := db.execute(query, (key,)).fetchone()) is None:
        raise MissingError(f"this workspace has no {what}")
    return row


class Database:
    """One connection that threads take in turn. Other processes may use the file at the same time."""

    def __init__(self, folder: Path, create: bool) -> None:
        self.path, self._turn = folder / FILE_NAME, threading.Lock()
        if create:
            folder.mkdir(0o700, parents=True, exist_ok=True)  # the pages may be private
        elif not self.path.is_file():
            raise WorkspaceError(f"{folder} is not a workspace: it holds no {FILE_NAME}")
        with self._explained():
            self._db = sqlite3.connect(
                self.path, timeout=PATIENCE, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare()
            except BaseException:
                self._db.close()
                raise

    def close(self) -> None:
        with self._turn:
            self._db.close()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A view that no write changes while it lasts."""
        with self._transaction("BEGIN") as db:
            yield db

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Changes that are all on the disk when the block ends, or else none of them."""
        with self._transaction("BEGIN IMMEDIATE") as db:
            db.execute("UPDATE state SET revision = revision + 1")
            yield db

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        with self._turn, self._explained(), self._db:
            self._db.execute(begin)
            yield self._db

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise WorkspaceError(f"{self.path}: {error}") from error

    def _prepare(self) -> None:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            if not self._db.execute("SELECT 1 FROM sqlite_master").fetchone():
                self._create()
        if self._pragma("application_id") != APPLICATION:
            raise WorkspaceError(f"{self.path} belongs to another program")
        if (found := self._pragma("user_version")) != FORMAT:
            raise WorkspaceError(f"{self.path} has format {found}, and this cifre reads {FORMAT}: upgrade it")
        for setting in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
            self._pragma(setting)

    def _create(self) -> None:
        # executescript would end the transaction, and let two processes create the tables at once.
        for statement in Path(__file__).with_name("schema.sql").read_text("utf-8").split(";\n"):
            self._db.execute(statement)
        self._pragma(f"application_id = {APPLICATION}")
        self._pragma(f"user_version = {FORMAT}")

    def _pragma(self, text: str) -> object:
        with closing(self._db.execute(f"PRAGMA {text}")) as cursor:
            return next(cursor, [None])[0]
