"""The page's server. It holds the user's credentials, so it answers only its own page.

Any site that the user visits can send requests to loopback. One that points its own name at
127.0.0.1 shows in `Host`; one that opens a WebSocket, which CORS does not cover, in `Origin`.
"""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.resources import files

import msgspec
from aiohttp import WSMsgType, web
from aiohttp.typedefs import Handler

from federation.dashboard.feed import Feed
from federation.dashboard.source import PageSource
from federation.kube.tasks import loops, pause

_LOOPBACK = "127.0.0.1"
# Any port, since a tunnel may end on another.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE | re.ASCII)
_HEARTBEAT_SECONDS, _BATCH_SECONDS = 1, 0.2
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'",
    *(f"{what}-src 'self'" for what in ("script", "style", "img", "connect")),
    *(f"{what} 'none'" for what in ("base-uri", "form-action", "frame-ancestors", "trusted-types")),
    "require-trusted-types-for 'script'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@asynccontextmanager
async def serving(source: PageSource, port: int) -> AsyncIterator[str]:
    """Yields the page's address. Raises `OSError` if the port cannot be had."""
    site = _Site(source)
    app = web.Application(middlewares=[_guard])
    app.on_response_prepare.append(_add_headers)
    app.router.add_get("/feed", site.feed)
    app.router.add_get("/details", site.details)
    app.router.add_get("/{name:[^/]*}", site.file)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
    await runner.setup()
    try:
        await web.TCPSite(runner, _LOOPBACK, port).start()
        yield f"http://{_LOOPBACK}:{runner.addresses[0][1]}/"
    finally:
        await runner.cleanup()


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    host = request.headers.get("Host", "")
    if not _OWN_HOST.fullmatch(host):
        raise web.HTTPForbidden(text="This page answers only as 127.0.0.1 or localhost.\n")
    if request.headers.get("Origin") not in (None, f"http://{host}"):
        raise web.HTTPForbidden(text="Other sites may not read this page.\n")
    return await handler(request)


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


class _Site:
    def __init__(self, source: PageSource) -> None:
        self._source = source
        self._files = {
            entry.name: (entry.read_bytes(), form)
            for entry in (files(__package__) / "static").iterdir()
            if (form := _TYPES.get(entry.name.rpartition(".")[2]))
        }

    async def file(self, request: web.Request) -> web.Response:
        if not (found := self._files.get(request.match_info["name"] or "index.html")):
            raise web.HTTPNotFound
        return web.Response(body=found[0], content_type=found[1], charset="utf-8")

    async def details(self, request: web.Request) -> web.Response:
        if (found := await self._source.details(request.query.get("uid", ""))) is None:
            raise web.HTTPNotFound
        return web.Response(body=msgspec.json.encode(found), content_type="application/json")

    async def feed(self, request: web.Request) -> web.StreamResponse:
        """A WebSocket, since browsers allow only six plain streams to a server across all tabs."""
        socket = web.WebSocketResponse(compress=False, max_msg_size=1024)
        await socket.prepare(request)
        async with loops(self._send_news(socket)):
            async for _ in socket:  # The page says nothing. Reading is how its leaving is seen.
                pass
        return socket

    async def _send_news(self, socket: web.WebSocketResponse) -> None:
        """Send changes, and empty heartbeats by which the page tells quiet from a dead server."""
        feed, changed = Feed(), asyncio.Event()
        self._source.listeners.add(changed)
        try:
            with suppress(ConnectionError):
                while True:
                    news = feed.news(*self._source.look())
                    await socket.send_frame(msgspec.json.encode(news), WSMsgType.TEXT)
                    await asyncio.sleep(_BATCH_SECONDS)
                    await pause(changed, _HEARTBEAT_SECONDS)
        finally:
            self._source.listeners.remove(changed)
