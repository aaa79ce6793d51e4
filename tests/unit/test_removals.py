import pytest

from federation.api.federated import Federated, FederatedStatus
from federation.api.kinds import CONFIG_MAP, DEPLOYMENT, Ref
from federation.api.meta import Metadata
from federation.api.placement import NamedCluster, Placement
from federation.api.reasons import Code
from federation.policy.marks import Marks, marks_of, own_finalizers
from federation.policy.namespaces import NamespacePlacement
from federation.policy.observed import Live
from federation.policy.orders import Cause, Order, Trouble
from federation.policy.placement import Member
from federation.policy.plan import PlanInputs, plan
from federation.policy.removals import BEING_DELETED, Claim, Fate, heirs_among, next_removal
from federation.policy.render import Copy
from federation.policy.subjects import Single
from federation.sync.claims import ClaimIndex
from tests.support.objects import EVERYWHERE, override

MAP, VOLUME = Ref("ConfigMap", "shop", "a"), Ref("PersistentVolumeClaim", "shop", "a")
GRANT = Ref("RoleBinding.rbac.authorization.k8s.io", "shop", "a")
PAUSED, WAIT = Trouble(Code.PAUSED, ""), Trouble(Code.REMOVAL_HELD, "")
EARLY, LATE = "2026-01-01T00:00:00Z", "2026-01-02T00:00:00Z"


def bundle(namespace, name="b"):
    return Ref("FederatedBundle.core.kubefed.io", namespace, name)


HEIR = Claim(bundle("shop"), 1, None)
PENDING = {"pending": {MAP: 0}}
REMOVALS = {
    "an unwanted copy is deleted": (MAP, {}, {}, {}, Fate.DELETE),
    "an unlabelled one is not ours": (MAP, {"label": None}, {}, {}, Fate.GONE),
    "nor is a derived one": (MAP, {"derived": True}, {}, {"heir": HEIR}, Fate.GONE),
    "nor another owner's": (MAP, {}, {}, {"rival": bundle("x")}, Fate.GONE),
    "keep releases": (MAP, {"keep": True}, {}, {}, Fate.RELEASE),
    "an heir beats keep": (MAP, {"keep": True}, {}, {"heir": HEIR}, Fate.HAND_OVER),
    "an heir beats orphaning": (MAP, {}, {"release": True}, {"heir": HEIR}, Fate.HAND_OVER),
    "an heir beats the brake": (MAP, {}, {}, {"heir": HEIR, "wait": WAIT}, Fate.HAND_OVER),
    "a pause beats an heir": (MAP, {}, {"hold": PAUSED}, {"heir": HEIR}, PAUSED),
    "the brake holds a release": (MAP, {"keep": True}, {}, {"wait": WAIT}, WAIT),
    "a shelter is released": (MAP, {}, {}, {"sheltering": True}, Fate.RELEASE),
    "a terminating copy is awaited": (MAP, {"deleting": True}, {}, {"heir": HEIR}, BEING_DELETED),
    "unless it is protected": (MAP, {"deleting": True}, {}, {"protected": True}, Fate.RELEASE),
    "or we block it": (MAP, {"deleting": True, "finalizers": ("a",)}, {}, {}, Fate.UNBLOCK),
    "what the spec wants waits for its stage": (MAP, {}, PENDING, {"heir": HEIR}, Fate.STAY),
    "a rollback takes what it made": (
        *(MAP, {"created": LATE}, PENDING | {"undone_since": LATE}, {}, Fate.DELETE),
    ),
    "and spares what is older": (
        *(MAP, {"created": EARLY}, PENDING | {"undone_since": LATE}, {}, Fate.STAY),
    ),
    "data waits for the revision": (VOLUME, {}, {"keeps_data": True}, {}, Fate.STAY),
    "but passes to an heir": (VOLUME, {}, {"keeps_data": True}, {"heir": HEIR}, Fate.HAND_OVER),
    "or stays claimed": (VOLUME, {}, {"keeps_data": True}, {"rival": bundle("x")}, Fate.STAY),
    "other kinds do not wait": (MAP, {}, {"keeps_data": True}, {}, Fate.DELETE),
}


@pytest.mark.parametrize(("ref", "live", "order", "facts", "fate"), REMOVALS.values(), ids=REMOVALS)
def test_the_fate_of_a_copy_that_is_let_go(ref, live, order, facts, fate):
    found = next_removal(ref, Live("uid", "1", "f", **live), Order(1, True, **order), **facts)
    assert found == fate


@pytest.mark.parametrize(
    ("ref", "owner", "heir", "inherits"),
    [
        pytest.param(MAP, "shop", "system", True, id="a tenant's copy waits for the admin"),
        pytest.param(MAP, "system", "system", True, id="so does the admin's"),
        pytest.param(MAP, "system", "shop", False, id="the admin's waits for no tenant"),
        pytest.param(VOLUME, "system", "shop", True, id="unless it is data"),
        pytest.param(GRANT, "system", "system", False, id="access waits for nobody"),
    ],
)
def test_whether_an_heir_that_waits_inherits(ref, owner, heir, inherits):
    waiting = Claim(bundle(heir, "heir"), 1, None)
    able = waiting._replace(copy=Copy(ref, "", {}))
    found = heirs_among([waiting, able], ref, bundle(owner), "system")
    assert found == [able] + [waiting] * inherits


def entry(manager, *fields):
    known = {
        "label": {"f:labels": {"f:kubefed.io/managed": {}}},
        "owner": {"f:annotations": {"f:kubefed.io/owner": {}}},
        "parent": {"f:ownerReferences": {}},
    }
    written = {key: value for field in fields for key, value in known[field].items()}
    return {"manager": manager, "fieldsV1": {"f:metadata": written}}


