import shutil
from pathlib import Path

import pytest

from federation.cli.tier_folder import load
from federation.kube.documents import BadFile

EXAMPLE = Path(__file__).parents[2] / "config" / "tiers"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "tiers")


def change(path, old, new):
    text = path.read_text() if path.exists() else ""
    assert old in text
    path.write_text(text.replace(old, new, 1))


def test_a_tier_based_on_another_loads_alone_or_with_it(folder, monkeypatch):
    team, large = load(folder, "system")
    assert [t.type for t in team.templates.values()] == ["dev", "clusterresources", "admin"]
    assert team.spec["parameters"] == [{"name": "MEMORY", "value": "4Gi"}]
    assert large.spec["parameters"] == [{"name": "MEMORY", "value": "32Gi"}]
    assert [name.startswith("team-large-") for name in large.templates] == [True] * 3
    monkeypatch.chdir(folder / "team-large")
    assert load(Path(), "system") == [large]


def test_only_an_edited_file_gets_a_new_name(folder):
    (before,) = load(folder / "team", "system")
    change(folder / "team/ns_dev.yaml", "name: compute", "name: memory")
    (after,) = load(folder / "team", "system")
    assert [after.templates[name].type for name in after.templates.keys() - before.templates] == [
        "dev"
    ]


def test_what_only_kubesaw_has_is_left_out_with_a_warning(folder):
    path = folder / "team/tier.yaml"
    change(path, "tiers.kubefed.io", "toolchain.dev.openshift.com")
    change(path, "  spec:\n", "  spec:\n    spaceRequestConfig: {serviceAccountName: a}\n")
    shutil.copy(folder / "team/ns_dev.yaml", folder / "team/ns_old.yaml")
    (team,) = load(folder / "team", "system")
    assert "spaceRequestConfig" not in team.spec and len(team.templates) == 3
    assert [line.removeprefix(f"{folder}/team/") for line in team.warnings] == [
        "tier.yaml: spec.spaceRequestConfig has no meaning here",
        "ns_old.yaml: tier.yaml does not use it",
    ]


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("team/ns_dev.yaml", "${MEMORY}", "${{MEMORY}}i", "objects[1].spec.hard.limits.memory: "),
        ("team/ns_dev.yaml", "name: MEMORY", "name: DISK", "parameters[1]: DISK is required"),
        ("team/ns_dev.yaml", "kind: Template", "kind: List", "must be a `kind: Template`"),
        ("team/ns_dev.yaml", "objects:", "objects: [", "did not find expected"),
        ("team/notes.yaml", "", "a: b", "a tier's files are"),
        ("team/tier.yaml", "${DEV_TEMPL_REF}", "${QA_TEMPL_REF}", "stands for none of the"),
        ("team/tier.yaml", "kind: NSTemplateTier", "kind: UserTier", "one NSTemplateTier"),
        ("team/tier.yaml", "value: 4Gi", "value: 4", "spec.parameters[0].value: Expected `str`"),
        ("team-large/based_on_tier.yaml", "from: team", "from: teem", "no folder beside it"),
        ("team-large/based_on_tier.yaml", "from: team", "from: team-large", "on each other"),
        ("team-large/based_on_tier.yaml", "parameters", "params", "params: unknown field"),
    ],
)
def test_a_bad_file_is_named(folder, file, old, new, message):
    change(folder / file, old, new)
    with pytest.raises(BadFile) as refusal:
        load(folder, "system")
    assert str(refusal.value).startswith(f"{folder / file}:") and message in str(refusal.value)


def test_a_wrong_folder_is_refused(folder):
    with pytest.raises(BadFile, match="No such file"):
        load(folder / "absent", "system")
    with pytest.raises(BadFile, match=r"no tier\.yaml or based_on_tier\.yaml"):
        load(folder.parent, "system")
    with pytest.raises(BadFile, match="at most 53"):
        load((folder / "team").rename(folder / ("t" * 54)), "system")
