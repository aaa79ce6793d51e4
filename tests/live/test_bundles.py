"""Bundles: order, pruning, ownership and reach, on the same engine and with the same status."""

import json

from federation.api import kinds
from federation.api.kinds import BUNDLE, CONFIG_MAP, DEPLOYMENT, JOB, NAMESPACE, SECRET
from hack.tools.proxy import Gate
from tests.support import objects
from tests.support.objects import (
    GRANT,
    ROLE_BINDING,
    codes,
    condition,
    data,
    entries,
    job,
    label_of,
    on,
    override,
    says,
    template,
    uid,
    workload,
)
from tests.support.world import SYSTEM, until


def touched(site, method):
    """The last part of the path of each write that succeeded, in order."""
    return [
        c.path.rpartition("/")[2]
        for c in site.proxy.writes
        if c.method == method and c.status < 300
    ]


async def test_waves_order_the_way_in_and_the_way_out(world):
    inside = f"{world.namespace}-app"
    widget = kinds.define(f"{inside}.example.com/v1", "Widget")
    absent = kinds.define("absent.example.com/v1", "Absent")

    def templates(image):
        return [
            template(CONFIG_MAP, "late", inside, wave="1"),
            template(DEPLOYMENT, "web", inside, workload(image)),
            template(widget, "widget", inside),
            template(absent, "skipped", inside, optional="true"),
            template(kinds.CLUSTER_ROLE, inside, wave="-1"),
            objects.crd(widget, status=False),
            template(NAMESPACE, inside, keep="true"),
        ]

    await world.quiet()
    bundle = await world.bundle("app", *templates("app:broken"), placement=on("m1"))
    await world.m1(widget, "widget", inside).until()
    found = await bundle.until(lambda b: "web" in condition(b, "Ready").get("message", ""))
    assert says(found) == ("False", "WaitingForWave") and says(found, "Synced")[0] == "True"
    assert (
        f"m1: ConfigMap/{inside}/late: waits for Deployment.apps/{inside}/web"
        in condition(found, "Ready")["message"]
    )
    await bundle.edit(templates=templates("app:1"))
    await bundle.ready()
    applied = touched(world.m1, "PATCH")
    assert applied[:3] == [widget.name, inside, inside] and applied[-2:] == ["web", "late"]
    assert len(applied) == 7
    assert "False" not in {says(status, "Synced")[0] for status in world.statuses(bundle)}

    await world.quiet()
    await world.restart()
    await world.stays_quiet()
    await bundle.delete()
    await bundle.gone()
    assert touched(world.m1, "DELETE") == ["late", "widget", "web", inside, widget.name]
    assert label_of(await world.m1(NAMESPACE, inside).get()) is None


async def test_what_leaves_the_list_is_pruned_from_the_inventory_on_every_member(world):
    def templates(*names):
        return [
            template(
                ROLE_BINDING if n == "grant" else CONFIG_MAP,
                n,
                world.namespace,
                GRANT if n == "grant" else data(),
            )
            for n in names
        ]

    gate = world.host.proxy.when(
        lambda call: call.is_write and call.path.endswith("/pruned"), Gate()
    )
    bundle = await world.bundle("pruned", *templates("stays", "old", "grant"))
    await until(lambda: gate.caught)
    assert await world.m1(CONFIG_MAP, "stays").get() is None
    gate.open()
    await bundle.ready()
    await world.stop()
    world.m2.proxy.cut()
    world.forget_calls()
    broken = template(CONFIG_MAP, "new", world.namespace, {"data": {"bad key": ""}})
    await bundle.edit(templates=[*templates("stays"), broken])
    await world.start()
    found = await bundle.shows(m1="CreationFailed", m2="ClusterNotReady")
    assert [failure["object"] for failure in entries(found)["m1"]["failures"]] == [
        f"ConfigMap/{world.namespace}/new"
    ]
    # Revoked access goes at once. The rest waits for its replacement.
    assert touched(world.m1, "DELETE") == ["grant"]
    await bundle.edit(templates=templates("stays", "new"))
    await bundle.shows(m1="", m2="ClusterNotReady")
    await world.restart()
    await world.m2.proxy.restore()
    await bundle.ready()
    for site in (world.m1, world.m2):
        assert sorted(touched(site, "DELETE")) == ["grant", "old"]
    await bundle.until(
        lambda b: (
            [row[2] for row in json.loads(b["metadata"]["annotations"]["kubefed.io/inventory"])]
            == ["new", "stays"]
        )
    )


