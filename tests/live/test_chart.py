"""A rendered chart, piped through `federate --bundle` into kubectl."""

from pathlib import Path
from string import Template

from federation.api import kinds
from tests.support.objects import image_of, label_of, uid
from tests.support.world import SYSTEM

CHART = Template((Path(__file__).parent / "chart.yaml").read_text())
PLAN = kinds.define("chart.example.com/v1", "Plan")
BINDING = kinds.define("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", namespaced=False)


async def release(world, version):
    rendered = CHART.substitute(version=version, namespace=world.namespace).encode()
    flags = ("-f", "-", "-n", world.namespace, "--bundle", "shop")
    made = await world.command("federate", *flags, stdin=rendered)
    assert "dropped Pod shop-test" in made.err and f"is in namespace {SYSTEM}" in made.err
    kubectl = world.fleet.binaries / "kubectl"
    applied = await world.execute(kubectl, "apply", "--server-side", "-f-", stdin=made.out.encode())
    assert applied.code == 0, applied.err
    await world.system(kinds.BUNDLE, "shop").ready()


def written(site):
    """The names that were applied, in order, since the calls were last forgotten."""
    calls = [call for call in site.proxy.writes if call.method == "PATCH" and call.status < 300]
    return [call.path.rpartition("/")[2] for call in calls]


async def test_a_chart_installs_upgrades_goes_quiet_and_is_removed(world):
    await world.enable_defaults()
    members, bundle = (world.m1, world.m2), world.system(kinds.BUNDLE, "shop")
    hooks_and_app = ["shop-migrate", "shop-web", "shop-announce"]
    for site in members:
        world.defer(site(kinds.CRD, PLAN.name).delete)
    for version in (1, 2):
        await release(world, version)
        for site in members:
            for name in ("shop-migrate", "shop-announce"):
                await site(kinds.JOB, name).gone()
            assert image_of(await site(kinds.DEPLOYMENT, "shop-web").get()) == f"shop:{version}"
            assert (await site(PLAN, "shop").get())["spec"] == {"version": version}
            assert [name for name in written(site) if name in hooks_and_app] == hooks_and_app
        await world.quiet()

    await world.restart()
    await world.stays_quiet()
    await bundle.ready()

    definition = await world.m1(kinds.CRD, PLAN.name).get()
    await bundle.delete()
    await bundle.gone()
    for site in members:
        for kind, name in [
            (kinds.DEPLOYMENT, "shop-web"),
            (kinds.SERVICE, "shop"),
            (kinds.SERVICE_ACCOUNT, "shop"),
            (kinds.CLUSTER_ROLE, "shop:plans"),
            (BINDING, "shop:plans"),
            (PLAN, "shop"),
        ]:
            assert not await site(kind, name).get()
    kept = await world.m1(kinds.CRD, PLAN.name).get()
    assert (uid(kept), label_of(kept)) == (uid(definition), None)
