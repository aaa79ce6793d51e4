"""Replace KubeFed in place, obey its KubeFedConfig, and leave again."""

import asyncio

from federation.admin import installation
from federation.api import crds, kinds
from federation.api.kinds import CONFIG_MAP, DEPLOYMENT, JOB, NAMESPACE, SECRET, SERVICE
from federation.api.meta import to_json
from federation.api.names import MANAGED_LABEL, TYPE_FINALIZER
from federation.api.typeconfig import FederatableType
from federation.kube.tasks import loops
from tests.support import kubefed
from tests.support.objects import (
    BUDGET,
    data,
    federated,
    job,
    label_of,
    on,
    service,
    uid,
    workload,
)
from tests.support.replica import Replica
from tests.support.world import SYSTEM

LABELLED = {"metadata": {"labels": {"tier": "web"}}}


def essence(copy):
    meta = copy["metadata"]
    return meta["uid"], meta.get("generation"), meta["labels"], copy.get("spec"), copy.get("data")


async def test_a_takeover_moves_no_copy_and_makes_kubefeds_fields_ours(bare, tmp_path):
    await bare.enable_defaults()
    host, m1 = bare.host.client, bare.m1
    bare.defer(installation.install, host, SYSTEM)
    for kind in (NAMESPACE, CONFIG_MAP, DEPLOYMENT, JOB, SECRET, SERVICE):
        await kubefed.put_crd(host, federated(kind), kubefed.FEDERATED)
    await kubefed.put_crd(host, kinds.CLUSTER, kubefed.CLUSTER)
    await kubefed.put_crd(host, federated(BUDGET), kubefed.FEDERATED, shortNames=["fpdb"])
    bare.expect_type(BUDGET)
    enabled = bare.system(kinds.TYPE_CONFIG, BUDGET.name)
    await enabled.create(spec=to_json(FederatableType(BUDGET).config))
    await bare.join(m1)
    templates = {
        NAMESPACE: LABELLED,
        DEPLOYMENT: workload(minReadySeconds=0, revisionHistoryLimit=3) | LABELLED,
        JOB: job(activeDeadlineSeconds=600) | LABELLED,
        SERVICE: service(type="NodePort", selector={"app": "web", "track": "a"}) | LABELLED,
        CONFIG_MAP: data(a="1", b="2") | {"metadata": {"annotations": {"team": "shop"}}},
        SECRET: data(key="b2xk"),
    }
    handles = {
        kind: await kubefed.synced(
            bare, m1, kind, bare.namespace if kind == NAMESPACE else "web", template
        )
        for kind, template in templates.items()
    }
    copies = {kind: m1.copy_of(handle) for kind, handle in handles.items()}
    await copies[SECRET].patch(data={"key": "ZHJpZnRlZA=="})
    await bare.federate(CONFIG_MAP, "new", data())
    await kubefed.synced(bare, m1, CONFIG_MAP, "moved", data(), placement=on())
    managed = {"labels": {MANAGED_LABEL: "true"}}
    await m1(CONFIG_MAP, "stray").create(metadata=managed)
    # As `helm uninstall` leaves a default type.
    doomed = bare.system(kinds.TYPE_CONFIG, "secrets")
    await doomed.patch(metadata={"finalizers": [TYPE_FINALIZER]})
    await doomed.delete()
    await kubefed.add_dead_webhooks(bare)
    before = {kind: essence(await copy.get()) for kind, copy in copies.items()}
    uids = [uid(await handle.get()) for handle in handles.values()]

    (tmp_path / "admin").write_text(bare.host.kubeconfig())
    admin = ("--kubeconfig", tmp_path / "admin")
    refused, uninstalled, dry = await asyncio.gather(
        bare.cli("run", *admin),
        bare.command("install", *admin),
        bare.command("migrate", "--dry-run", *admin),
    )
    assert refused.code == 1 and "old schema" in refused.err and "migrate" in refused.err
    assert uninstalled.code == 1 and "migrate" in uninstalled.err
    assert (dry.code, bare.writes()) == (0, []), dry
    here = [line.strip() for line in dry.out.splitlines() if bare.namespace in line]
    assert [line.replace(f"/{bare.namespace}", "") for line in here] == [
        "host: ConfigMap/new: its last edit is not synced yet, and will be",
        "m1: ConfigMap/moved: is deleted",
        "m1: ConfigMap/new: is created",
        "m1: ConfigMap/stray: has no federated object, so it loses the managed label and stays",
        "m1: ConfigMap/web: changes in metadata.annotations.team",
        "m1: Secret/web: changes in data.key",
    ]
    assert f"upgrade CRD {federated(BUDGET).name}" in dry.out and "b2xk" not in dry.out

    assert (await bare.command("migrate")).code == 0
    assert [await bare.host(k, name).get() for name, k in kubefed.WEBHOOKS.items()] == [None, None]
    assert "deletionTimestamp" not in (await doomed.get())["metadata"]
    upgraded = await bare.host(kinds.CRD, federated(BUDGET).name).get()
    assert upgraded["spec"]["names"]["shortNames"] == ["fpdb"]
    assert "summary" in crds.root_schema(upgraded)["properties"]["status"]["properties"]

    async with loops(kubefed.renew_lock(bare)):
        replica, again = await asyncio.gather(
            Replica.start(bare, tmp_path), bare.command("migrate")
        )
        assert "The host needs no change" in again.out
        assert (await replica.says("waiting while KubeFed"))["holder"] == "kubefed-0"
        assert (await replica.metric("leader"), bare.writes()) == (0, [])
    assert [uid(await handle.ready()) for handle in handles.values()] == uids
    listed = await bare.kubectl("get", "federated", f"--cache-dir={tmp_path}")
    assert "federateddeployment.types.kubefed.io/web" in listed.out, listed
    assert (await copies[SECRET].get())["data"] == {"key": "b2xk"}
    assert (await copies[CONFIG_MAP].get())["metadata"]["annotations"] == {"team": "shop"}
    for kind in templates.keys() - {SECRET}:
        assert essence(await copies[kind].get()) == before[kind]

    smaller = {
        DEPLOYMENT: workload(),
        JOB: job(),
        SERVICE: service(type="NodePort", selector={"app": "web"}),
        CONFIG_MAP: data(a="1"),
    }
    after = {}
    for kind, template in smaller.items():
        await handles[kind].edit(template=template)
        await handles[kind].shows(m1="")
        after[kind] = await copies[kind].get()
        assert uid(after[kind]) == before[kind][0]
        assert "tier" not in after[kind]["metadata"]["labels"]
    assert after[DEPLOYMENT]["spec"]["revisionHistoryLimit"] == 10
    assert "activeDeadlineSeconds" not in after[JOB]["spec"]
    assert after[SERVICE]["spec"] == before[SERVICE][3] | {"selector": {"app": "web"}}
    assert after[CONFIG_MAP]["data"] == {"a": "1"}

    async with loops(kubefed.renew_lock(bare)):  # KubeFed comes back, and we give way.
        await replica.works(False)


