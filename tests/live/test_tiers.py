"""Tiers and Spaces: from a template to the copies on a member, and through each change."""

import shutil
from pathlib import Path

import pytest

from federation.api import kinds, tiers
from federation.api.kinds import BUNDLE, CONFIG_MAP, NAMESPACE
from federation.kube import wire
from federation.kube.errors import ApiError
from federation.policy.tiers.revisions import tier_hash
from hack.tools.proxy import Gate, refuse
from tests.support.objects import condition, is_ready, says, uid
from tests.support.tiers import ROLE_BINDING, dev, go, parameters, role, settings, tier_spec
from tests.support.world import SYSTEM, until

AUTOSCALER = kinds.define("autoscaling/v1", "HorizontalPodAutoscaler")
QUOTA = kinds.define("v1", "ResourceQuota")
LABEL = tiers.hash_label("base")


class Platform:
    """Spaces get names of their own in each test, since their Namespaces outlast it."""

    def __init__(self, world):
        self.world, self.tier = world, world.system(tiers.TIER, "base")

    async def publish(self, spec, **templates):
        for name, template in templates.items():
            await self.template(name).create(spec=template)
        await self.tier.create(spec=spec)
        return await self.tier.ready()

    def template(self, name):
        return self.world.system(tiers.TEMPLATE, name)

    async def space(self, name, member="m1", **spec):
        handle = self.world.system(tiers.SPACE, f"{self.world.namespace}-{name}")
        handle.bundle = self.world.system(BUNDLE, tiers.bundle_name(handle.name))
        handle.dev = f"{handle.name}-dev"
        return await handle.create(spec={"tierName": "base", "targetCluster": member} | spec)

    async def bind(self, space, user, role="admin"):
        spec = {"space": space.name, "masterUserRecord": user, "spaceRole": role}
        return await self.world.system(tiers.BINDING, f"{space.name}-{user}").create(spec=spec)

    async def counts(self, **wanted):
        def fits(tier):
            found = tier["status"].get("spaces", {})
            shown = {key: n for key, n in found.items() if n and key != "total"}
            return is_ready(tier) and shown == wanted

        return await self.tier.until(fits)

    async def revisions(self):
        found = await self.world.host.client.items(tiers.REVISION.path(SYSTEM))
        return {revision["metadata"]["name"] for revision in found}

    async def wipe(self):
        await self.world.stop()
        for kind in tiers.KINDS:
            await self.world.wipe(kind, tiers.FINALIZER)
        await self.world.wipe(BUNDLE)


@pytest.fixture
async def platform(world):
    platform = Platform(world)
    yield platform
    await platform.wipe()


def hash_of(tier):
    return tier_hash(tuple(tier["status"]["revisions"].values()))


def label_of(space):
    return space["metadata"]["labels"].get(LABEL)


def member_writes(world):
    return [(site, call.method, call.path) for site, call in world.writes() if site != "host"]


