"""What the demo and the benchmark share: a sandbox with the controller running on it."""

import asyncio
import os
import re
import subprocess
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from federation.admin import installation
from federation.api.names import SYSTEM_NAMESPACE
from federation.sandbox import binaries
from federation.sandbox.fleet import Fleet, running_fleet


@asynccontextmanager
async def installed_fleet(
    members: Sequence[str],
    say: Callable[[str], None],
    pod_delay: float = 1,
    flags: Sequence[str] = (),
) -> AsyncIterator[Fleet]:
    folder = os.environ.get("FEDERATION_BINARIES")
    programs = await binaries.locate(
        Path(folder) if folder else None, binaries.DEFAULT_VERSION, say
    )
    say(f"Starting real API servers: a host and {', '.join(members) or 'no members'}")
    async with running_fleet(programs, members, pod_delay, flags) as fleet:
        say("Installing the CRDs on the host")
        await installation.install(fleet.host.client, SYSTEM_NAMESPACE)
        yield fleet


def start_controller(fleet: Fleet, *more: str) -> subprocess.Popen[bytes]:
    flags = ["--kubeconfig", fleet.kubeconfig, "--members-dir", fleet.members_dir]
    flags += ["--healthz-addr=0", "--metrics-addr=0", *more]
    return fleet.processes.start("controller", [sys.executable, "-m", "federation", "run", *flags])


async def start_dashboard(fleet: Fleet) -> tuple[subprocess.Popen[bytes], str]:
    """Returns once it listens, with its address."""
    flags = ["--kubeconfig", fleet.kubeconfig, "--port=0"]
    command = [sys.executable, "-m", "federation", "dashboard", *flags]
    log = fleet.processes.log("dashboard")
    log.unlink(missing_ok=True)  # It may hold an earlier one's address.
    process = fleet.processes.start("dashboard", command)
    while not (found := re.search(r"is at (\S+) ", log.read_text())):
        if process.poll() is not None:
            raise binaries.SandboxError(f"the dashboard ended: {log.read_text()}")
        await asyncio.sleep(0.02)
    return process, found[1]
