"""The account that `join` makes on a member, under the names that kubefedctl gave it."""

from dataclasses import dataclass
from typing import NamedTuple

from federation.api import kinds
from federation.api.kinds import Kind
from federation.api.meta import Json

_RBAC = kinds.CLUSTER_ROLE.api_version
_ROLE = kinds.define(_RBAC, "Role")
_ROLE_BINDING = kinds.define(_RBAC, "RoleBinding")
_CLUSTER_ROLE_BINDING = kinds.define(_RBAC, "ClusterRoleBinding", namespaced=False)

_EVERYTHING = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}


class Part(NamedTuple):
    kind: Kind
    body: Json

    @property
    def path(self) -> str:
        metadata = self.body["metadata"]
        return self.kind.path(metadata.get("namespace", ""), metadata["name"])


def _urls(*urls: str) -> Json:
    return {"nonResourceURLs": list(urls), "verbs": ["get"]}


@dataclass(frozen=True)
class Account:
    name: str
    namespace: str

    @property
    def role_name(self) -> str:
        return f"kubefed-controller-manager:{self.name}"

    @property
    def identity(self) -> Part:
        return self._part(kinds.SERVICE_ACCOUNT, self.name, automountServiceAccountToken=False)

    @property
    def token(self) -> Part:
        """Since Kubernetes 1.24 an account has a lasting token only if such a Secret asks."""
        part = self._part(kinds.SECRET, self.name, type="kubernetes.io/service-account-token")
        part.body["metadata"]["annotations"] = {"kubernetes.io/service-account.name": self.name}
        return part

    def binding(self, namespaced: bool, cluster_role: str = "") -> Part:
        own = _ROLE if namespaced else kinds.CLUSTER_ROLE
        role = (kinds.CLUSTER_ROLE, cluster_role) if cluster_role else (own, self.role_name)
        return self._bind(
            _ROLE_BINDING if namespaced else _CLUSTER_ROLE_BINDING, self.role_name, *role
        )

    def parts(self, namespaced: bool, cluster_role: str = "") -> list[Part]:
        """In the order to create them. Without a role's name, it gets all rights in its scope."""
        parts = [self.identity, self.token]
        if namespaced or cluster_role:
            name = f"kubefed-controller-manager:{self.namespace}:healthcheck-{self.name}"
            rules = [_urls("/healthz", "/readyz", "/version")]
            parts.append(self._part(kinds.CLUSTER_ROLE, name, rules=rules))
            parts.append(self._bind(_CLUSTER_ROLE_BINDING, name, kinds.CLUSTER_ROLE, name))
        if not cluster_role:
            rules = [_EVERYTHING] if namespaced else [_EVERYTHING, _urls("*")]
            parts.append(
                self._part(_ROLE if namespaced else kinds.CLUSTER_ROLE, self.role_name, rules=rules)
            )
        return [*parts, self.binding(namespaced, cluster_role)]

    def possible_parts(self) -> list[Part]:
        """All that any join may have made, in the order to delete them."""
        parts = {part.path: part for scope in (False, True) for part in self.parts(scope)}
        return list(reversed(parts.values()))

    def _part(self, kind: Kind, name: str, **fields: object) -> Part:
        return Part(kind, kind.new(name, self.namespace if kind.namespaced else "", **fields))

    def _bind(self, kind: Kind, name: str, role_kind: Kind, role: str) -> Part:
        return self._part(
            kind,
            name,
            roleRef={"apiGroup": role_kind.group, "kind": role_kind.kind, "name": role},
            subjects=[{"kind": "ServiceAccount", "name": self.name, "namespace": self.namespace}],
        )