async def test_a_change_reaches_only_the_copies_that_it_changes(world, platform):
    text = 'a "quote", a\nnewline, ${SPACE_NAME}, ${{SIZE}} and {{.SPACE_NAME}}'
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    scaler = AUTOSCALER.new("web", spec={"scaleTargetRef": target, "maxReplicas": "${{SIZE}}"})
    first = dev(settings(motd="${MOTD}"), settings("old"), scaler, MOTD="hello", SIZE="2")
    other = {"type": "more"} | go(settings("go", motd="{{.MOTD}}"))
    spec = tier_spec(cluster="more", roles=["admin"], MOTD="hi")
    tier = await platform.publish(spec, dev=first, more=other, admin=role())
    red = await platform.space("red")
    await platform.bind(red, "ada")
    await world.m1(ROLE_BINDING, "ada-admin", red.dev).until()
    found = await red.ready()
    assert label_of(found) == hash_of(tier)
    assert found["status"]["targetCluster"] == "m1"
    assert found["status"]["provisionedNamespaces"] == [{"name": red.dev, "type": "default"}]
    assert says(found, "Synced") == ("True", "Succeeded")
    await world.quiet()

    await platform.tier.edit(parameters=parameters(MOTD=text))
    tier = await platform.tier.ready()
    await red.until(lambda space: label_of(space) == hash_of(tier))
    copies = [world.m1(CONFIG_MAP, name, red.dev) for name in ("go", "settings")]
    assert [(await copy.get())["data"] for copy in copies] == [{"motd": text}] * 2
    assert sorted(member_writes(world)) == [("m1", "PATCH", copy.path) for copy in copies]

    # An edit in place moves status.revisions alone.
    scaled = uid(await world.m1(AUTOSCALER, "web", red.dev).get())
    second = dev(settings(motd="${MOTD}"), scaler | {"apiVersion": "autoscaling/v2"}, SIZE="3")
    second["template"]["objects"][0]["metadata"]["annotations"] = {"owner": "${SPACE_NAME}"}
    await platform.template("dev").edit(**second)
    edited = await platform.tier.until(lambda now: hash_of(now) != hash_of(tier))
    assert edited["metadata"]["generation"] == tier["metadata"]["generation"]
    await red.until(lambda space: label_of(space) == hash_of(edited))
    assert await world.m1(CONFIG_MAP, "old", red.dev).get() is None
    found = await world.m1(AUTOSCALER, "web", red.dev).get()
    assert (uid(found), found["spec"]["maxReplicas"]) == (scaled, 3)
    namespace = await world.m1(NAMESPACE, red.dev).get()
    assert namespace["metadata"]["annotations"]["owner"] == red.name
    published = set(edited["status"]["revisions"].values())
    await until(platform.revisions, published.__eq__)

    await copies[0].delete()
    await copies[1].patch(data={"motd": "drift"})
    for copy in copies:
        await copy.until(lambda obj: obj["data"] == {"motd": text})

    await platform.template("more").edit(**go(settings("go", motd="{{.MOTD | upper}}")))
    refused = await platform.tier.says("False", "UnableToEnsureRevisions")
    assert condition(refused, "Ready")["message"].startswith("more: templateObjects[0].data.motd: ")
    assert refused["status"]["revisions"] == edited["status"]["revisions"]
    assert await platform.revisions() == published


async def test_a_bad_revision_stops_survives_a_restart_and_is_healed_by_a_revert(world, platform):
    spec = tier_spec(roles=["admin"], KEY="good") | {"rollout": {"maxConcurrent": 2}}
    good = await platform.publish(spec, dev=dev(settings(**{"${KEY}": "x"})), admin=role())
    spaces = [await platform.space(f"s{n}", f"m{n % 2 + 1}") for n in range(6)]
    bindings = [await platform.bind(space, "ada") for space in (spaces[0], spaces[4])]
    granted = [world.m1(ROLE_BINDING, "ada-admin", space.dev) for space in (spaces[0], spaces[4])]
    for copy in granted:
        await copy.until()
    await platform.counts(current=6)

    async def reached():
        bundles = [await space.bundle.get() for space in spaces]
        return [at for at, bundle in enumerate(bundles) if "not a key" in str(bundle["spec"])]

    # The controller dies with one slot's write done and the other's under way.
    gate = world.host.proxy.when(lambda c: c.is_write and c.path == spaces[1].bundle.path, Gate())
    await platform.tier.edit(parameters=parameters(KEY="not a key"))
    await until(reached, [0].__eq__)
    await until(lambda: gate.caught)
    await world.stop()
    await world.host.proxy.restore()
    await world.start()
    tier = await platform.counts(failing=2, waiting=4)
    assert says(tier, "RolledOut") == ("False", "SpacesFailing")
    failing = await spaces[0].says("False", "UnableToProvision")
    assert "not a key" in condition(failing, "Ready")["message"]
    assert label_of(failing) == hash_of(good)

    # Revocation waits neither for a slot nor for a revision that works.
    for binding, copy in zip(bindings, granted, strict=True):
        await binding.delete()
        await copy.gone()
    await platform.counts(failing=2, waiting=4)
    assert await reached() == [0, 1]

    async def row(kind):
        return (await world.kubectl("get", kind, "-n", SYSTEM)).out.splitlines()[1].split()[:-1]

    # The revocations may yet pass through the counts.
    await until(lambda: row("tier"), ["base", "True", "6", "0", "0", "2", "4"].__eq__)
    await until(
        lambda: row("spaces"), [spaces[0].name, "base", "m1", "False", "UnableToProvision"].__eq__
    )

    await platform.tier.edit(parameters=parameters(KEY="good"))
    assert hash_of(await platform.counts(current=6)) == hash_of(good)
    assert await reached() == []
    world.forget_calls()
    await platform.tier.edit(parameters=parameters(KEY="better"))
    better = hash_of(await platform.counts(current=6))
    updating = set()
    for call in world.host.proxy.writes:
        name = call.path.rpartition("/")[2]
        if call.status == 200 and name.startswith("space-"):
            updating |= {name.removeprefix("space-")} if b"templates" in call.body else set()
        elif (
            call.status == 200 and name in updating and label_of(wire.decode(call.reply)) == better
        ):
            updating.remove(name)
        assert len(updating) <= 2
    assert not updating

    await world.quiet()
    await world.restart()
    await world.stays_quiet(4)


