"""Of type configs that name one kind, the same one counts in whatever order they are listed."""

from itertools import permutations

import pytest

from federation.api import kinds
from federation.api.typeconfig import FederatableType, type_config
from federation.policy.type_configs import clashes, in_force, type_config_of

RUNNING = {"propagationController": "Running"}
STOPPED = {"propagationController": "NotRunning", "message": "cannot watch it"}
REFUSED = {"propagationController": "NotRunning", "message": "X is already the targetType of y"}


def config(plural, year=2030, status=None, kind="Widget", **spec):
    obj = type_config(FederatableType(kinds.define("v1", kind, plural)), "system")
    obj["metadata"]["creationTimestamp"] = f"{year}-01-01T00:00:00Z"
    return type_config_of(obj | {"spec": obj["spec"] | spec, "status": status})


AS_HOST_KIND = {"group": "types.kubefed.io", "version": "v1beta1", "scope": "Namespaced"}
AS_HOST_KIND |= {"kind": "FederatedWidget", "pluralName": "federateda"}


@pytest.mark.parametrize(
    ("configs", "refused", "enabled"),
    [
        ([config("a"), config("b", kind="Gadget")], "", "ab"),
        ([config("a"), config("b"), config("c")], "bc", "a"),
        ([config("a"), config("b", 2029)], "a", "b"),
        ([config("a", 2029), config("b", status=RUNNING)], "a", "b"),
        ([config("a", 2029, REFUSED), config("b", status=STOPPED)], "a", "b"),
        ([config("a", status=RUNNING), config("b", 2029, RUNNING)], "a", "b"),
        ([config("a", status=RUNNING, propagation="Disabled"), config("b")], "", "b"),
        ([config("a", propagation="Sometimes"), config("b")], "", "b"),
        ([config("a"), config("b", kind="Gadget", federatedType=AS_HOST_KIND)], "b", "a"),
    ],
)
def test_the_running_one_wins_and_then_the_older(configs, refused, enabled):
    for order in permutations(configs):
        assert "".join(sorted(clashes(order))) == refused
        specs = [spec for spec in in_force(order) if spec.propagation == "Enabled"]
        assert "".join(sorted(spec.target_type.name for spec in specs)) == enabled
