"""The controller's HTTP endpoints: /healthz, /readyz and /metrics."""

import os
import re
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import NamedTuple

import structlog
from aiohttp import web
from prometheus_client import CollectorRegistry
from prometheus_client.aiohttp import make_aiohttp_handler

from federation.admin.errors import Failure

log = structlog.get_logger()


class Address(NamedTuple):
    flag: str
    host: str
    port: int


def address(flag: str, text: str) -> Address | None:
    if text in ("", "0"):
        return None
    found = re.fullmatch(r"(?:\[([\w:.%]+)\]|([\w.-]*)):([0-9]{1,5})", text, re.ASCII)
    if not found or int(found[3]) > 65535:
        raise Failure(f"{flag} takes host:port, :port or 0 for none, not {text!r}")
    return Address(flag, found[1] or found[2], int(found[3]))


@asynccontextmanager
async def serving(
    health: Address | None,
    metrics: Address | None,
    registry: CollectorRegistry,
    is_ready: Callable[[], bool],
) -> AsyncIterator[None]:
    async def healthz(request: web.Request) -> web.Response:
        return web.Response(text="ok")

    async def readyz(request: web.Request) -> web.Response:
        if is_ready():
            return web.Response(text="ok")
        return web.Response(status=503, text="cannot watch the Lease on the host")

    ports = {}
    async with AsyncExitStack() as stack:
        for where, routes in (
            (health, [web.get("/healthz", healthz), web.get("/readyz", readyz)]),
            (metrics, [web.get("/metrics", make_aiohttp_handler(registry))]),
        ):
            if where:
                app = web.Application()
                app.add_routes(routes)
                runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
                await runner.setup()
                stack.push_async_callback(runner.cleanup)
                await _listen(runner, where)
                ports[where.flag.strip("-").replace("-addr", "_port")] = runner.addresses[0][1]
        if ports:
            log.info("listening", **ports)
        yield


async def _listen(runner: web.AppRunner, where: Address) -> None:
    try:
        await web.TCPSite(runner, where.host or None, where.port).start()
    except (OSError, UnicodeError) as error:
        number = None if isinstance(error, socket.gaierror) else getattr(error, "errno", None)
        cause = os.strerror(number).lower() if number else "that is no address of this machine"
        raise Failure(
            f"cannot listen on {where.host}:{where.port}: {cause}; "
            f"give {where.flag} another address, or 0 for none"
        ) from None