async def test_a_space_on_a_cordoned_member_goes_last_and_blocks_no_other(world, platform):
    template = dev(settings(motd="${MOTD}"), MOTD="one")
    await platform.publish(tier_spec(), dev=template)
    first, second = await platform.space("a", "m1"), await platform.space("b", "m2")
    await platform.counts(current=2)
    await world.member("m1").annotate("paused", "true")
    await world.quiet()
    await platform.tier.edit(parameters=parameters(MOTD="two"))
    await first.bundle.says("False", "Paused")
    await platform.counts(current=1, updating=1)
    moved = [call.path for call in world.host.proxy.writes if b'"templates"' in call.body]
    assert list(dict.fromkeys(moved)) == [second.bundle.path, first.bundle.path]

    # Now both are cordoned, and the one whose cordon ends first does not have the slot.
    await world.member("m2").annotate("paused", "true")
    await platform.tier.edit(parameters=parameters(MOTD="three"))
    await first.bundle.until(lambda bundle: "three" in str(bundle["spec"]))
    await world.member("m2").annotate("paused", None)
    await world.m2(CONFIG_MAP, "settings", second.dev).until(lambda c: c["data"]["motd"] == "three")
    await world.member("m1").annotate("paused", None)
    await platform.counts(current=2)


async def test_a_template_edit_from_1_to_true_reaches_the_space(world, platform):
    def holding(value):
        return dev(settings() | {"immutable": value})

    await platform.publish(tier_spec(), dev=holding(1))
    red = await platform.space("red")
    await red.says("False", "UnableToProvision")
    await platform.template("dev").edit(**holding(True))
    await red.bundle.until(lambda bundle: bundle["spec"]["templates"][1]["immutable"] is True)