@pytest.mark.parametrize(
    ("entries", "marks"),
    [
        ([entry("federation", "label", "owner", "parent")], Marks(bundle=bundle("shop"))),
        ([entry("kubectl-create", "label", "owner", "parent")], Marks(bundle=bundle("shop"))),
        ([], Marks(bundle=bundle("shop"))),
        ([entry("script", "label", "owner")], Marks(bundle=bundle("shop"), vouched=False)),
        ([entry("kube-controller-manager", "label", "owner")], Marks(derived=True)),
        ([entry("manager", "label", "owner")], Marks(derived=True)),
        ([entry("PrometheusOperator", "label", "owner")], Marks(derived=True)),
        ([entry("controller-manager", "label", "owner", "parent")], Marks(derived=True)),
        ([entry("helm", "label", "owner")], Marks(bundle=bundle("shop"))),
        ([entry("helm-controller", "label", "owner")], Marks(bundle=bundle("shop"))),
        ([entry("helm-operator", "label", "owner")], Marks(derived=True)),
        ([entry("velero-server", "label", "owner")], Marks(bundle=bundle("shop"))),
        ([entry("velero-server", "label", "owner", "parent")], Marks(derived=True)),
        ([entry("cert-manager", "label", "owner"), entry("federation", "label")], Marks()),
    ],
)
def test_whose_marks_they_are(entries, marks):
    annotations = {"kubefed.io/owner": "shop/b"}
    found = marks_of({"namespace": "shop", "annotations": annotations, "managedFields": entries})
    assert found == marks


def test_kubefeds_copy_is_ours_also_once_a_controller_has_adopted_it():
    entries = [entry("controller-manager", "label"), entry("operator", "parent")]
    assert marks_of({"managedFields": entries}) == Marks()


def test_only_finalizers_that_we_applied_are_ours_and_never_those_that_protect_data():
    names = ["a.io/ours", "kubernetes.io/pvc-protection"]
    fields = {"f:metadata": {"f:finalizers": {f'v:"{name}"': {} for name in names}}}
    metadata = {"finalizers": [*names, "b.io/theirs"]}
    metadata["managedFields"] = [{"manager": "federation", "fieldsV1": fields}]
    assert own_finalizers(metadata) == ("a.io/ours",)


def test_the_index_finds_a_kind_without_a_namespace_under_any_that_a_bundle_gave_it():
    index, role = ClaimIndex(), Ref("ClusterRole", "", "r")
    index.record(bundle("s", "one"), [MAP, role._replace(namespace="x")])
    index.record(bundle("s", "two"), [MAP._replace(namespace="y"), role._replace(namespace="y")])
    assert (len(index.bundles_for(role)), index.bundles_for(MAP)) == (2, {bundle("s", "one")})
    index.record(bundle("s", "one"), [])
    assert (index.bundles_for(role), index.bundles_for(MAP)) == ({bundle("s", "two")}, set())


ONLY_M1 = NamespacePlacement(Placement(clusters=(NamedCluster(name="m1"),)))


def planned(kind, spec, annotations=None, **inputs):
    metadata = Metadata(name="f", namespace="ns", annotations=annotations or {})
    obj = Federated(metadata, {"placement": EVERYWHERE} | spec, FederatedStatus())
    return plan(obj, Single(kind), PlanInputs({n: Member(n) for n in ("m1", "m2")}, **inputs))


@pytest.mark.parametrize("scheduled", ['"m1":1', '"m1":1,"m2":1'])
def test_a_bad_selector_behind_a_schedule_still_gives_a_plan_under_the_brake(scheduled):
    selector = {"matchExpressions": [{"key": "a", "operator": "in", "values": ["b"]}]}
    made = planned(
        DEPLOYMENT,
        {"placement": {"clusterSelector": selector}, "template": {"spec": {}}},
        {"kubefed.io/scheduled-replicas": f'{{"replicas":{{{scheduled}}}}}'},
        holders=frozenset(["m2"]),
        namespace=ONLY_M1,
    )
    assert made.orders["m1"].copies and isinstance(made.orders["m2"].cause, Cause)


def test_a_broken_object_claims_its_copy_only_where_its_namespace_is_placed():
    holders = frozenset(["m1", "m2"])
    made = planned(CONFIG_MAP, {"paused": "maybe"}, holders=holders, namespace=ONLY_M1)
    assert [name for name, order in made.orders.items() if order.wanted] == ["m1"]


def marked(key, value="true"):
    return {"template": {"metadata": {"annotations": {key: value}}}}


@pytest.mark.parametrize(
    ("spec", "annotations", "words"),
    [
        ({"template": {"metadata": {"lables": {}}}}, {}, "metadata.lables is no field"),
        (marked("kubefed.io/kep"), {}, "kubefed.io/kep has no effect"),
        (marked("kubefed.io/keep", "yes"), {}, 'only as "true"'),
        ({}, {"kubefed.io/keep": "true"}, "put it on the template"),
        ({"overrides": [override("m3")]}, {}, "names m3"),
        ({"overrides": [override("m1", {"path": "/metadata/label"})]}, {}, "label is no field"),
    ],
)
def test_a_slip_that_would_do_nothing_gets_one_warning(spec, annotations, words):
    ((_, message),) = planned(CONFIG_MAP, spec, annotations).warnings
    assert words in message


def test_a_sound_spec_gets_no_warning():
    spec = marked("kubefed.io/keep") | {"overrides": [override("m1"), override({})]}
    assert planned(CONFIG_MAP, spec).warnings == ()
