"""What commands share: the flags that find the host, and how errors end them."""

import asyncio
import inspect
import signal
import sys
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from functools import cached_property, wraps
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
import uvloop

from federation.admin.errors import Failure
from federation.api.kinds import is_confidential
from federation.api.meta import Invalid
from federation.api.names import FIELD_MANAGER, SYSTEM_NAMESPACE
from federation.cli.flags import GoFlags
from federation.kube import kubeconfig
from federation.kube.client import Client
from federation.kube.documents import BadFile
from federation.kube.errors import ApiError, KubeError, Unreachable
from federation.kube.kubeconfig import Access
from federation.kube.tasks import loops

F = TypeVar("F", bound=Callable[..., Coroutine[Any, Any, Any]])


@dataclass
class HostFlags:
    kubeconfig: Annotated[
        Path | None,
        typer.Option(help="The host's kubeconfig. Default: as kubectl, or the Pod's account."),
    ] = None
    context: Annotated[
        str, typer.Option("--context", "--host-cluster-context", help="The host's context.")
    ] = ""
    kubefed_namespace: Annotated[
        str, typer.Option(help="The system namespace.", envvar="KUBEFED_NAMESPACE")
    ] = SYSTEM_NAMESPACE

    @cached_property
    def access(self) -> Access:
        return kubeconfig.default(self.kubeconfig, self.context)

    def connect(self) -> Client:
        return Client(self.access, manager=FIELD_MANAGER, is_confidential=is_confidential)


def group(help: str = "") -> typer.Typer:
    return typer.Typer(help=help, rich_markup_mode=None, add_completion=False)


def command(app: typer.Typer, name: str = "", *, error_code: int = 1) -> Callable[[F], F]:
    """Register a coroutine. A parameter `host: HostFlags` becomes the shared flags."""

    def register(function: F) -> F:
        own = dict(inspect.signature(function).parameters)
        shared = inspect.signature(HostFlags).parameters if own.pop("host", None) else {}

        @wraps(function)
        def run(**arguments: Any) -> None:
            if shared:
                arguments["host"] = HostFlags(**{flag: arguments.pop(flag) for flag in shared})
            try:
                uvloop.run(function(**arguments))
            except (Failure, BadFile, Invalid, KubeError) as error:
                print(f"error: {' '.join(explain(error).split())}", file=sys.stderr)
                raise typer.Exit(error_code) from None

        parameters = [*own.values(), *shared.values()]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        app.command(name or None, cls=GoFlags)(run)
        return function

    return register


def explain(error: Exception) -> str:
    if isinstance(error, Unreachable):
        return f"{error}; check that the cluster is up, and --kubeconfig and --context"
    if isinstance(error, ApiError) and error.code == 401:
        return "the cluster refuses these credentials (401); log in again, or check --kubeconfig"
    if isinstance(error, ApiError) and error.code == 403:
        return f"{error}; grant that right, or use other credentials"
    return str(error)


async def until_signalled(work: Coroutine[Any, Any, Any]) -> bool:
    """Run the work, stopping it in good order on Ctrl-C or SIGTERM. Returns whether it finished."""
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        loop.add_signal_handler(number, stop.set)
    # A connection that breaks fails its request. uvloop would print a traceback as well.
    loop.set_exception_handler(
        lambda _, about: None if "transport" in about else loop.default_exception_handler(about)
    )
    async with loops(work) as running:
        task = running.running[work]
        task.add_done_callback(lambda _: stop.set())
        await stop.wait()
    return not task.cancelled()
