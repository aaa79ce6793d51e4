"""Other writers on the member: they make the first copy, and disturb it between the edits."""

import json
from copy import deepcopy

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
# A list's item with another key is an added item, and the others would be another object.
_IDENTIFYING = ("name", "containerPort", "port", "protocol", "mountPath", "apiVersion", "kind")


async def kubectl_apply(client, collection, obj):
    """What kubectl sends for an object that is not there."""
    annotations = (obj["metadata"].get("annotations") or {}) | {_LAST_APPLIED: json.dumps(obj)}
    obj = obj | {"metadata": obj["metadata"] | {"annotations": annotations}}
    await client.create(collection, obj, fieldManager="kubectl-client-side-apply")


async def plain_update(client, collection, obj):
    created = await client.create(collection, obj, fieldManager="installer")
    labels = (created["metadata"].get("labels") or {}) | {"foreign-at-adoption": "updated"}
    path = f"{collection}/{obj['metadata']['name']}"
    await client.patch(path, {"metadata": {"labels": labels}}, fieldManager="kubectl-label")


async def server_side_apply(client, collection, obj, manager="helm"):
    await client.apply(f"{collection}/{obj['metadata']['name']}", obj, fieldManager=manager)


FIRST_WRITERS = (None, kubectl_apply, plain_update, server_side_apply)


def add_foreign(obj, name, dice):
    """Add a label or, to a workload, perhaps a variable or a container."""
    spec = obj.get("spec", {})
    pod = spec.get("jobTemplate", {}).get("spec", spec).get("template", {}).get("spec")
    match dice.randrange(3) if pod else 0:
        case 0:
            obj["metadata"]["labels"] = (obj["metadata"].get("labels") or {}) | {name: "yes"}
        case 1:
            app = next(container for container in pod["containers"] if container["name"] == "app")
            app["env"] = [{"name": name, "value": "yes"}, *(app.get("env") or ())]
        case 2:
            pod["containers"].append({"name": name, "image": "sidecar:1"})


def tamper(copy, template, dice):
    """Change or remove something that the template names."""
    places = list(_places(copy, template))
    holder, key = dice.choice(places) if places else ({"": ""}, "")
    value = holder[key]
    if key == "value" and dice.random() < 0.7:
        holder["valueFrom"] = {"fieldRef": {"fieldPath": "spec.nodeName"}}
        del holder["value"]
    elif key == "ports" and copy["kind"] == "Service" and dice.random() < 0.7:
        value[0]["port"] += 1
    elif isinstance(value, str | int) and not isinstance(value, bool) and dice.random() < 0.7:
        holder[key] = value + (1 if isinstance(value, int) else "AAAA")
    elif isinstance(value, list) and len(value) > 1:
        value.reverse()
    elif "foreign" not in json.dumps(value):
        del holder[key]


def _places(copy, template):
    if isinstance(copy, list) and isinstance(template, list):
        for item in filter(lambda item: isinstance(item, dict), template):
            twins = [twin for twin in copy if twin.get("name") == item.get("name")]
            yield from _places(twins[0], item) if len(twins) == 1 else ()
    elif isinstance(copy, dict) and isinstance(template, dict):
        for key, named in template.items():
            if (
                named
                and key in copy
                and key not in (*_IDENTIFYING, "namespace", "replicas", "suspend")
            ):
                if key not in (
                    "metadata",
                    "spec",
                    "labels",
                    "annotations",
                    "template",
                    "jobTemplate",
                ):
                    yield copy, key
                yield from _places(copy[key], named)


def go_back(copy, earlier):
    """Put an earlier Pod template back, as `kubectl rollout undo` does."""
    if "template" in copy.get("spec", {}):
        copy["spec"]["template"] = deepcopy(earlier["spec"]["template"])
