"""An edit ends where a create would, whatever the copy went through before."""

import asyncio
from base64 import b64encode

from federation.admin import installation
from federation.api import kinds
from federation.api.kinds import CONFIG_MAP, DEPLOYMENT, SECRET, SERVICE
from hack.tools.walk.templates import GADGET, GADGET_CRD
from hack.tools.walk.unguarded import GUARDS
from hack.tools.walk.walker import Walk
from tests.support import objects
from tests.support.objects import STATEFUL_SET, annotated, data, entries, on, service, uid, workload

M1 = {"placement": on("m1")}


def app(pod=None, spec=None, **container):
    """A workload that runs no Pod."""
    template = workload(**{"replicas": 0} | (spec or {}))
    pod_of(template).update(pod or {})
    container_of(template).update(container)
    return template


def pod_of(obj):
    return obj["spec"]["template"]["spec"]


def container_of(obj):
    return pod_of(obj)["containers"][0]


class Bundled:
    """One template of any kind, in a bundle of its own, and its copy on m1."""

    def __init__(self, world, kind, name):
        self.world, self.kind, self.bundle = world, kind, None
        self.copy = world.m1(kind, name)

    def whole(self, template):
        identity = self.kind.new(self.copy.name, self.world.namespace * self.kind.namespaced)
        metadata = identity["metadata"] | template.get("metadata", {})
        return identity | template | {"metadata": metadata}

    async def becomes(self, template, stalled=False):
        """Returns the copy or, if it is to be stalled, why."""
        template = self.whole(template)
        if self.bundle:
            await self.bundle.edit(templates=[template])
        else:
            name = f"{self.world.namespace}-{self.kind.kind.lower()}-{self.copy.name}"
            self.bundle = await self.world.bundle(name, template, **M1)
        entry = entries(await self.bundle.observed())["m1"]
        assert bool(entry.get("status")) == stalled and (entry.get("stalled") or not stalled), entry
        return entry["message"] if stalled else await self.copy.get()


async def test_a_walk_finds_no_copy_unlike_a_create_until_a_guard_is_taken_out(bare, monkeypatch):
    await bare.enable_defaults()
    await bare.join(bare.m1)
    await bare.start()
    walks = [Walk(bare.host.client, bare.m1.cluster, f"{bare.namespace}-{n}", n) for n in (1, 2)]
    for walk in walks:
        bare.defer(walk.clean)
    assert await walks[0].run(224) == [] and walks[0].counts["steps"] == 224
    for guard in GUARDS["own-merge"]:
        monkeypatch.setattr(*guard)
    assert await walks[1].run(224)


async def test_the_common_edit_is_one_apply_also_after_an_adoption(world):
    await world.m1(DEPLOYMENT, "adopted").create(**app(command=["theirs"]))
    handles = [await world.federate(DEPLOYMENT, name, app(), **M1) for name in ("adopted", "own")]
    for image in ("app:1", "app:2"):
        await world.quiet()
        for f in handles:
            await f.edit(
                template=app({"serviceAccountName": "a"} if image == "app:1" else {}, image=image)
            )
            await f.ready()
    calls = [call for call in world.m1.proxy.calls if "/deployments" in call.path]
    assert [call.query.get("force") for call in calls] == ["true", "true"]
    for f in handles:
        assert not pod_of(await world.m1.copy_of(f).get()).keys() & {
            "serviceAccount",
            "serviceAccountName",
        }


async def test_an_account_that_an_apply_left_behind_goes_with_the_next_edit(world):
    template = app({"serviceAccountName": "admin"}) | {
        "metadata": {"labels": {"kubefed.io/managed": "true"}}
    }
    copy = world.m1(DEPLOYMENT, "web")
    await world.stop()
    old = DEPLOYMENT.new("web") | template | {"metadata": template["metadata"] | {"name": "web"}}
    await copy.client.apply(copy.path, old, fieldManager="federation")
    f = await world.federate(DEPLOYMENT, "web", app(), **M1)
    await world.start()
    await f.ready()
    assert "admin" not in str(pod_of(await copy.get()))


async def test_replicas_return_to_the_template_when_they_are_no_longer_retained(world):
    templates = {
        "named": workload(replicas=2),
        "staged": workload(app="b", replicas=2),
        "unnamed": workload(app="c", replicas=0),
    }
    handles = {}
    for name, template in templates.items():
        rollout = {"rollout": {"stages": []}} if name == "staged" else {}
        f = handles[name] = await world.federate(
            DEPLOYMENT, name, template, retainReplicas=True, **M1, **rollout
        )
        await f.ready()
        await world.m1.copy_of(f).patch(spec={"replicas": 0})
    await handles["unnamed"].edit(template=workload(app="c"))
    await handles["unnamed"].ready()
    await handles["staged"].edit(retainReplicas=False)
    await handles["staged"].ready()
    assert (await world.m1(DEPLOYMENT, "staged").get())["spec"]["replicas"] == 2
    await world.stop()
    for f in handles.values():
        await f.edit(retainReplicas=False)
    await world.start()
    for name, count in (("named", 2), ("unnamed", 1)):
        await handles[name].ready()
        assert (await world.m1(DEPLOYMENT, name).get())["spec"]["replicas"] == count


