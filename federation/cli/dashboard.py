"""`federation dashboard`: the fleet in a browser."""

import os
from contextlib import AsyncExitStack
from typing import Annotated

import typer

from federation.admin.errors import Failure
from federation.cli.shared import HostFlags, command, group, until_signalled
from federation.dashboard.server import serving
from federation.dashboard.source import PageSource
from federation.kube.tasks import forever

app = group()


@command(app)
async def dashboard(
    host: HostFlags,
    namespace: Annotated[
        str, typer.Option("--namespace", "-n", help="Read only this namespace. Default: all.")
    ] = "",
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1; 0 for any free one.")
    ] = 8420,
) -> None:
    """Serve a live, read-only page of the fleet on loopback, until Ctrl-C.

    It reads the host with your kubeconfig, so it shows only what you may read.

    \b
    Examples:
      federation dashboard
      federation dashboard -n shop --port 9000
    """

    async def serve() -> None:
        async with AsyncExitStack() as stack:
            client = await stack.enter_async_context(host.connect())
            source = PageSource(client, host.kubefed_namespace, host.access.context, namespace)
            await stack.enter_async_context(source.watching())
            try:
                address = await stack.enter_async_context(serving(source, port))
            except OSError as error:
                cause = os.strerror(error.errno or 0).lower()
                raise Failure(
                    f"cannot listen on port {port}: {cause}; give --port another, or 0 for any"
                ) from None
            print(f"The dashboard is at {address} until Ctrl-C.", flush=True)
            await forever()

    await until_signalled(serve())
