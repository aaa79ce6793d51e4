"""What applying an object would store, by dry run and in the way that it was last applied."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import msgspec

from federation.kube.client import Client
from federation.kube.errors import ApiError, Conflict
from federation.kube.wire import Json

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_CLIENT_SIDE = "kubectl-client-side-apply"
_DRY = {"dryRun": "All", "fieldValidation": "Strict"}
_UNKNOWN = re.compile(r'unknown field "([\w.\[\]/-]+)"|\.([\w.\[\]/-]+): field not declared')


async def dry_run(client: Client, collection: str, obj: Json, found: Json | None) -> Json:
    """Dry-run `kubectl apply`, server-side or client-side as the object was last applied.

    A field that left the file is removed only for the field manager that set it.
    """
    if found is None:
        return await client.create(collection, obj, **_DRY)
    path = f"{collection}/{quote(obj['metadata']['name'], '')}"
    appliers = [
        entry
        for entry in found["metadata"].get("managedFields") or ()
        if entry.get("operation") == "Apply" or entry.get("manager") == _CLIENT_SIDE
        if "f:spec" in entry.get("fieldsV1", ())
    ]
    last = max(appliers, key=lambda entry: str(entry.get("time")), default=None)
    if last and last["operation"] == "Apply":
        return await client.apply(path, obj, fieldManager=last["manager"], **_DRY)
    before = None
    with suppress(KeyError, ValueError, RecursionError):
        before = msgspec.json.decode(found["metadata"]["annotations"][_LAST_APPLIED])
    # kubectl always sends these two, so their absence from a file removes nothing.
    metadata = obj["metadata"] | {
        "namespace": found["metadata"].get("namespace"),
        "annotations": obj["metadata"].get("annotations") or {},
    }
    return await client.patch(path, _with_removals(before, obj | {"metadata": metadata}), **_DRY)


async def dry_run_elsewhere(client: Client, collection: str, obj: Json) -> Json:
    """Dry-run a create in another namespace, for an object whose own does not exist yet."""
    metadata = obj["metadata"] | {"namespace": None}
    with suppress(Conflict):
        return await client.create(collection, obj | {"metadata": metadata}, **_DRY)
    unnamed = metadata | {"name": None, "generateName": "dry-run-"}
    reply = await client.create(collection, obj | {"metadata": unnamed}, **_DRY)
    reply["metadata"]["name"] = metadata["name"]
    return reply


def unknown_fields(error: ApiError) -> str:
    """Name the unknown fields in an error, whose own message can quote the whole object."""
    paths = sorted({"".join(groups) for groups in _UNKNOWN.findall(str(error))})
    return f"unknown field {', '.join(paths)}" if paths else ""


def _with_removals(before: Any, after: Any) -> Any:
    """A merge patch that also takes out what only the earlier file had."""
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return after
    kept = {key: _with_removals(before.get(key), value) for key, value in after.items()}
    return dict.fromkeys(before) | kept
