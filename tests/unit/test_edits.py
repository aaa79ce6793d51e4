"""The decisions behind an edit: what a refusal means, what is applied, and what is drift."""

import time

import pytest

from federation.api.kinds import Ref
from federation.policy.changes import changed_fields
from federation.policy.defaults import as_applied
from federation.policy.draft import Draft
from federation.policy.fields import parts_of, spelled
from federation.policy.managed_fields import FieldManagers
from federation.policy.refusals import Refusal, needs_new_object
from federation.policy.unreadable import unreadable
from hack.tools.walk import oracle


def invalid(field, words, prefix=""):
    return Refusal(422, "Invalid", f"{prefix}{field}: {words}", [(field, words)])


def quota(requested, used, limited):
    words = f"exceeded quota: q, requested: {requested}, used: {used}, limited: {limited}"
    return Refusal(403, "Forbidden", f'things "it" is forbidden: {words}')


IMMUTABLE = invalid("value", "Forbidden: may not be changed in an update.")
OWN_WORDS = invalid("spec.size", "it can only grow")
QUOTA = quota("pods=1", "pods=3", "pods=3")
WEBHOOK = 'admission webhook "a" denied the request: '


@pytest.mark.parametrize(
    ("kind", "update", "create", "recreated"),
    [
        ("Thing", IMMUTABLE, None, True),
        ("Thing", IMMUTABLE, QUOTA, True),
        ("Thing", IMMUTABLE, quota("count/a.b=1", "count/a.b=1", "count/a.b=1"), True),
        ("Thing", IMMUTABLE, quota("pods=1", "pods=0", "pods=0"), False),
        ("Thing", IMMUTABLE, quota("pods=1", "pods=5", "pods=3"), False),
        ("Thing", IMMUTABLE, quota("requests.cpu=1", "requests.cpu=2", "requests.cpu=2"), False),
        ("Thing", IMMUTABLE, quota("cpu=1", "cpu=2", "cpu=2"), False),
        ("PersistentVolumeClaim", IMMUTABLE, QUOTA, False),
        ("Thing", IMMUTABLE, invalid("spec.size", "must be positive"), False),
        ("Thing", IMMUTABLE, Refusal(403, "Forbidden", f"{WEBHOOK}no new ones"), False),
        ("Thing", IMMUTABLE, invalid("spec.clusterIP", "provided IP is already allocated"), True),
        ("Thing", IMMUTABLE, Refusal(403, "Forbidden", "User cannot create resource"), False),
        ("Thing", IMMUTABLE, Refusal(403, "Forbidden", 'violates PodSecurity "baseline"'), False),
        ("Thing", IMMUTABLE, Refusal(500, "InternalError", "failed calling webhook"), False),
        ("Thing", IMMUTABLE, Refusal(429, "TooManyRequests", ""), False),
        ("Thing", IMMUTABLE, Refusal(404, "HTTP 404", ""), False),
        ("Thing", OWN_WORDS, None, True),
        ("Thing", OWN_WORDS, QUOTA, False),
        ("PersistentVolumeClaim", OWN_WORDS, None, False),
        ("Thing", invalid("status.storedVersions[0]", "must appear in spec"), None, False),
        ("Thing", Refusal(400, "", f"{WEBHOOK}spec.size is immutable"), None, True),
        ("Thing", invalid("spec", "there is a freeze", WEBHOOK), None, False),
        ("Thing", QUOTA, None, False),
    ],
)
def test_a_copy_is_recreated_only_if_that_is_known_to_help(kind, update, create, recreated):
    assert needs_new_object(Ref(kind, "", "it"), update, create) == recreated


@pytest.mark.parametrize(
    ("body", "message", "field"),
    [
        ({"hard": {"a": "1Gi", "b": "1mi", "c": 1e3}}, "parse quantity's suffix", "hard.b"),
        ({"v": [{"emptyDir": {"sizeLimit": "1GB"}}]}, "quantities", "v[0].emptyDir.sizeLimit"),
        ({"limits": {"cpu": 0.5}, "port": 80.5}, "cannot convert float64 to int32", "port"),
        ({"paused": True, "maxSurge": True}, "bool into Go value of type int32", "maxSurge"),
        ({"data": {"a": "MQ==\n", "b": "MQ"}}, "illegal base64 data", "data.b"),
        ({"kind": "ConfigMap", "data": {"a": "!"}, "caBundle": "!"}, "base64", "caBundle"),
        ({"creationTimestamp": "now"}, "parsing time", "creationTimestamp"),
    ],
)
def test_an_unreadable_value_is_found(body, message, field):
    assert unreadable(body, message).partition(": must be ")[0] == field


@pytest.mark.parametrize("blank", ["", None, "Cg==", "IA=="])
def test_no_placeholder_for_a_ca_is_applied(blank):
    def conversion(config):
        return {"spec": {"conversion": {"webhook": {"clientConfig": config}}}}

    for kind, around in {
        "APIService.apiregistration.k8s.io": lambda config: {"spec": config},
        "CustomResourceDefinition.apiextensions.k8s.io": conversion,
        "MutatingWebhookConfiguration.admissionregistration.k8s.io": lambda config: {
            "webhooks": [{"clientConfig": config}]
        },
    }.items():
        assert as_applied(kind, around({"caBundle": blank, "a": 1})) == around({"a": 1})
        for meant in ("Y2E=", "not base64", 5):
            assert as_applied(kind, around({"caBundle": meant})) == around({"caBundle": meant})