async def test_spaces_change_tier_and_member_and_are_deleted(world, platform):
    await world.enable_defaults(kinds.CLUSTER_ROLE)
    shared = kinds.CLUSTER_ROLE.new(world.namespace, rules=[])
    world.defer(world.m1(kinds.CLUSTER_ROLE, world.namespace).delete)
    await platform.publish(tier_spec(roles=["admin"]), dev=dev(settings()), admin=role())
    renamed = {"type": "dev"} | go(NAMESPACE.new("{{.SPACE_NAME}}-work"))
    await platform.template("renamed").create(spec=renamed)
    await platform.template("shared").create(spec={"type": "shared"} | go(shared))
    other = await world.system(tiers.TIER, "other").create(spec=tier_spec(["renamed"], "shared"))
    mover, switcher, leaver = [await platform.space(name) for name in ("move", "switch", "leave")]
    for space in (mover, switcher, leaver):
        await space.ready()

    await mover.edit(targetCluster="m9")
    await mover.says("False", "UnableToRetarget")
    assert "deletionTimestamp" not in (await world.m1(NAMESPACE, mover.dev).get())["metadata"]
    for space in (mover, leaver):
        await space.edit(targetCluster="m2")
        assert (await space.says("False", "Retargeting"))["status"]["targetCluster"] == "m1"
    await leaver.delete()
    await leaver.says("False", "Terminating")
    await switcher.edit(tierName="other")
    owned = await world.m1(kinds.CLUSTER_ROLE, world.namespace).until()
    rival = await platform.space("rival", tierName="other")
    refused = await rival.says("False", "UnableToProvision")
    assert switcher.bundle.name in condition(refused, "Ready")["message"]
    assert await world.m1(kinds.CLUSTER_ROLE, world.namespace).get() == owned

    # A Space that was never ready has no hash label, and still holds its tier and revisions.
    await world.system(tiers.TIER, "slow").create(spec=tier_spec(roles=["admin"]))
    late = await platform.space("late", "m9", tierName="slow")
    await late.says("False", "UnableToProvision")
    slow = world.system(tiers.TIER, "slow")
    await slow.delete()
    held = set((await slow.says("False", "Terminating"))["status"]["revisions"].values())
    assert held <= await platform.revisions()
    await late.delete()
    await slow.gone()
    await until(platform.revisions, held.isdisjoint)

    assert (await mover.ready())["status"]["targetCluster"] == "m2"
    labels = (await switcher.ready())["metadata"]["labels"]
    assert LABEL not in labels and labels[tiers.hash_label("other")] == hash_of(await other.get())
    await leaver.gone()
    for site, name, exists in [
        (world.m1, mover.dev, False),
        (world.m2, mover.dev, True),
        (world.m1, switcher.dev, False),
        (world.m1, f"{switcher.name}-work", True),
        (world.m1, leaver.dev, False),
        (world.m2, leaver.dev, False),
    ]:
        assert bool(await site(NAMESPACE, name).get()) == exists, (site.name, name)


async def test_lost_revisions_and_failed_lists_revoke_only_what_was_revoked(world, platform):
    await platform.publish(tier_spec(roles=["admin"]), dev=dev(settings()), admin=role())
    parent = await platform.space("parent")
    child = await platform.space("child", parentSpace=parent.name)
    ada, _ = await platform.bind(parent, "ada"), await platform.bind(child, "ben")
    copies = [world.m1(ROLE_BINDING, f"{user}-admin", child.dev) for user in ("ada", "ben")]
    for copy in copies:
        await copy.until()
    await platform.counts(current=2)
    await world.quiet()
    await world.stop()
    world.host.proxy.when(lambda call: call.path.endswith("/spacebindings"), refuse(500))
    await world.start()
    await world.stays_quiet(3)

    await world.stop()
    await world.host.proxy.restore()
    for kind in (tiers.TEMPLATE, tiers.REVISION):
        await world.wipe(kind)
    await world.start()
    await ada.delete()
    await copies[0].gone()
    lost = await child.says("False", "UnableToProvision")
    assert "no TierTemplateRevision" in condition(lost, "Ready")["message"]
    assert await copies[1].get() and await world.m1(CONFIG_MAP, "settings", child.dev).get()

    await platform.template("admin").create(spec=role())
    await platform.template("dev").create(spec=dev(settings("new")))
    await platform.counts(current=2)
    assert await world.m1(CONFIG_MAP, "settings", child.dev).get() is None