async def test_a_kubefedconfig_sets_namespaced_scope_and_turns_adoption_off(bare, tmp_path):
    await bare.enable_defaults()
    spec = {"scope": "Namespaced", "syncController": {"adoptResources": "Disabled"}}
    spec["leaderElect"] = {"leaseDuration": "60s", "resourceLock": "configmaps"}
    spec["featureGates"] = [{"name": "SchedulerPreferences", "configuration": "Disabled"}]
    config = await bare.system(kinds.KUBEFED_CONFIG, "kubefed").create(spec=spec)
    bare.defer(config.delete)
    await bare.join(bare.m1)
    await bare.m1.client.apply(NAMESPACE.path(name=SYSTEM), NAMESPACE.new(SYSTEM))
    await bare.place_namespace()
    outside = await bare.federate(CONFIG_MAP, "outside", data())
    theirs = await bare.m1(CONFIG_MAP, f"{bare.namespace}-taken", SYSTEM).create(**data(a="theirs"))
    taken = await bare.federate(CONFIG_MAP, theirs.name, data(), namespace=SYSTEM)
    inside = await bare.federate(CONFIG_MAP, bare.namespace, data(), namespace=SYSTEM)
    bare.defer(theirs.delete)
    bare.defer(bare.m1.copy_of(inside).delete)
    replica = await Replica.start(bare, tmp_path, "--leader-elect=false", "--rest-config-qps=100")
    await replica.says("have no effect")
    await inside.ready()
    await taken.shows(m1="AlreadyExists")
    await bare.system(kinds.TYPE_CONFIG, "namespaces").until(
        lambda found: "Namespaced scope" in found.get("status", {}).get("message", "")
    )
    assert (await theirs.get())["data"] == {"a": "theirs"}
    assert (await outside.get())["status"] == {"observedGeneration": 0}
    assert not [c for c in bare.host.proxy.calls if "/leases" in c.path]
    watched = [c.path for site in bare.sites for c in site.proxy.calls if c.is_watch]
    assert watched and all(f"/namespaces/{SYSTEM}/" in path for path in watched)
    assert not any("replicascheduling" in path for path in watched)
    change = ("-n", SYSTEM, "patch", "kubefedconfig", "kubefed", "--type=merge")
    assert "cannot change" in (await bare.kubectl(*change, '-p={"spec":{"scope":"Cluster"}}')).err


async def test_uninstall_under_a_running_controller_keeps_every_copy(world):
    world.reinstall = True
    f = await world.federate(CONFIG_MAP, "f", data())
    await f.ready()
    await world.quiet()
    dry, elsewhere = await asyncio.gather(
        world.command("uninstall", "--dry-run"),
        world.command("uninstall", "--kubefed-namespace=other"),
    )
    assert f"CRD {f.kind.name}, objects: 1" in dry.out
    assert elsewhere.code == 1 and f"namespace {SYSTEM} uses these CRDs" in elsewhere.err
    assert "deletionTimestamp" not in (await f.get())["metadata"]
    result = await world.command("uninstall")
    assert result.code == 0, result
    left = [crd["metadata"]["name"] for crd in await world.host.client.items(kinds.CRD.path())]
    assert [name for name in left if name.endswith(".kubefed.io")] == []
    assert world.m1.proxy.writes == world.m2.proxy.writes == []
    assert label_of(await world.m1.copy_of(f).get()) == "true"
