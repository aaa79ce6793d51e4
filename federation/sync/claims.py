"""An index of the bundles that want each copy, or may hold it. It decides no removal."""

from collections.abc import Iterable

from federation.api.kinds import Ref


class ClaimIndex:
    def __init__(self) -> None:
        self._refs: dict[Ref, frozenset[Ref]] = {}
        self._bundles: dict[tuple[str, str], dict[str, set[Ref]]] = {}
        """By kind and name, then by namespace, which a kind that has none ignores."""
        self._by_namespace: dict[str, set[Ref]] = {}

    def record(self, bundle: Ref, refs: Iterable[Ref]) -> None:
        before, now = self._refs.pop(bundle, frozenset()), frozenset(refs)
        if now:
            self._refs[bundle] = now
        for namespace in {ref.namespace for ref in before}:
            self._by_namespace[namespace].remove(bundle)
            if not self._by_namespace[namespace]:
                del self._by_namespace[namespace]
        for namespace in {ref.namespace for ref in now}:
            self._by_namespace.setdefault(namespace, set()).add(bundle)
        for kind, namespace, name in now - before:
            self._bundles.setdefault((kind, name), {}).setdefault(namespace, set()).add(bundle)
        for kind, namespace, name in before - now:
            by_namespace = self._bundles[kind, name]
            by_namespace[namespace].remove(bundle)
            if not by_namespace[namespace]:
                del by_namespace[namespace]
            if not by_namespace:
                del self._bundles[kind, name]

    def bundles_inside(self, namespace: str) -> Iterable[Ref]:
        return self._by_namespace.get(namespace, ())

    def bundles_for(self, ref: Ref) -> set[Ref]:
        by_namespace = self._bundles.get((ref.kind, ref.name), {})
        if ref.namespace:
            return set(by_namespace.get(ref.namespace, ()))
        return set().union(*by_namespace.values())
