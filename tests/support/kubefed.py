"""What KubeFed leaves on a host and its members, built from its documented behaviour."""

import asyncio
import json
import time

from federation.api import kinds
from federation.api.meta import timestamp
from federation.api.names import MANAGED_LABEL, SYNC_FINALIZER
from federation.controllers import kubefed_lock
from tests.support import objects
from tests.support.world import SYSTEM

MANAGER = {"fieldManager": "controller-manager"}
WEBHOOKS = {
    name: kinds.define("admissionregistration.k8s.io/v1", kind, namespaced=False)
    for name, kind in [
        ("validations.core.kubefed.io", "ValidatingWebhookConfiguration"),
        ("mutation.core.kubefed.io", "MutatingWebhookConfiguration"),
    ]
}

_TEXT = {"type": "string"}
_ANY = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def _object(*texts, **others):
    return {"type": "object", "properties": dict.fromkeys(texts, _TEXT) | others}


def _list(*texts, **others):
    return {"type": "array", "items": _object(*texts, **others)}


_CONDITION = ("type", "status", "reason", "lastTransitionTime")
FEDERATED = _object(
    spec=_object(
        template=_ANY,
        placement=_object(clusters=_list("name"), clusterSelector=_ANY),
        overrides=_list("clusterName", clusterOverrides={"type": "array", "items": _ANY}),
    ),
    status=_object(
        observedGeneration={"type": "integer"},
        conditions=_list(*_CONDITION, "lastUpdateTime"),
        clusters=_list("name", "status", remoteStatus=_ANY),
    ),
)
CLUSTER = _object(
    spec=_object("apiEndpoint", "caBundle", secretRef=_object("name"))
    | {"required": ["apiEndpoint", "secretRef"]},
    status=_object(conditions=_list(*_CONDITION, "message", "lastProbeTime")),
)


async def put_crd(client, kind, schema, **names):
    crd = objects.crd(kind)
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = schema
    crd["spec"]["names"] |= names
    if stored := await client.find(path := kinds.CRD.path(name=kind.name)):
        crd["spec"]["names"] = stored["spec"]["names"] | {"categories": []} | names
        await client.patch(path, {"spec": crd["spec"]}, fieldManager="helm")
    else:
        await client.create(kinds.CRD.path(), crd, fieldManager="kubefedctl")


async def add_dead_webhooks(world):
    """Their Service does not exist, so the API server refuses what they cover."""
    rule = {"operations": ["CREATE", "UPDATE"], "apiGroups": ["core.kubefed.io"]}
    rule |= {"apiVersions": ["v1beta1"], "resources": ["*/*"]}
    hook = {"name": "all.core.kubefed.io", "rules": [rule], "failurePolicy": "Fail"}
    hook |= {"sideEffects": "None", "admissionReviewVersions": ["v1"]}
    hook["clientConfig"] = {"service": {"namespace": SYSTEM, "name": "kubefed-admission-webhook"}}
    for name, kind in WEBHOOKS.items():
        world.defer((await world.host(kind, name).create(webhooks=[hook])).delete)


async def synced(world, site, kind, name, template, **spec):
    """A federated object and its copy, which was created and then replaced whole."""
    finalizers = {"finalizers": [SYNC_FINALIZER]}
    handle = await world.federate(kind, name, template, metadata=finalizers, **spec)
    body = kind.new(name) | {key: value for key, value in template.items() if key != "metadata"}
    labels = template.get("metadata", {}).get("labels", {}) | {MANAGED_LABEL: "true"}
    body["metadata"]["labels"] = labels if kind == kinds.JOB else {MANAGED_LABEL: "true"}
    created = await site.client.create(kind.path(world.namespace), body, **MANAGER)
    if kind != kinds.JOB:  # A Job cannot be replaced without the selector that it was given.
        if kind == kinds.SERVICE:
            retained = {key: created["spec"][key] for key in ("clusterIP", "clusterIPs", "ports")}
            body["spec"] = body["spec"] | retained
        body["metadata"]["labels"] = labels
        await site.client.replace(site.copy_of(handle).path, body, **MANAGER)
    now = timestamp(time.time())
    done = {"type": "Propagation", "status": "True", "lastTransitionTime": now}
    await handle.set_status(
        observedGeneration=1,
        conditions=[done | {"lastUpdateTime": now}],
        clusters=[{"name": site.name}],
    )
    return handle


async def renew_lock(world):
    lock = world.system(kinds.CONFIG_MAP, kubefed_lock.NAME)
    world.defer(lock.delete)
    while True:
        record = {"holderIdentity": "kubefed-0", "leaseDurationSeconds": 2}
        record["renewTime"] = timestamp(time.time())
        body = kinds.CONFIG_MAP.new(lock.name)
        body["metadata"]["annotations"] = {kubefed_lock.ANNOTATION: json.dumps(record)}
        await lock.client.apply(lock.path, body)
        await asyncio.sleep(0.2)
