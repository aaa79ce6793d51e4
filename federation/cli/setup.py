"""Commands that set a host up, take one over from KubeFed, and leave one."""

import sys
from typing import Annotated

import typer

from federation.admin import installation
from federation.admin.errors import Failure
from federation.admin.migrate import takeover
from federation.admin.migrate.forecast import forecast
from federation.admin.uninstall import delete_crds, installed_kinds, objects_of
from federation.cli.configuration import load_settings
from federation.cli.flags import DryRun
from federation.cli.shared import HostFlags, command, group

app = group()


@command(app)
async def install(host: HostFlags) -> None:
    """Put the CRDs, the system namespace and the ten default types on the host.

    It is safe to repeat, upgrades the CRDs of an earlier release, and returns when the kinds can
    be used. It starts no controller.

    \b
    Example:
      federation install --context host
    """
    async with host.connect() as client:
        if await takeover.kubefed_webhooks(client, host.kubefed_namespace):
            raise Failure("KubeFed is installed on this host; see `federation migrate --dry-run`")
        await installation.install(client, host.kubefed_namespace)
    print(f"Installed in namespace {host.kubefed_namespace}. Next: federation run")


@command(app)
async def migrate(host: HostFlags, dry_run: DryRun = False) -> None:
    """Take over from KubeFed: upgrade its CRDs in place and remove its webhook configurations.

    Every object stays, and no member is written to. --dry-run also lists what the controller
    will change on members, and exits with 1 if it could not check them all.

    \b
    Example:
      federation migrate --dry-run
    """
    namespace = host.kubefed_namespace
    async with host.connect() as client:
        steps = await takeover.steps(client, namespace)
        settings = await load_settings(client, namespace)
        print("On the host:" if steps else "The host needs no change.")
        for step in steps:
            print(f"  {step.words}", flush=True)
            if not dry_run:
                await step.take()
        if not dry_run:
            return print("Migrated. Next: stop KubeFed if it still runs, and start the controller.")
        findings, unchecked = await forecast(client, namespace, settings)
    if findings:
        print("Once the controller runs:", *findings, sep="\n  ")
    if unchecked:
        print("Not checked:", *unchecked, sep="\n  ")
        raise Failure("nothing was written, but not every member was checked; fix those and repeat")
    return print("Nothing was written." if findings else "No copy changes. Nothing was written.")


@command(app)
async def uninstall(
    host: HostFlags,
    dry_run: DryRun = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask on a terminal.")] = False,
) -> None:
    """Delete the CRDs and all their objects from the host. Every copy stays as it is.

    It works whether or not the controller runs, and is safe to repeat. The system namespace
    stays, with the members' Secrets and the controller's Deployment.

    \b
    Example:
      federation uninstall --dry-run
    """
    async with host.connect() as client:
        waves = await installed_kinds(client, host.kubefed_namespace)
        if not any(waves):
            return print("Nothing is installed.")
        print(f"To delete from {client.url}:")
        for kind in (kind for wave in waves for kind in wave):
            print(f"  CRD {kind.name}, objects: {len(await objects_of(client, kind))}")
        if dry_run:
            return print("Nothing was written.")
        if sys.stdin.isatty() and not yes:
            print("Delete them? [y/N] ", end="", flush=True)
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                raise Failure("nothing was deleted; answer y, or pass --yes")
        await delete_crds(client, waves)
    return print(f"Uninstalled. Every copy stays, and so does namespace {host.kubefed_namespace}.")
