"""The objects of one kind in the system namespace: a typed cache, and the writes that update it."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from federation.api.kinds import Kind
from federation.api.meta import Json, Metadata
from federation.kube.informer import Informer, Key
from federation.sync.host import Host

T = TypeVar("T")
Listener = Callable[[str, T | None, T | None], None]
"""Gets an object's name, its old state and its new one."""


class Watcher(Generic[T]):
    """A write is conditional on the state that was `seen`, and its reply enters the cache."""

    def __init__(
        self,
        host: Host,
        kind: Kind,
        reduce: Callable[[Json], T],
        *listeners: Listener[T],
        finalizer: str = "",
        replays: bool = True,
        **options: Any,
    ) -> None:
        """The `options` are the informer's.

        If a listener raises, all get that change again. Listeners that count turn `replays` off.
        """
        self.items: dict[str, T] = {}
        self.listeners = list(listeners)
        self._client, self._kind, self._namespace = host.client, kind, host.system_namespace
        self._finalizer, self._replays = finalizer, replays
        self.informer = Informer(host.client, self.path(), reduce, self._changed, **options)

    def _changed(self, key: Key, old: T | None, new: T | None) -> None:
        name = key[1]
        if not self._replays:
            old = self.items.get(name)
        if new is None:  # The informer gives the final state, which listeners have never seen.
            old = self.items.pop(name, old)
        else:
            self.items[name] = new
        for listener in self.listeners:
            listener(name, old, new)

    def path(self, name: str = "") -> str:
        return self._kind.path(self._namespace, name)

    def get(self, name: str) -> T | None:
        return self.items.get(name)

    async def create(self, name: str, metadata: Json, spec: object) -> None:
        obj = self._kind.new(name, self._namespace, spec=spec)
        obj["metadata"] |= metadata
        self.informer.learn(await self._client.create(self.path(), obj))

    async def patch(self, seen: Metadata, metadata: Json, **fields: object) -> None:
        change = {"metadata": {"resourceVersion": seen.resource_version, **metadata}, **fields}
        self.informer.learn(await self._client.patch(self.path(seen.name), change))

    async def set_status(self, seen: Metadata, status: object) -> None:
        path = self.path(seen.name)
        self.informer.learn(await self._client.set_status(path, seen.resource_version, status))

    async def delete(self, seen: Metadata) -> None:
        guard = {"uid": seen.uid, "resourceVersion": seen.resource_version}
        await self._client.delete(self.path(seen.name), preconditions=guard)

    async def let_go(self, seen: Metadata) -> None:
        """Take our finalizer off."""
        if self._finalizer in seen.finalizers:
            rest = [name for name in seen.finalizers if name != self._finalizer]
            await self.patch(seen, {"finalizers": rest})