async def test_a_restore_in_any_order_and_an_uninstall_change_no_copy(world, platform):
    await platform.publish(tier_spec(roles=["admin"]), dev=dev(settings()), admin=role())
    red = await platform.space("red")
    await platform.bind(red, "ada")
    await world.m1(ROLE_BINDING, "ada-admin", red.dev).until()
    await platform.counts(current=1)
    await world.quiet()
    client, ours = world.host.client, (*tiers.KINDS, BUNDLE)
    backup = {kind: await client.items(kind.path(SYSTEM)) for kind in ours}
    for order in [
        (tiers.REVISION, BUNDLE, tiers.SPACE, tiers.TIER, tiers.TEMPLATE, tiers.BINDING),
        (tiers.TEMPLATE, tiers.TIER, tiers.SPACE, tiers.BINDING),
    ]:
        await platform.wipe()
        await world.start()
        for kind in order:
            for obj in backup[kind]:
                meta = obj["metadata"]
                kept = {key: meta.get(key) for key in ("labels", "annotations")}
                await world.system(kind, meta["name"]).create(metadata=kept, spec=obj["spec"])
            await world.checks(1)
        await platform.counts(current=1)
        assert [call for _, call in world.writes() if call.method == "DELETE"] == []
    await world.quiet()

    world.reinstall = True
    for kind in (tiers.BINDING, tiers.SPACE):
        await world.host(kinds.CRD, kind.name).delete()
        await world.host(kinds.CRD, kind.name).gone()
        await world.checks(2)
    assert [call for _, call in world.writes() if f"/{tiers.GROUP}/" not in call.path] == []
    assert "deletionTimestamp" not in (await red.bundle.get())["metadata"]


async def test_the_schemas_refuse_what_cannot_work(bare):
    client, frozen = bare.host.client, bare.system(tiers.REVISION, "frozen")
    bare.defer(frozen.delete)
    await frozen.create(spec={"tierName": "base", "type": "dev"} | go(settings(a="1")))
    with pytest.raises(ApiError, match="is immutable"):
        await frozen.edit(**go(settings(a="2")))
    for kind, name, spec, problem in [
        (tiers.TEMPLATE, "it", role(), ""),
        (tiers.TEMPLATE, "it", {"type": "dev"}, "needs template or templateObjects"),
        (tiers.TIER, "t" * 53, tier_spec() | {"rollout": {"maxConcurrent": "25%"}}, ""),
        (tiers.TIER, "t" * 54, tier_spec(), "at most 53"),
        (tiers.TIER, "it", tier_spec() | {"rollout": {"maxConcurrent": 0}}, "maxConcurrent"),
        (tiers.TIER, "it", tier_spec() | {"rollout": {"maxConcurrent": "5"}}, "maxConcurrent"),
        (tiers.SPACE, "s" * 64, {}, "at most 63"),
    ]:
        creation = client.create(kind.path(SYSTEM), kind.new(name, spec=spec), dryRun="All")
        if not problem:
            await creation
            continue
        with pytest.raises(ApiError, match=problem):
            await creation


async def test_tier_apply_loads_the_example_and_replaces_what_it_loaded(world, platform, tmp_path):
    folder = shutil.copytree(Path(__file__).parents[2] / "config/tiers", tmp_path / "tiers")
    result = await world.command("tier", "apply", folder)
    assert (result.code, result.out) == (0, "tier team created\ntier team-large created\n")
    red = await platform.space("red", tierName="team-large")
    priority = kinds.define(
        "scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", namespaced=False
    )
    world.defer(world.m1(priority, f"team-{red.name}").delete)
    await red.ready()
    assert (await world.m1(priority, f"team-{red.name}").get())["value"] == 100

    await world.quiet()
    await world.system(tiers.TIER, "team-large").edit(parameters=parameters(MEMORY="1Gi"))
    quota = world.m1(QUOTA, "compute", red.dev)
    await quota.until(lambda found: found["spec"]["hard"] == {"limits.memory": "1Gi"})
    await world.checks(2)
    assert member_writes(world) == [("m1", "PATCH", quota.path)]

    source = folder / "team/ns_dev.yaml"
    source.write_text(source.read_text().replace("name: compute", "name: memory"))
    assert (
        await world.command("tier", "apply", folder / "team-large")
    ).out == "tier team-large updated\n"
    quota = await world.m1(QUOTA, "memory", red.dev).until()
    assert quota["spec"]["hard"] == {"limits.memory": "32Gi"}
    assert len(await world.host.client.items(tiers.TEMPLATE.path(SYSTEM))) == 6
