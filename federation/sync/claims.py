"""An index of the bundles that want each copy, or may hold it. It only says whom to wake."""

from collections.abc import Iterable

from federation.api.kinds import Ref


class ClaimIndex:
    def __init__(self) -> None:
        self._refs: dict[Ref, frozenset[Ref]] = {}
        self._bundles: dict[tuple[str, str], dict[str, set[Ref]]] = {}
        """By kind and name, then by namespace, which a kind that has none ignores."""

    def record(self, bundle: Ref, refs: Iterable[Ref]) -> None:
        before, now = self._refs.pop(bundle, frozenset()), frozenset(refs)
        if now:
            self._refs[bundle] = now
        for kind, namespace, name in now - before:
            self._bundles.setdefault((kind, name), {}).setdefault(namespace, set()).add(bundle)
        for kind, namespace, name in before - now:
            by_namespace = self._bundles[kind, name]
            by_namespace[namespace].remove(bundle)
            if not by_namespace[namespace]:
                del by_namespace[namespace]
            if not by_namespace:
                del self._bundles[kind, name]

    def bundles_for(self, ref: Ref) -> set[Ref]:
        by_namespace = self._bundles.get((ref.kind, ref.name), {})
        if ref.namespace:
            return set(by_namespace.get(ref.namespace, ()))
        return set().union(*by_namespace.values())