async def test_a_key_that_another_applier_also_set_leaves_with_the_template(world):
    copy = world.m1(CONFIG_MAP, "f")
    theirs = CONFIG_MAP.new("f", **data(a="1", b="2", c="3", own="4"))
    await copy.client.apply(copy.path, theirs, fieldManager="helm")
    f = await world.federate(CONFIG_MAP, "f", data(a="1", b="2", c="3"), **M1)
    await f.ready()
    await f.edit(template=data(a="1", c="3"))
    await f.ready()
    await copy.client.apply(copy.path, CONFIG_MAP.new("f", **data(c="3")), fieldManager="flux")
    await f.edit(template=data(a="1"))
    await f.ready()
    assert (await copy.get())["data"] == {"a": "1", "own": "4"}


async def test_a_field_that_was_changed_on_the_member_leaves_with_the_template(world):
    env = [{"name": "A", "value": "1"}]
    web = await world.federate(DEPLOYMENT, "web", app(command=["old"], env=env), **M1)
    config = await world.federate(CONFIG_MAP, "f", data(a="1", b="2"), **M1)
    for f in (web, config):
        await f.ready()
        await f.edit(paused=True)
        await f.observed()
    changed = app(command=["theirs"], env=[{"name": "A", "value": "2"}], args=["added"])
    await world.m1.copy_of(web).patch(**changed)
    await world.m1.copy_of(config).patch(**data(b="theirs", c="added"))
    await web.edit(template=app(), paused=False)
    await config.edit(template=data(a="1"), paused=False)
    await asyncio.gather(web.ready(), config.ready())
    assert (await world.m1.copy_of(config).get())["data"] == {"a": "1", "c": "added"}
    assert container_of(await world.m1.copy_of(web).get()).keys() & {"command", "env", "args"} == {
        "args"
    }


async def test_a_default_that_no_longer_fits_goes_and_others_fields_stay(world):
    for kind, field, way in (
        (DEPLOYMENT, "strategy", "Recreate"),
        (STATEFUL_SET, "updateStrategy", "OnDelete"),
    ):
        it = Bundled(world, kind, "web")
        before = await it.becomes(app())
        await it.copy.patch(spec={"minReadySeconds": 7})
        after = await it.becomes(app(spec={field: {"type": way}}))
        assert (uid(after), after["spec"][field], after["spec"]["minReadySeconds"]) == (
            uid(before),
            {"type": way},
            7,
        )


