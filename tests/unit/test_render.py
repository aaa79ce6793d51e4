import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from federation.api import kinds
from federation.api.federated import Federated, FederatedStatus, Operation
from federation.api.meta import Invalid, Metadata
from federation.policy.overrides import patched
from federation.policy.placement import Member
from federation.policy.plan import PlanInputs, plan
from federation.policy.subjects import Single
from tests.support.objects import EVERYWHERE, override
from tests.support.strategies import json_values, words

DOCUMENT = {"map": {"a": 1, "x/y~": 2}, "list": [1, 2]}


@pytest.mark.parametrize(
    ("op", "path", "changed"),
    [
        pytest.param("", "/map/a", {"map": {"a": 9, "x/y~": 2}}, id="no op means replace"),
        pytest.param("replace", "/new", {"new": 9}, id="replace sets a missing key"),
        pytest.param("remove", "/map/x~1y~0", {"map": {"a": 1}}, id="escapes"),
        pytest.param("add", "/list/-", {"list": [1, 2, 9]}, id="append"),
        pytest.param("add", "/list/2", {"list": [1, 2, 9]}, id="add at the length"),
        pytest.param("add", "/list/0", {"list": [9, 1, 2]}, id="insert"),
        pytest.param("add", "/list/-1", {"list": [1, 2, 9]}, id="add at -1 appends"),
        pytest.param("replace", "/list/-1", {"list": [1, 9]}, id="negative counts from the end"),
        pytest.param("remove", "/list/0", {"list": [2]}, id="remove an item"),
    ],
)
def test_an_operation(op, path, changed):
    assert patched(DOCUMENT, [Operation(op=op, path=path, value=9)]) == DOCUMENT | changed


@pytest.mark.parametrize(
    ("op", "path"),
    [
        ("add", "/no/parent"),
        ("add", "/list/3"),
        ("replace", "/list/2"),
        ("replace", "/list/-"),
        ("replace", "/list/-3"),
        ("remove", "/map/missing"),
        ("replace", "/map/a/deeper"),
        ("replace", "map.a"),
        ("replace", ""),
    ],
)
def test_an_operation_that_cannot_apply(op, path):
    with pytest.raises(Invalid, match=f"cannot {op} {path}"):
        patched(DOCUMENT, [Operation(op=op, path=path)])


def order_for(template, *operations, kind=kinds.CONFIG_MAP, **spec):
    spec |= {
        "template": template,
        "placement": EVERYWHERE,
        "overrides": [override("m", *operations)],
    }
    metadata = Metadata(name="f", namespace="ns", generation=1)
    obj = Federated(metadata=metadata, spec=spec, status=FederatedStatus())
    return plan(obj, Single(kind), PlanInputs({"m": Member("m")})).orders["m"]


def test_a_copy_takes_its_identity_from_the_object_and_drops_what_servers_own():
    metadata = {"name": "x", "namespace": "y", "uid": "u", "resourceVersion": "7"}
    metadata |= {
        "managedFields": [{}],
        "finalizers": ["a/b"],
        "labels": {"kubefed.io/managed": "no"},
    }
    (rendered,) = order_for({"kind": "Secret", "metadata": metadata, "status": {}}).copies
    assert rendered.body == {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "f", "namespace": "ns", "labels": {"kubefed.io/managed": "true"}},
    }


@pytest.mark.parametrize(
    ("operations", "words"),
    [
        ([{"path": "/kind", "value": "ConfigMap"}], "cannot be overridden"),
        ([{"path": "/metadata", "value": {"name": "f", "namespace": "other"}}], "cannot change"),
        ([{"path": "/apiVersion", "value": "apps/v1"}], "apiVersion must be"),
        ([{"path": "/apiVersion", "value": "/../v1"}], "apiVersion must be"),
        ([{"path": "/a"}, {"path": "/a"}], "more than once"),
        ([{"path": f"/k{n}"} for n in range(1001)], "the limit is 1000"),
    ],
)
def test_overrides_cannot_redirect_a_copy_or_pass_the_limit(operations, words):
    failure = order_for({}, *operations).failure
    assert failure.code == "ApplyOverridesFailed" and words in failure.message


def test_an_override_may_pick_another_version_of_the_group():
    order = order_for({}, {"path": "/apiVersion", "value": "apps/v2"}, kind=kinds.DEPLOYMENT)
    assert order.copies[0].body["apiVersion"] == "apps/v2"


def test_the_digest_follows_content_and_not_the_order_of_keys():
    first, same, other = (
        {"data": d} for d in ({"a": "1", "b": "2"}, {"b": "2", "a": "1"}, {"a": "1"})
    )
    assert order_for(first).digest == order_for(same).digest != order_for(other).digest


operations = st.fixed_dictionaries(
    {
        "op": st.sampled_from(["", "add", "remove", "replace"]),
        "path": st.lists(words, max_size=3).map(lambda parts: "".join(f"/{p}" for p in parts)),
        "value": json_values(),
    }
)


@given(
    st.dictionaries(words, json_values(), max_size=4),
    st.lists(operations, max_size=3),
    st.sampled_from([kinds.SECRET, kinds.SERVICE, kinds.SERVICE_ACCOUNT, kinds.DEPLOYMENT]),
)
def test_any_spec_gives_the_right_object_or_a_message_and_is_never_changed(template, ops, kind):
    before = copy.deepcopy((template, ops))
    order = order_for(template, *ops, kind=kind)
    assert (template, ops) == before
    if order.failure:
        assert order.failure.message and order.failure.stalled
    else:
        body = order.copies[0].body
        identity = body["kind"], body["metadata"]["namespace"], body["metadata"]["name"]
        assert identity == (kind.kind, "ns", "f")
