"""What a tenant writes gives a result or a clear error, soon, and stays in its namespace."""

import json
import time
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from federation.api import kinds, names
from federation.api.federated import Federated, FederatedStatus
from federation.api.meta import Metadata, parse
from federation.api.placement import Placement
from federation.api.scheduling import PreferenceSpec
from federation.api.settings import Settings
from federation.controllers import scheduling
from federation.kube import documents, errors, wire
from federation.kube.events import InvolvedObject, Recorder
from federation.kube.tasks import loops
from federation.policy.bundle import Bundle
from federation.policy.namespaces import NamespacePlacement
from federation.policy.placement import Member
from federation.policy.plan import PlanInputs, plan
from federation.policy.refusals import Refusal
from federation.policy.replicas import Load, distribute
from federation.policy.subjects import Single
from federation.sync.member.writer import refusal_of
from tests.support.objects import EVERYWHERE, on, override
from tests.support.strategies import json_values
from tests.support.world import until

MEMBERS = {"in": Member("in", annotations={"big": "x" * 200_000}), "out": Member("out")}
SINGLE, BUNDLE = Single(kinds.CONFIG_MAP), Bundle({"ConfigMap": True})


def planned(subject=SINGLE, annotations=None, **spec):
    metadata = Metadata(name="f", namespace="ns", annotations=annotations or {})
    obj = Federated(metadata, {"placement": EVERYWHERE} | spec, FederatedStatus())
    namespace = NamespacePlacement(parse(on("in"), Placement, ""))
    return plan(obj, subject, PlanInputs(MEMBERS, namespace=namespace))


junk = json_values()
texts = st.sampled_from(["a", "..", "a/b", "ns", "other", "", "${cluster.name}"])
requirements = st.fixed_dictionaries(
    {"key": texts, "operator": st.sampled_from(["In", "NotIn", "Exists", "in"])},
    optional={"values": st.lists(texts, max_size=2)},
)
selectors = junk | st.fixed_dictionaries({"matchExpressions": st.lists(requirements, max_size=2)})
operations = st.fixed_dictionaries(
    {
        "path": st.sampled_from(["/metadata", "/metadata/annotations", "/apiVersion", "/data"]),
        "value": junk | st.fixed_dictionaries({"name": texts, "namespace": texts}),
    }
)


@settings(max_examples=60)
@given(selectors)
def test_any_selector_selects_within_the_namespaces_placement_or_says_why_not(selector):
    made = planned(placement={"clusterSelector": selector})
    assert made.orders.keys() <= {"in"}
    assert made.orders or made.shortfall or made.problem.message


@settings(max_examples=100)
@given(texts, texts, texts, st.lists(operations, max_size=1), st.booleans())
def test_a_tenants_bundle_stays_in_its_namespace_or_says_why_not(name, ns, old, ops, substitute):
    change = override("in", *ops) | {"target": {"kind": "ConfigMap", "name": name}}
    forged = {
        names.INVENTORY: json.dumps([["ConfigMap", old, name, 0]]),
        names.SCHEDULE: json.dumps({"replicas": {"in": 1, "out": 1}}),
    }
    template = kinds.CONFIG_MAP.new(name, ns, spec={})
    made = planned(BUNDLE, forged, templates=[template], overrides=[change], substitute=substitute)
    (order,) = made.orders.values()
    assert order.copies or order.failure.message
    assert all(ref.namespace == "ns" and ref.name not in ("", "..", "a/b") for ref in order.refs)
    assert all(copy.body["metadata"]["namespace"] == "ns" for copy in order.copies)


SETTINGS = ["members", "scope", "clusterHealthCheck", "leaderElect", "requestTimeout", "period"]


@settings(max_examples=60)
@given(st.dictionaries(keys := st.sampled_from(SETTINGS), json_values(keys), max_size=2))
def test_any_value_under_a_known_key_gives_settings_or_a_clear_error(value):
    try:
        documents.only(documents.load(json.dumps(value).encode(), "f"), Settings, "f")
    except documents.BadFile as error:
        assert str(error).startswith("f:")


def many_operations():
    changes = [{"path": f"/data/{n}", "value": ""} for n in range(1000)]
    template = {"data": dict.fromkeys(map(str, range(100_000)), "")}
    assert planned(template=template, overrides=[override("in", *changes)]).orders["in"].copies


def many_overrides():
    assert planned(overrides=[{"clusterSelector": {}}] * 40_000).orders["in"].copies


def much_below_a_long_key():
    assert planned(template={"k" * 900_000: [0] * 60_000}, substitute=True).orders["in"].copies


def one_more_than_two_billion_replicas():
    spec = parse(
        {"targetKind": "FederatedDeployment", "totalReplicas": 2**31 - 1}, PreferenceSpec, ""
    )
    shares, _ = distribute(spec, {"a": Load(2**31 - 2)}, "")
    assert shares == {"a": 2**31 - 1}


def an_error_that_quotes_its_own_wording():
    causes = [{"message": '"' + '\\"' * 30_000}, {"message": "updates to " * 20_000}]
    body = {"message": "Invalid value: {" * 20_000, "details": {"causes": causes[::-1]}}
    refusal = refusal_of(errors.from_reply(422, json.dumps(body).encode()))
    assert refusal.words(secret=False) and not refusal.only_immutable


def a_deep_reply_with_an_unclosed_string():
    with suppress(errors.KubeError):
        wire.decode(b'{"a":' * 3000 + b'"' + b'\\"' * 50_000)


@pytest.mark.parametrize(
    "work",
    [
        many_operations,
        many_overrides,
        much_below_a_long_key,
        one_more_than_two_billion_replicas,
        an_error_that_quotes_its_own_wording,
        a_deep_reply_with_an_unclosed_string,
    ],
)
def test_no_input_takes_quadratic_time(work):
    began = time.thread_time()
    work()
    assert time.thread_time() - began < 2


def test_substitution_cannot_blow_a_template_up():
    made = planned(template={"data": {"a": "${cluster.annotations.big}" * 9}}, substitute=True)
    assert "limit of 1 MiB" in made.orders["in"].failure.message


def test_a_preference_with_an_unreadable_status_does_not_fail_the_shared_list():
    assert scheduling._reduce({"metadata": {"name": "f"}, "status": {"clusters": 1}}).metadata.name


def test_a_secrets_value_does_not_pass_for_a_field_path():
    causes = [(path, "") for path in ("hunter2", "data[hunter2]", "data[key]", "type")]
    words = Refusal(422, "Invalid", "", causes).about(
        kinds.Ref("Secret", "ns", "s"), {"data": {"key": ""}}
    )
    assert words == "Invalid: data[key], type"


async def test_a_flood_of_events_neither_drops_nor_delays_another_namespaces():
    recorder, sent = Recorder(None, "test"), []

    async def send(event):
        sent.append(event.subject.namespace)

    recorder._send = send
    for n, namespace in enumerate(["loud"] * 1100 + ["quiet"]):
        recorder.record(InvolvedObject("v1", "K", namespace, "f", str(n)), "Warning", "Failed", "")
    async with loops(recorder.run()):
        await until(lambda: len(sent) >= 2)
    assert sent[:2] == ["loud", "quiet"]
