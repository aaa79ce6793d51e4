"""Reads one server's replies, within limits that keep it from using up the process."""

import asyncio
import time
import zlib
from collections.abc import AsyncIterable, AsyncIterator, Callable
from typing import NamedTuple

import aiohttp

from federation.kube import wire
from federation.kube.errors import TooLarge, Unreachable
from federation.kube.wire import Json

MIB = 2**20
_EVENT_LIMIT = 16 * MIB
_EVENTS_PER_TURN = 64
_BATCH_SECONDS, _BATCH_BYTES, _BUSY_STREAK = 0.1, 2**16, 12


class Limits(NamedTuple):
    reply: int
    """Bytes in one reply, before and after it is unpacked."""
    together: int
    """Bytes in all unfinished replies and events."""
    values: int | None = None
    """JSON values in one reply or event."""


# A list from the watch cache comes in one piece.
TRUSTED = Limits(512 * MIB, 4096 * MIB)
# Room for any object that etcd stores, even if all of it needs escaping.
UNTRUSTED = Limits(16 * MIB, 128 * MIB, 2_000_000)


class Intake:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._held = 0

    def decode(self, data: bytes) -> Json:
        return wire.decode(data, self._limits.values)

    async def body(self, chunks: AsyncIterable[bytes], *, gzipped: bool = False) -> bytes:
        limit, pending = self._limits.reply, bytearray()
        try:
            async for chunk in chunks:
                self._hold(pending, chunk)
                if len(pending) > limit:
                    raise _too_large(limit)
            data = zlib.decompressobj(31).decompress(pending, limit + 1) if gzipped else pending
            if len(data) > limit:
                del data
                raise _too_large(limit)
            return bytes(data)
        except zlib.error:
            raise Unreachable("the reply is not the gzip that it claims to be") from None
        finally:
            self._let_go(pending)

    async def events(self, chunks: AsyncIterable[bytes], deliver: Callable[[Json], None]) -> None:
        pending = bytearray()
        try:
            async for chunk in chunks:
                *ends, rest = chunk.split(b"\n")
                for count, end in enumerate(ends, 1):
                    line = bytes(pending) + end if pending else end
                    self._let_go(pending)
                    _check_event(len(line))
                    if line:
                        deliver(self.decode(line))
                    if count % _EVENTS_PER_TURN == 0:  # A flood must leave the loop to others.
                        await asyncio.sleep(0)
                self._hold(pending, rest)
                _check_event(len(pending))
        finally:
            self._let_go(pending)

    def _hold(self, pending: bytearray, chunk: bytes) -> None:
        if self._held + len(chunk) > self._limits.together:
            raise TooLarge(f"unfinished replies take over {self._limits.together // MIB} MiB")
        self._held += len(chunk)
        pending += chunk

    def _let_go(self, pending: bytearray) -> None:
        self._held -= len(pending)
        pending.clear()  # An error that is kept keeps its frames, and so this buffer.


async def arriving(reply: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    try:
        while chunk := await reply.content.readany():
            yield chunk
    except RuntimeError:  # aiohttp's word for a connection that our side closed between two reads.
        raise aiohttp.ClientConnectionError from None


async def batched(reply: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    """A busy stream is read ten times a second, since waking costs more than an event does."""
    streak, asked = 0, time.monotonic()
    async for chunk in arriving(reply):
        streak = streak + 1 if time.monotonic() - asked < _BATCH_SECONDS else 0
        yield chunk
        transport = reply.connection and reply.connection.transport
        if transport and streak >= _BUSY_STREAK and len(chunk) < _BATCH_BYTES:
            transport.pause_reading()
            await asyncio.sleep(_BATCH_SECONDS)
            if not transport.is_closing():
                transport.resume_reading()
        asked = time.monotonic()


def _too_large(limit: int) -> TooLarge:
    return TooLarge(f"the reply is larger than {limit // MIB} MiB")


def _check_event(size: int) -> None:
    if size > _EVENT_LIMIT:
        raise TooLarge(f"a watch event is larger than {_EVENT_LIMIT // MIB} MiB")
