"""Loads tests/data/format-1 into the live fleet, as if its controller had only just stopped.

A server picks each object's uid and resourceVersion, and the stored state holds digests of those.
They are derived again by the formulas below. Those are frozen: they must never call today's code.
"""

import json
import re
import time
from datetime import UTC, datetime
from hashlib import blake2b
from pathlib import Path

from federation.api import kinds

_FOLDER = Path(__file__).parents[1] / "data" / "format-1"
_RECORDED_AT = "2026-12-26T12:06:35Z"
_SCOPELESS = ("Namespace", "ClusterRole")
_MEMBERS_OWN = ("deployment.kubernetes.io/revision",)


def _digest(value):
    text = json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return blake2b(text.encode(), digest_size=10).hexdigest()


def _fingerprint(copies):
    def of(copy):
        meta = copy["metadata"]
        if content := meta.get("generation") or ("status" in copy and copy["spec"]):
            ours = {k: v for k, v in meta.get("annotations", {}).items() if k not in _MEMBERS_OWN}
            return _digest([meta["uid"], [content, meta["labels"], ours]])
        return _digest([meta["uid"], meta["resourceVersion"]])

    parts = [of(copy) for copy in copies]
    return parts[0] if len(parts) == 1 else _digest(parts)


def _hold_mark(obj):
    meta = obj["metadata"]
    state = meta["labels"] if obj["kind"] == "KubeFedCluster" else meta["generation"]
    return f"({_digest([meta['uid'], state])[:8]})"


def _key(kind, metadata):
    return kind, "" if kind in _SCOPELESS else metadata.get("namespace", ""), metadata["name"]


def _read(cluster):
    """Every time moves on by the age of the data, so that no soak has ended."""
    age = time.time() - datetime.fromisoformat(_RECORDED_AT).timestamp()

    def moved(match):
        moment = datetime.fromisoformat(match[0]).timestamp() + age
        return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    text = (_FOLDER / f"{cluster}.jsonl").read_text()
    found = map(json.loads, re.sub(r"\d{4}-\d\d-\d\dT[\d:]{8}Z", moved, text).splitlines())
    return {_key(obj["kind"], obj["metadata"]): obj for obj in found}


def handle_of(site, obj):
    kind = kinds.define(obj["apiVersion"], obj["kind"], namespaced="namespace" in obj["metadata"])
    return site(kind, obj["metadata"]["name"], obj["metadata"].get("namespace"))


def _copy_keys(owner):
    """In the order in which a status entry combines their fingerprints."""
    meta = owner["metadata"]
    if owner["kind"] != "FederatedBundle":
        return [_key(owner["kind"].removeprefix("Federated"), meta)]
    return [_key(t["kind"], meta | t["metadata"]) for t in owner["spec"]["templates"]]


async def _load_copies(site, saved):
    for obj in saved.values():
        meta, handle = obj["metadata"], handle_of(site, obj)
        fields = json.loads(json.dumps({k: v for k, v in obj.items() if k != "status"}))
        fields["metadata"] = {key: meta.get(key) for key in ("labels", "annotations")}
        if obj["kind"] == "Service":  # Another test may have been given the address.
            del fields["spec"]["clusterIP"], fields["spec"]["clusterIPs"]
        if obj["kind"] == "Job":  # Its selector names the old uid.
            fields["spec"]["manualSelector"] = True
        await handle.create(**fields)
        await handle.patch(metadata={"managedFields": meta["managedFields"]})
    return {key: await handle_of(site, obj).until(_is_settled) for key, obj in saved.items()}


def _is_settled(copy):
    status = copy.get("status", {})
    if copy["kind"] == "Deployment":
        reasons = {found["reason"] for found in status.get("conditions", ())}
        current = status.get("observedGeneration") == copy["metadata"]["generation"]
        return current and "NewReplicaSetAvailable" in reasons
    return copy["kind"] != "Job" or "completionTime" in status


async def _create(world, obj):
    """With its spec and generation, which only edits can raise."""
    handle, meta = handle_of(world.host, obj), obj["metadata"]
    if obj["kind"] == "KubeFedCluster":
        return await (await world.join(getattr(world, meta["name"]), labels=meta["labels"])).get()
    if not await (namespace := world.host(kinds.NAMESPACE, meta["namespace"])).get():
        await namespace.create()
    edits = meta.get("generation", 1) - 1
    fields = {key: value for key, value in obj.items() if key not in ("metadata", "status")}
    await handle.create(**fields | ({"spec": obj["spec"] | {"paused": True}} if edits % 2 else {}))
    for left in reversed(range(edits)):
        await handle.patch(spec={"paused": True if left % 2 else None})
    return await handle.get()


async def load(world):
    """Returns what each cluster then holds, by the cluster's name."""
    saved = {name: _read(name) for name in ("host", "m1", "m2")}
    now = {name: await _load_copies(getattr(world, name), saved[name]) for name in ("m1", "m2")}
    now["host"] = {key: await _create(world, obj) for key, obj in saved["host"].items()}

    # By the old value, so a formula that did not give what was stored would replace nothing.
    renewed = {}
    for key, obj in saved["host"].items():
        renewed[obj["metadata"]["uid"]] = now["host"][key]["metadata"]["uid"]
        if "kubefed.io/held-removals" in obj["metadata"].get("annotations", {}):
            renewed[_hold_mark(obj)] = _hold_mark(now["host"][key])
        for entry in obj.get("status", {}).get("clusters", ()):
            if "fingerprint" in entry:
                old, new = (
                    _fingerprint(held[entry["name"]][key] for key in _copy_keys(obj))
                    for held in (saved, now)
                )
                assert old == entry["fingerprint"], key
                renewed[old] = new

    pattern = re.compile("|".join(map(re.escape, renewed)))
    for key, old in saved["host"].items():
        obj = json.loads(pattern.sub(lambda match: renewed[match[0]], json.dumps(old)))
        handle = handle_of(world.host, obj)
        marks = {
            name: obj["metadata"].get(name) for name in ("labels", "annotations", "finalizers")
        }
        now["host"][key] = await handle.patch(metadata=marks)
        if "status" in obj:
            now["host"][key] = await handle.set_status(**obj["status"])
    return {name: list(objects.values()) for name, objects in now.items()}
