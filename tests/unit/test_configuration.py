import pytest

from federation.admin.errors import Failure
from federation.api import crds, kinds
from federation.api.kubefed_config import settings_from
from federation.api.meta import Invalid
from federation.api.settings import Settings
from federation.api.typeconfig import FederatableType
from federation.cli.configuration import load_settings
from federation.cli.endpoints import address
from federation.kube.documents import BadFile
from federation.policy.changes import changed_fields

STORED = {
    "scope": "Namespaced",
    "controllerDuration": {"availableDelay": "20s", "unavailableDelay": "1m0s"},
    "leaderElect": {"leaseDuration": "30s", "retryPeriod": "5s", "resourceLock": "configmaps"},
    "clusterHealthCheck": {"period": "20s", "failureThreshold": 5},
    "syncController": {"maxConcurrentReconciles": 1, "adoptResources": "Disabled"},
    "featureGates": [{"name": "PushReconciler", "configuration": "Enabled"}],
}


def test_without_a_kubefedconfig_or_a_file_the_defaults_hold():
    assert settings_from(None, {}) == Settings()


def test_a_kubefedconfig_gives_settings_but_not_its_concurrency():
    settings = settings_from(STORED, {})
    assert (settings.scope, settings.adopt_resources) == ("Namespaced", False)
    assert settings.leader_elect.in_seconds == (30, 10, 5)
    assert settings.concurrency == Settings().concurrency


def test_each_key_of_the_file_wins_even_at_its_default():
    settings = settings_from(STORED, {"scope": "Cluster", "clusterHealthCheck": {"period": "10s"}})
    check = settings.cluster_health_check
    assert (settings.scope, check.period, check.failure_threshold) == ("Cluster", "10s", 5)
    assert not settings.adopt_resources


@pytest.mark.parametrize(
    ("stored", "file", "words"),
    [
        ({"leaderElect": {"leaseDuration": "5s"}}, {}, "must exceed renewDeadline"),
        ({}, {"leaderElect": {"renewDeadline": "5s"}}, "must exceed renewDeadline"),
        ({"clusterHealthCheck": {"period": "0s"}}, {}, "above zero"),
        ({"featureGates": [{"name": "PushReconciler", "configuration": "Disabled"}]}, {}, "Push"),
    ],
)
def test_settings_that_cannot_work_are_refused(stored, file, words):
    with pytest.raises(Invalid, match=words):
        settings_from(STORED | stored, file)


async def test_a_kubefedconfig_can_come_from_a_file(tmp_path):
    stored, config = tmp_path / "kubefed.yaml", tmp_path / "config.yaml"
    stored.write_text("kind: KubeFedConfig\nspec:\n  scope: Namespaced\n  leaderElect:\n")
    config.write_text("concurrency: 3\nscope:\n")
    settings = await load_settings(None, "", config, stored)
    assert (settings.scope, settings.concurrency) == ("Namespaced", 3)
    stored.write_text("kind: KubeFedConfig\nspec:\n  scope: All\n")
    with pytest.raises(BadFile, match=r"kubefed\.yaml:3: spec\.scope"):
        await load_settings(None, "", config, stored)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [(":8080", ("", 8080)), ("localhost:1", ("localhost", 1)), ("[::1]:90", ("::1", 90))],
)
def test_addresses_are_spelled_as_in_go(text, wanted):
    assert address("--flag", text)[1:] == wanted


@pytest.mark.parametrize("text", ["8080", ":70000", "http://a:1", "::1:80", "a:"])
def test_a_malformed_address_names_its_flag(text):
    with pytest.raises(Failure, match="--flag takes"):
        address("--flag", text)


def test_a_schema_is_old_if_it_lacks_a_field_and_not_if_it_has_more():
    old, new = (crds.federated_crd(FederatableType(kinds.JOB)) for _ in range(2))
    del crds.root_schema(old)["properties"]["status"]["properties"]["clusters"]["items"][
        "properties"
    ]["ready"]
    assert crds.missing_field(old, new) == "status.clusters.ready"
    assert crds.missing_field(new, old) == ""


@pytest.mark.parametrize(
    ("before", "after", "wanted"),
    [
        ({"status": {"a": 1}}, {"metadata": {"generation": 2, "managedFields": [{}]}}, []),
        (
            {"data": {"a": "1", "b": "2"}},
            {"data": {"a": "2", "c": ""}},
            ["data.a", "data.b", "data.c"],
        ),
        ({"ports": [{"n": 1}, {"n": 2}]}, {"ports": [{"n": 1}, {"n": 3}]}, ["ports[1].n"]),
        ({"args": ["a"]}, {"args": ["a", "b"], "emptyDir": {}}, ["args", "emptyDir"]),
    ],
)
def test_changes_are_told_as_paths(before, after, wanted):
    assert changed_fields({"metadata": {}} | before, {"metadata": {}} | after) == wanted
