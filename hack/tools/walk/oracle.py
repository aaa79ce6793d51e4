"""How a copy differs from a plain create of its template, beyond what the promise allows.

It knows nothing of how the controller writes. Fields that no template ever names have `foreign`
in their name, and are checked apart.
"""

import json

_MEMBERS_OWN = (
    "kubefed.io/managed",
    "kubefed.io/owner",
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
    "kubectl.kubernetes.io/last-applied-configuration",
    "kubectl.kubernetes.io/restartedAt",
)
_ALLOCATED = ("clusterIP", "clusterIPs", "nodePort", "healthCheckNodePort")
# What an earlier template made the server fill in, and is still valid under this one.
_EARLIER_DEFAULTS = {
    "imagePullPolicy": ("Always", "IfNotPresent"),
    # A headless Service without a selector defaults to both families.
    "ipFamilies": (["IPv4"], ["IPv4", "IPv6"]),
    "ipFamilyPolicy": ("SingleStack", "RequireDualStack"),
    "rollingUpdate": ({"partition": 0}, {"maxUnavailable": 1, "maxSurge": 0}, None),
}


def differences(template, created, copy):
    return list(_differences(template, _content(created), _content(copy), ""))


def foreign_names(value):
    if isinstance(value, dict):
        named = {key for key in (*value, value.get("name")) if _is_foreign(key)}
        return named.union(*map(foreign_names, value.values()))
    return set().union(*map(foreign_names, value)) if isinstance(value, list) else set()


def _is_foreign(name):
    return isinstance(name, str) and name.startswith("foreign")


def _content(obj):
    metadata = {key: obj["metadata"].get(key) for key in ("labels", "annotations")}
    return _without_foreign(obj | {"metadata": metadata, "status": None})


def _without_foreign(value):
    if isinstance(value, list):
        kept = [i for i in value if not (isinstance(i, dict) and _is_foreign(i.get("name")))]
        return [*map(_without_foreign, kept)] if kept or not value else None
    if not isinstance(value, dict):
        return value
    kept = {
        key: _without_foreign(part)
        for key, part in value.items()
        if not (_is_foreign(key) or key in _MEMBERS_OWN)
    }
    return kept if kept or not value else None


def _differences(named, created, copy, path):
    field = path.rpartition(".")[2]
    if not named and field in _ALLOCATED and _is_allocated(created) and _is_allocated(copy):
        return
    if not named and all(v in _EARLIER_DEFAULTS.get(field, ()) for v in (created, copy)):
        return
    if isinstance(created, dict) and isinstance(copy, dict):
        named = named if isinstance(named, dict) else {}
        for key in sorted(created.keys() | copy.keys()):
            yield from _differences(
                named.get(key), created.get(key), copy.get(key), f"{path}.{key}"
            )
    elif isinstance(created, list) and isinstance(copy, list) and len(created) == len(copy):
        for at, pair in enumerate(zip(created, copy, strict=True)):
            yield from _differences(named[at] if named else None, *pair, f"{path}[{at}]")
    elif (wanted := json.dumps(created)) != (found := json.dumps(copy)):
        yield f"{path[1:]} is {found}, and a create gives {wanted}"


def _is_allocated(value):
    return bool(value) and value not in ("None", ["None"])
