"""The one gate for all requests: no other site's, none without the token, and none too large."""

import secrets
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MEGABYTE = 1_000_000
LARGEST_MESSAGE = MEGABYTE  # any body that is not an upload of files
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",  # people's pages stay out of the browser's disk cache
}


class Guard:
    """ASGI middleware. With no `token`, it answers only under the names of the loopback address."""

    def __init__(self, app: ASGIApp, token: str | None, upload_megabytes: int) -> None:
        self.app, self.token, self.largest_upload = app, token, upload_megabytes * MEGABYTE

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request, received = Request(scope), 0

        async def receive_within_limit() -> Message:  # a body sent in chunks declares no length
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            self._check_size(request, received)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        try:
            self._check_site(request)
            handler = self._sign_in(request) or self.app
            self._check_size(request, int(request.headers.get("content-length", 0)))
        except HTTPException as refusal:
            handler = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
        await handler(scope, receive_within_limit, send_with_headers)

    def _check_site(self, request: Request) -> None:
        headers = request.headers
        host = headers.get("host", "")
        try:
            name, origin = urlsplit(f"//{host}").hostname, urlsplit(headers.get("origin", f"//{host}")).netloc
        except ValueError as error:
            raise HTTPException(400, "the Host or Origin header is malformed") from error
        # A site may point its own name at this machine, and would then count as the same origin.
        if self.token is None and name not in LOOPBACK_NAMES:
            raise HTTPException(403, "this server answers only as localhost or 127.0.0.1")
        is_link = request.method == "GET" and request.scope["path"] == "/"
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link
        if is_foreign or origin != host:
            raise HTTPException(403, "requests from other sites are refused")

    def _sign_in(self, request: Request) -> Response | None:
        """Check the token. One that comes in the page's address is moved into a cookie."""
        if self.token is None:
            return None
        cookie = f"cifre-{request.scope['server'][1]}"  # cookies do not tell ports apart
        if request.scope["path"] == "/" and self._is_token(request.query_params.get("token", "")):
            response = RedirectResponse("/", 303)
            response.set_cookie(cookie, self.token, httponly=True, samesite="lax")
            return response
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if not (self._is_token(bearer) or self._is_token(request.cookies.get(cookie, ""))):
            advice = "open the address that `cifre serve` printed, or send its token as a Bearer token"
            raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})
        return None

    def _is_token(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(), str(self.token).encode())

    def _check_size(self, request: Request, size: int) -> None:
        is_upload = request.headers.get("content-type", "").startswith("multipart/form-data")
        if size > (limit := self.largest_upload if is_upload else LARGEST_MESSAGE):
            raise HTTPException(413, f"the request is past the limit of {limit // MEGABYTE} MB")
