"""Whether the watches that pass through a proxy have brought all that their server has stored."""

import asyncio

from federation.kube import wire
from federation.kube.errors import ApiError

_METADATA = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"


async def are_current(sites):
    checks = (_is_current(site.client, call) for site in sites for call in site.proxy.watches)
    return all(await asyncio.gather(*checks))


async def _is_current(client, watch):
    """All kinds share one count of versions, so only the two lists can show that none is due."""
    selectors = {key: value for key, value in watch.query.items() if key.endswith("Selector")}

    async def versions(**moment):
        reply = await client.request("GET", watch.path, selectors | moment, accept=_METADATA)
        return {obj["metadata"]["resourceVersion"] for obj in wire.decode(reply)["items"] or ()}

    reached = watch.query
    if watch.last_event:
        reached = wire.decode(watch.last_event)["object"]["metadata"]
    try:
        then = await versions(
            resourceVersion=reached["resourceVersion"], resourceVersionMatch="Exact"
        )
        return then == await versions()
    except (ApiError, KeyError):  # Its kind has gone or it has failed, so it is about to end.
        return False
