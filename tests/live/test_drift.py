"""What people add to a copy shows as drift, and goes if that is asked for."""

import pytest

from federation.api.kinds import CONFIG_MAP, DEPLOYMENT
from federation.kube import documents
from tests.support.objects import data, entries, is_ready, on, workload
from tests.support.world import until

M1 = {"placement": on("m1")}


async def shows_drift(f, *paths):
    await f.until(lambda obj: is_ready(obj) and entries(obj)["m1"].get("drift", []) == [*paths])


async def put(copy, manager, **values):
    await copy.client.patch(copy.path, data(**values), fieldManager=manager)


async def test_a_rollout_undo_shows_as_drift_until_it_is_removed(world, tmp_path):
    async def kubectl(*arguments):
        assert (result := await world.kubectl("--context=m1", *arguments)).code == 0, result

    async def diff(**spec):
        spec = {"template": workload("app:3"), "retainReplicas": True} | M1 | spec
        (tmp_path / "f").write_text(documents.dump([f.kind.new("web", world.namespace, spec=spec)]))
        return await world.command("diff", "-f", tmp_path / "f")

    first = workload()
    first["spec"]["template"]["spec"]["containers"][0]["command"] = ["old"]
    f = await world.federate(DEPLOYMENT, "web", first, retainReplicas=True, **M1)
    await f.ready()
    await f.edit(template=workload("app:2"))
    await f.ready()
    await kubectl("rollout", "undo", "deploy/web")
    (event,) = await until(lambda: world.events(f))
    assert event["reason"] == "Repaired" and event["message"].endswith("a change by kubectl")
    await kubectl("rollout", "restart", "deploy/web")
    await kubectl("scale", "deploy/web", "--replicas=0")
    await f.edit(template=workload("app:3"))
    await shows_drift(f, path := "spec.template.spec.containers[name=app].command")
    assert (
        f"m1: {path}" in (await world.command("status", "fdeploy/web", "-n", world.namespace)).out
    )
    assert "drift on m1" in (await world.command("status", "-n", world.namespace)).out
    reported, removed = await diff(), await diff(drift="Remove")
    assert (reported.code, reported.out) == (0, "") and path in reported.err
    assert removed.code == 1
    assert [
        line[1:].strip() for line in removed.out.splitlines() if line.startswith(("- ", "+ "))
    ] == ["- command:", "- old", "image: app:3", "- image: app:3"]
    await f.edit(drift="Remove")
    await shows_drift(f)
    spec = (await world.m1.copy_of(f).get())["spec"]
    assert "command" not in str(spec) and "restartedAt" in str(spec) and spec["replicas"] == 0


@pytest.mark.settings(driftManagers=["k9*"])
async def test_only_what_people_add_after_adoption_is_drift(world):
    copy = world.m1(CONFIG_MAP, "f")
    theirs = CONFIG_MAP.new("f", **data(key="one", before="1"))
    await copy.client.create(CONFIG_MAP.path(world.namespace), theirs, fieldManager="kubectl-edit")
    f = await world.federate(CONFIG_MAP, "f", data(), **M1)
    await f.ready()
    await put(copy, "kubectl-edit", before="2", edited="1")
    await put(copy, "k9s", listed="1")
    await put(copy, "operator", filled="1")
    await shows_drift(f, "data.edited", "data.listed")
    await world.quiet()
    await world.restart(driftManagers=["k9*"])
    await world.stays_quiet()
    await f.edit(drift="Remove")
    await shows_drift(f)
    await put(copy, "kubectl-patch", later="1")
    await copy.until(lambda found: found["data"] == {"key": "one", "before": "2", "filled": "1"})


async def test_a_copy_that_was_adopted_without_a_record_keeps_what_it_had(world):
    await world.stop()
    copy = world.m1(CONFIG_MAP, "f")
    theirs = CONFIG_MAP.new("f", **data(before="1"))
    await copy.client.create(CONFIG_MAP.path(world.namespace), theirs, fieldManager="kubectl-edit")
    ours = CONFIG_MAP.new("f", **data())
    ours["metadata"]["labels"] = {"kubefed.io/managed": "true"}
    await copy.client.apply(copy.path, ours, fieldManager="federation")
    f = await world.federate(CONFIG_MAP, "f", data(), drift="Remove", **M1)
    await world.start()
    await shows_drift(f)
    await put(copy, "kubectl-edit", after="1")
    await copy.until(lambda found: found["data"] == {"key": "one", "before": "1"})