async def test_an_edit_writes_only_what_changed_and_overrides_name_their_target(world):
    def templates(value):
        text = data(where="${cluster.name} in ${cluster.labels.region}", other="${HOME}")
        return [
            template(CONFIG_MAP, "a", fields=text),
            template(SECRET, "a", fields={"stringData": {"k": value}}),
        ]

    change = override("m2", {"path": "/data/other", "value": "two"}) | {
        "target": {"kind": "ConfigMap", "name": "a"}
    }
    bundle = await world.bundle(
        "b", *templates("1"), namespace=world.namespace, overrides=[change], substitute=True
    )
    await bundle.ready()
    assert (await world.m1(CONFIG_MAP, "a").get())["data"] == {
        "where": "m1 in eu",
        "other": "${HOME}",
    }
    assert (await world.m2(CONFIG_MAP, "a").get())["data"] == {"where": "m2 in us", "other": "two"}
    await world.quiet()
    await bundle.edit(templates=templates("2"))
    await bundle.ready()
    assert sorted((site, "secrets" in call.path) for site, call in world.writes()) == [
        ("host", False),
        ("m1", True),
        ("m2", True),
    ]
    await world.member("m2").label(region=None)
    found = await bundle.until(lambda b: codes(b)["m2"])
    assert "data.where: the member has no label region" in entries(found)["m2"]["message"]
    assert codes(found)["m1"] == ""


async def test_an_edit_reads_the_other_copies_side_by_side_and_repairs_what_it_finds(world):
    def templates(value):
        others = (template(CONFIG_MAP, f"c{n}", fields=data()) for n in range(10))
        return [*others, template(CONFIG_MAP, "edited", fields=data(key=value))]

    bundle = await world.bundle("b", *templates("1"), namespace=world.namespace, placement=on("m1"))
    await bundle.ready()
    await world.quiet()
    world.m1.proxy.streaming.clear()
    await world.m1(CONFIG_MAP, "c0").delete()
    for name in ("c1", "c9"):
        await world.m1(CONFIG_MAP, name).patch(**data(key="tampered"))
    gate = world.m1.proxy.when(lambda call: "/configmaps/c" in call.path, Gate())
    await bundle.edit(templates=templates("2"))
    await until(lambda: len(gate.caught) == 8)
    gate.open()
    await bundle.ready()
    assert sorted(touched(world.m1, "PATCH")) == ["c0", "c1", "c9", "edited"]


async def test_a_copy_has_one_owner_and_a_second_claimant_is_told_who(world):
    single = await world.federate(CONFIG_MAP, "x", data(key="single"))
    await single.ready()
    both = [template(CONFIG_MAP, name, world.namespace, data(key="first")) for name in "xy"]
    first = await world.bundle("first", *both)
    found = await first.shows(m1="AlreadyExists", m2="AlreadyExists")
    assert f"belongs to FederatedConfigMap/{world.namespace}/x" in entries(found)["m1"]["message"]
    rival = await world.federate(CONFIG_MAP, "y", data(key="rival"))
    found = await rival.shows(m1="AlreadyExists", m2="AlreadyExists")
    assert f"belongs to FederatedBundle/{SYSTEM}/first" in entries(found)["m1"]["message"]
    for loser in (rival, single):
        await loser.delete()
        await loser.gone()
    await first.ready()
    copies = [world.m1(CONFIG_MAP, name) for name in "xy"]
    assert [(await copy.get())["data"]["key"] for copy in copies] == ["first", "first"]
    # With its owner gone for good, a copy is a stray.
    await world.remove(first)
    for copy in copies:
        assert "annotations" not in (await copy.until(lambda c: not label_of(c)))["metadata"]