async def test_a_change_that_clashes_with_the_template_is_repaired(world):
    web = await world.federate(DEPLOYMENT, "web", app(env=[{"name": "A", "value": "1"}]), **M1)
    svc = await world.federate(SERVICE, "web", service(type="NodePort"), **M1)
    await asyncio.gather(web.ready(), svc.ready())
    copy, env = world.m1.copy_of(web), "/spec/template/spec/containers/0/env"
    source = {"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}
    await copy.client.patch(
        copy.path, [{"op": "add", "path": env, "value": [{"name": "B"}, source]}]
    )
    await copy.until(
        lambda c: container_of(c)["env"] == [{"name": "B"}, {"name": "A", "value": "1"}]
    )
    copy = world.m1.copy_of(svc)
    before = await copy.get()
    await copy.client.patch(copy.path, [{"op": "add", "path": "/spec/ports/0/port", "value": 81}])
    await copy.until(lambda found: found["spec"] == before["spec"])


async def test_a_resource_is_edited_at_a_newer_version_than_an_operator_wrote(world):
    old, new = (kinds.define(f"{world.namespace}.example.com/{v}", "Thing") for v in ("v1", "v2"))
    crd, size = (
        objects.crd(old, status=False),
        {"size": {"type": "integer"}, "note": {"type": "string"}},
    )
    crd["spec"]["versions"] = [
        {"name": name, "served": True, "storage": name == "v2"}
        | {"schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}}
        for name, more in (("v1", {}), ("v2", {"mode": {"type": "string", "default": "Safe"}}))
        for spec in [{"type": "object", "properties": size | more}]
    ]
    await installation.apply_crds(world.m1.client, [crd])
    it = Bundled(world, old, "it")
    await it.becomes({"spec": {"size": 1}})
    await it.copy.patch(spec={"note": "operator"})
    it.kind = it.copy.kind = new
    for spec in ({"size": 2}, {"size": 3, "mode": "Fast"}, {}):
        assert (await it.becomes({"spec": spec}))["spec"] == {
            "mode": "Safe",
            "note": "operator",
        } | spec


async def test_repeated_keys_come_and_go_as_in_a_create(world):
    twice = {
        "env": [{"name": "A", "value": "1"}, {"name": "A", "value": "2"}],
        "ports": [{"name": name, "containerPort": 80, "protocol": "TCP"} for name in "ab"],
    }
    once, it = {key: items[1:] for key, items in twice.items()}, Bundled(world, DEPLOYMENT, "web")
    for lists in (twice, once, twice, {}, twice):
        container = container_of(await it.becomes(app(**lists)))
        assert {key: container[key] for key in twice if key in container} == lists
    assert "comand" in await it.becomes(app(comand=["x"], **twice), stalled=True)
    await it.becomes(app(**twice))
    await world.quiet()
    await world.restart()
    await world.stays_quiet()


async def test_a_resources_list_and_map_are_emptied_and_then_removed(world):
    await installation.apply_crds(world.m1.client, [GADGET_CRD])
    it = Bundled(world, GADGET, "it")
    full = {"listeners": [{"name": "a", "port": 1}], "limits": {"cpu": "1"}}
    # No apply takes that null, so the second round is emptied by a patch.
    for null in ({}, {"size": None}):
        for spec, more in ((full, {}), ({"listeners": [], "limits": {}}, null), ({}, {})):
            assert (await it.becomes({"spec": spec | more}))["spec"] == spec | {"mode": "Safe"}


async def test_an_injected_ca_survives_its_placeholder(world):
    group = f"{world.namespace}.example.com"
    hooks = kinds.define(
        "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", namespaced=False
    )
    hook = {"name": group, "sideEffects": "None", "admissionReviewVersions": ["v1"]}
    it, ca = Bundled(world, hooks, group), world.fleet.authority.cert_pem.bytes()
    world.defer(it.copy.delete)
    injected = {
        "op": "add",
        "path": "/webhooks/0/clientConfig/caBundle",
        "value": b64encode(ca).decode(),
    }
    for blank in ("Cg==", "", None):
        config = {"url": "https://hook.invalid", "caBundle": blank}
        copy = await it.becomes({"webhooks": [hook | {"clientConfig": config}]})
        if blank:
            await it.copy.client.patch(it.copy.path, [injected])
        else:
            assert copy["webhooks"][0]["clientConfig"]["caBundle"] == injected["value"]


async def test_recreate_follows_the_server_and_not_its_wording(world):
    priority = kinds.define(
        "scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", namespaced=False
    )
    thing = kinds.define(f"{world.namespace}.example.com/v1", "Thing")
    crd = objects.crd(thing, status=False)
    rule = {"rule": "self == oldSelf", "message": "pick it once"}
    value = {"type": "integer", "x-kubernetes-validations": [rule]}
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"] = {"value": value}
    await installation.apply_crds(world.m1.client, [crd])
    for kind in (priority, thing):
        it = Bundled(world, kind, world.namespace)
        world.defer(it.copy.delete)
        first = await it.becomes({"value": 1})
        await it.becomes({"value": 2}, stalled=True)
        invalid = {
            "value": 2,
            "metadata": {
                "labels": {"a": "not valid"},
                "annotations": {"kubefed.io/recreate": "true"},
            },
        }
        await it.becomes(invalid, stalled=True)
        assert uid(await it.copy.get()) == uid(first)
        await it.bundle.edit(templates=[it.whole(annotated({"value": 2}, recreate="true"))])
        await it.copy.until(lambda found: found["value"] == 2)


async def test_a_service_that_cannot_stop_being_headless_says_so(world):
    it = Bundled(world, SERVICE, "db")
    await it.becomes(service(clusterIP="None"))
    assert "spec.clusterIP" in await it.becomes(service(), stalled=True)


async def test_a_value_that_the_server_cannot_read_stalls_and_is_named(world):
    memory = app(resources={"limits": {"cpu": 0.5, "memory": "512MB"}})
    web = Bundled(world, DEPLOYMENT, "web")
    assert "containers[0].resources.limits.memory: must be" in await web.becomes(
        memory, stalled=True
    )
    await web.becomes(app())
    assert "spec.replicas: must be" in await web.becomes(workload(replicas=1.5), stalled=True)
    words = await Bundled(world, SECRET, "db").becomes(
        data(ok="MQ==", key="hunter2!"), stalled=True
    )
    assert words.endswith(": data.key: must be base64") and "hunter2" not in str(world.logs)
