"""An operator on each member, which puts a copy's labels and annotations on what it derives."""

import random
from contextlib import suppress

from federation.api import kinds
from federation.kube.errors import KubeError
from federation.sandbox.fleet import Fleet
from hack.tools.chaos.history import History
from hack.tools.chaos.record import DERIVED, is_managed
from hack.tools.chaos.reorganising import TENANTS, maps_in


class Operator:
    def __init__(self, fleet: Fleet, history: History, rng: random.Random) -> None:
        self._fleet, self._history, self._random = fleet, history, rng

    async def step(self) -> None:
        cluster, namespace = self._random.choice(self._fleet.clusters), self._random.choice(TENANTS)
        name = self._random.choice(maps_in(namespace))
        source = self._history.latest(cluster.name, "configmaps", name)
        if not (source and is_managed(source)):
            return
        derived, metadata = kinds.CONFIG_MAP.new(name + DERIVED), source["metadata"]
        derived["metadata"] |= {key: metadata.get(key, {}) for key in ("labels", "annotations")}
        # One operator is known by its name alone, and the other by its ownerReference alone.
        manager = "chaos-operator" if namespace == TENANTS[0] else "mirror"
        if manager == "mirror":
            parent = {"apiVersion": "v1", "kind": "ConfigMap", "name": name, "uid": metadata["uid"]}
            derived["metadata"]["ownerReferences"] = [parent]
        path = kinds.CONFIG_MAP.path(namespace, name + DERIVED)
        with suppress(KubeError):  # The history shows what took effect.
            await cluster.client.apply(path, derived, fieldManager=manager)