async def test_a_tenants_bundle_cannot_reach_outside_its_namespace(world):
    await world.enable_defaults(kinds.CLUSTER_ROLE)
    victim = await world.bundle("victim", template(CONFIG_MAP, world.namespace, "default"))
    await victim.ready()
    await world.fns.edit(placement=on("m1"))
    bundle = await world.bundle("b", template(CONFIG_MAP, "fine"), namespace=world.namespace)
    await bundle.shows(m1="")
    await world.quiet()
    for outside in (
        template(CONFIG_MAP, "x", "default"),
        template(kinds.CLUSTER_ROLE, "x"),
        template(NAMESPACE, world.namespace),
        template(ROLE_BINDING, "x", fields=GRANT),
    ):
        await bundle.edit(templates=[outside])
        found = await bundle.says("True", "ComputeResourceFailed", "Stalled")
        assert "out of reach" in condition(found, "Stalled")["message"]
    assert world.m1.proxy.writes == []
    await bundle.annotate("inventory", json.dumps([["ConfigMap", "default", world.namespace, 0]]))
    await bundle.delete()
    await bundle.gone()
    assert touched(world.m1, "DELETE") == ["fine"]


async def test_a_namespace_that_holds_a_kept_object_stays_and_a_hook_runs_once(world):
    inside = f"{world.namespace}-app"
    hook = template(JOB, "migrate", inside, job(ttlSecondsAfterFinished=0), wave="-1")
    kept = template(CONFIG_MAP, "precious", inside, keep="true")
    stuck = template(DEPLOYMENT, "web", inside, workload("app:broken"))
    last = template(CONFIG_MAP, "last", inside, wave="1")
    bundle = await world.bundle(
        "hooks", template(NAMESPACE, inside), hook, kept, stuck, last, placement=on("m1")
    )
    before = await world.m1(CONFIG_MAP, "precious", inside).until()
    await world.m1(JOB, "migrate", inside).gone()
    await bundle.until(
        lambda b: "0 of 1 replicas ready" in condition(b, "Ready").get("message", "")
    )
    await world.quiet()
    await world.restart()
    await world.stays_quiet()
    await bundle.delete()
    await bundle.gone()
    assert (await world.m1(NAMESPACE, inside).get())["status"]["phase"] == "Active"
    assert uid(await world.m1(CONFIG_MAP, "precious", inside).get()) == uid(before)
    assert await world.host.client.items(BUNDLE.path(SYSTEM)) == []


async def test_a_kept_object_shelters_its_namespace_across_a_restart_in_mid_prune(world):
    inside = f"{world.namespace}-app"
    kept, slow = template(CONFIG_MAP, "kept", inside, keep="true"), template(SECRET, "slow", inside)
    bundle = await world.bundle(
        "shelter", template(NAMESPACE, inside), kept, slow, placement=on("m1")
    )
    await bundle.ready()
    await world.m1(SECRET, "slow", inside).patch(metadata={"finalizers": ["test.io/hold"]})
    await bundle.edit(templates=[])
    await bundle.until(lambda found: '"Secret"' in str(found) and codes(found)["m1"])
    await world.quiet()
    await world.restart()
    await world.m1(SECRET, "slow", inside).patch(metadata={"finalizers": None})
    await bundle.ready()
    assert (await world.m1(NAMESPACE, inside).get())["status"]["phase"] == "Active"


async def test_a_template_in_another_version_than_the_watched_one_is_written_once(world):
    scaler = kinds.define("autoscaling/v1", "HorizontalPodAutoscaler")
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"scaleTargetRef": target, "maxReplicas": 2}
    old = template(scaler, "web", world.namespace, {"spec": spec})
    bundle = await world.bundle("old-version", old, placement=on("m1"))
    await bundle.ready()
    await world.stop()
    await bundle.edit(substitute=True)
    await world.start()
    await bundle.ready()
    assert touched(world.m1, "PATCH").count("web") == 1
