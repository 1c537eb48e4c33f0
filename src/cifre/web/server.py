"""Listening: on loopback for anyone at this machine, and on any other address only with a token."""

import asyncio
import errno
import logging
import re
import secrets
import socket

import uvicorn
from starlette.types import ASGIApp

from cifre.errors import SettingError
from cifre.web.guard import LOOPBACK_NAMES

EVERY_ADDRESS = ("", "0.0.0.0", "::")
PARTING_SECONDS = 3  # for the requests under way when the server is stopped


def token_for(host: str, chosen: str | None) -> str | None:
    if chosen is not None and not re.fullmatch(r"[A-Za-z0-9_-]{16,}", chosen):
        raise SettingError("a token is 16 or more letters, digits, dashes or underscores")
    return chosen or (None if host in LOOPBACK_NAMES else secrets.token_urlsafe(18))


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        advice = ": choose another with --port" if error.errno == errno.EADDRINUSE else ""
        cause = error.strerror and error.strerror.partition(" (")[0]
        raise SettingError(f"cannot listen on {host}, port {port} ({cause}){advice}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or every short answer waits 40 ms
    return listener


def address(listener: socket.socket, token: str | None) -> str:
    """What to open in a browser."""
    host, port = listener.getsockname()[:2]
    name = socket.gethostname() if host in EVERY_ADDRESS else f"[{host}]" if ":" in host else host
    return f"http://{name}:{port}/" + (f"?token={token}" if token else "")


def server_for(app: ASGIApp) -> uvicorn.Server:
    """It keeps no log of requests, which would hold the token."""
    config = uvicorn.Config(
        app, log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=PARTING_SECONDS
    )
    logging.getLogger("uvicorn.error").addFilter(_is_not_cancellation)
    return uvicorn.Server(config)


def _is_not_cancellation(record: logging.LogRecord) -> bool:
    """Ctrl-C in the middle of a request is no reason for a traceback."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))
