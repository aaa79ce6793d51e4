"""Creates the default FederatedTypeConfigs on a host that has none."""

import asyncio
from itertools import count

import structlog

from federation.api import kinds
from federation.api.typeconfig import DEFAULT_TYPES, type_config
from federation.kube.client import Client
from federation.kube.errors import KubeError
from federation.kube.objects import create_if_absent
from federation.kube.queue import backoff
from federation.sync.host import Host

log = structlog.get_logger()


async def create_default_types(client: Client, namespace: str) -> None:
    for federatable in DEFAULT_TYPES:
        await create_if_absent(client, kinds.TYPE_CONFIG, type_config(federatable, namespace))


async def provide_default_types(host: Host) -> None:
    """Create the default types if there are none, and retry until that works.

    The manifests cannot hold them, since one `kubectl apply` cannot create a CRD and its objects.
    """
    client, namespace, needed = host.client, host.system_namespace, False
    for failures in count(1) if host.runs_fleet else ():
        try:
            needed = needed or not await client.items(kinds.TYPE_CONFIG.path(namespace))
            if needed and not await host.is_uninstalling(kinds.TYPE_CONFIG):
                await create_default_types(client, namespace)
                log.info("created the default types")
            return
        except KubeError as error:
            log.warning("cannot create the default types", error=str(error))
            await asyncio.sleep(backoff(failures))
