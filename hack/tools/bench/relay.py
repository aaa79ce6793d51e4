"""A loopback TCP relay that delays each direction. Arguments: the port to reach, and seconds."""

import asyncio
import sys
from contextlib import suppress

import uvloop


async def _pump(source: asyncio.StreamReader, sink: asyncio.StreamWriter, delay: float) -> None:
    loop, chunks = asyncio.get_running_loop(), asyncio.Queue[tuple[float, bytes]]()

    async def deliver() -> None:
        while (item := await chunks.get())[1] and not sink.is_closing():
            await asyncio.sleep(item[0] - loop.time())
            with suppress(RuntimeError):  # It closed meanwhile.
                sink.write(item[1])
        sink.close()

    delivering = asyncio.create_task(deliver())
    with suppress(OSError):
        while data := await source.read(2**16):
            chunks.put_nowait((loop.time() + delay, data))
    chunks.put_nowait((0, b""))
    await delivering


async def _serve(port: int, delay: float) -> None:
    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(_pump(reader, far_writer, delay), _pump(far_reader, writer, delay))

    server = await asyncio.start_server(relay, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


uvloop.run(_serve(int(sys.argv[1]), float(sys.argv[2])))