def entry(manager, second, *keys, operation="Update"):
    fields = {"f:data": {".": {}} | {f"f:{key}": {} for key in keys}}
    time = f"2026-01-01T00:00:0{second}Z"
    return {"manager": manager, "operation": operation, "time": time, "fieldsV1": fields}


@pytest.mark.parametrize(
    ("others", "drift"),
    [
        ([entry("kubectl-edit", 4, "a"), entry("kubectl-patch", 5, "b")], ()),
        ([entry("kubectl-edit", 6, "a", "ours")], ("data.a",)),
        ([entry("kubectl-edit", 6, "a"), entry("operator", 7, "a", "b")], ()),
        ([entry("kubectl-client-side-apply", 6, "a")], ()),
        ([entry("kubectl-annotate", 6, "kubefed.io/keep")], ()),
    ],
)
def test_without_a_record_only_what_is_newer_than_our_write_is_drift(others, drift):
    owners = FieldManagers([entry("federation", 5, "ours", operation="Apply"), *others])
    assert owners.summary(()).drift == FieldManagers(owners.tidied()).summary(()).drift == drift


def test_reclaiming_an_earlier_template_disowns_nothing():
    managers = FieldManagers(
        [entry("federation", 5, "later", operation="Apply"), entry("kubectl-edit", 6, "a", "b")]
    )
    tidied = FieldManagers(managers.tidied(reclaimed={"data": {"a": "1"}}))
    assert tidied.ours["f:data"].keys() - {"."} == {"f:later", "f:a"}
    assert tidied.theirs["f:data"].keys() - {"."} == {"f:b"}


@pytest.mark.parametrize("ours", [None, {}, {"f:a": None}, {"f:a": {"f:b": {}}}])
@pytest.mark.parametrize("theirs", [None, {"f:a": None}, {"f:a": {"f:c": None}}])
def test_field_sets_that_were_cut_at_the_depth_limit_read_as_ending_there(ours, theirs):
    def summary(one, other):
        sets = {"federation": one, "kubectl-edit": other}
        return FieldManagers(
            [
                entry(name, len(name) % 10 + 1) | {"fieldsV1": {"f:spec": s}}
                for name, s in sets.items()
            ]
        ).summary(())

    def whole(cut):
        return {key: whole(inner) for key, inner in (cut or {}).items()}

    assert summary(ours, theirs).drift == summary(whole(ours), whole(theirs)).drift


@pytest.mark.parametrize(
    ("cause", "suspects"),
    [
        ("", ["spec.extra"]),
        ("spec.size", ["spec.extra"]),
        ("metadata.labels", ["metadata.labels.theirs"]),
    ],
)
def test_others_labels_are_suspected_of_a_clash_only_if_the_server_names_them(cause, suspects):
    body = {"metadata": {"labels": {"ours": "1"}}, "spec": {"size": 1}}
    found = {"metadata": {"labels": {"ours": "1", "theirs": "1"}}, "spec": {"extra": 1}}
    theirs = {"f:metadata": {"f:labels": {"f:theirs": {}}}, "f:spec": {"f:extra": {}}}
    draft = Draft(body, found, FieldManagers([{"manager": "operator", "fieldsV1": theirs}]), ())
    draft.patch(())
    assert [spelled(path) for path in draft.suspects([cause])] == suspects


def test_a_long_value_is_judged_in_one_pass():
    body = {"limits": {"cpu": "1" * 1_000_000 + "!"}}  # A scan per digit would outlast the timeout.
    assert unreadable(body, "quantities").startswith("limits.cpu: must be")


def test_one_and_true_are_different_values():
    before, after = ({"metadata": {}, "spec": {"a": [value], "b": 1}} for value in (1, True))
    assert changed_fields(before, after) == ["spec.a[0]"]


@pytest.mark.parametrize(
    ("named", "created", "copy", "differs"),
    [
        ({}, {"clusterIP": "10.0.0.1"}, {"clusterIP": "10.0.0.2"}, False),
        ({}, {"clusterIP": "10.0.0.1"}, {"clusterIP": "None"}, True),
        ({"nodePort": 1}, {"nodePort": 1}, {"nodePort": 2}, True),
        ({}, {"imagePullPolicy": "Always"}, {"imagePullPolicy": "Never"}, True),
        ({}, {}, {"env": [{"name": "foreign-1"}]}, False),
        ({}, {}, {"emptyDir": {}}, True),
        ({"a": 1}, {"a": 1}, {"a": True}, True),
    ],
)
def test_the_walks_oracle_allows_only_what_the_promise_does(named, created, copy, differs):
    objects = ({"metadata": {}, "spec": spec} for spec in (named, created, copy))
    assert bool(oracle.differences(*objects)) == differs


def test_items_are_matched_by_their_keys_also_where_they_leave_a_default_out():
    def key(port, protocol):
        return f'k:{{"port":{port},"protocol":"{protocol}"}}'

    known = {key(port, protocol): {} for port in range(10_000) for protocol in ("UDP", "TCP")}
    began = time.thread_time()
    parts = parts_of([{"port": port} for port in range(10_000)], known)
    assert [found for found, _ in parts] == [key(port, "TCP") for port in range(10_000)]
    assert time.thread_time() - began < 2
    assert parts_of([{"a": 1}], {'k:{"a":1,"b":"default"}': {}})[0][0] == 'k:{"a":1,"b":"default"}'
