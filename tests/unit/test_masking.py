import pytest

from federation.admin.masking import masked, masked_spec
from federation.api.kinds import CONFIG_MAP, SECRET


def test_only_values_that_differ_are_marked():
    old = {"type": "Opaque", "data": {"same": "a", "changed": "b", "gone": "c"}}
    new = {"type": "Opaque", "data": {"same": "a", "changed": "d"}}
    assert masked(old, new, "before") == {
        "type": "Opaque",
        "data": {"same": "***", "changed": "*** (before)", "gone": "***"},
    }


@pytest.mark.parametrize(
    "secret",
    [
        {"stringData": {"key": "hunter2"}},
        {"data": {"type": "hunter2"}},
        {"Data": {"key": "hunter2"}},
        {"data": ["hunter2"]},
        {"data": "hunter2"},
        {"metadata": {"annotations": {"tool/original": "hunter2"}}},
    ],
)
def test_no_value_of_a_secret_shows_in_a_spec(secret):
    override = {"clusterName": "m1", "clusterOverrides": [{"path": "/data", "value": "hunter2"}]}
    single = {"template": secret, "overrides": [override]}
    bundle = {
        "templates": [secret | {"kind": "Secret"}, {"kind": "ConfigMap", "data": {"a": "plain"}}],
        "overrides": [override | {"target": {"kind": "Secret", "name": "s"}}],
    }
    assert "hunter2" not in f"{masked_spec(single, SECRET)}{masked_spec(bundle, None)}"
    assert "plain" in str(masked_spec(bundle, None))
    assert masked_spec(single, CONFIG_MAP) == single
