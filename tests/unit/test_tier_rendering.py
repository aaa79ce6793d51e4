"""How a tier's templates and parameters become revisions, and those become a Space's objects."""

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from federation.api import kinds
from federation.api.meta import Invalid
from federation.api.tiers import Grant, TemplateSpec, TierSpec
from federation.policy.tiers.revisions import (
    Tenant,
    freeze,
    render_space,
    revision_name,
    tier_hash,
    without_users,
)
from federation.policy.tiers.templates import TemplateRenderer
from tests.support.tiers import dev, go, openshift, role, settings, tier_spec


def frozen(spec, **templates):
    parsed = msgspec.convert(templates, dict[str, TemplateSpec])
    return freeze("base", msgspec.convert(spec, TierSpec), parsed)


def names(spec, **templates):
    return {key: revision_name(found) for key, found in frozen(spec, **templates).items()}


def rendered(spec, tenant=None, **templates):
    revisions = {key: TemplateRenderer(found) for key, found in frozen(spec, **templates).items()}
    return render_space(revisions, tenant or Tenant("red", system_namespace="system-dev"))


def cluster(template):
    return {"type": "clusterresources"} | template


def data_of(template, **values):
    spec = tier_spec((), "it", **values)
    return rendered(spec, it=cluster(template)).objects[0]["data"]


@pytest.mark.parametrize(
    ("revisions", "digest"),
    [
        ((), "1e969377a70f25aa9e8a57926dc7157f"),
        (
            (
                "base1ns-dev-aeb78eb-aeb78eb-ttr",
                "base1ns-admin-123456abc-ttr",
                "base1ns-clusterresources-e0e1f34-e0e1f34-ttr",
            ),
            "610b734f39dcd5d40620fba9e57dd56c",
        ),
        (
            tuple(
                f"base1ns-{t}-123456old-cr" for t in ("stage", "code", "dev", "clusterresources")
            ),
            "d7f6dae27c505a44c3b796b4ad22ed84",
        ),
    ],
)
def test_the_hash_is_kubesaws(revisions, digest):
    """The examples come from the tests of KubeSaw's toolchain-common and host-operator."""
    assert tier_hash(revisions) == digest


def test_tier_parameters_reach_openshift_templates_declared_or_not():
    template = openshift(
        settings(a="${A}", b="${B}", c="${C}", s="${SPACE_NAME}", sh="${HOME} ${{HOME}} {{.A}}"),
        A="default",
        C="default",
        SPACE_NAME="default",
    )
    assert data_of(template, A="1", B="2", SPACE_NAME="tier") == {
        "a": "1",
        "b": "2",
        "c": "default",
        "s": "red",
        "sh": "${HOME} ${{HOME}} {{.A}}",
    }


def test_names_follow_content_and_only_the_parameters_that_are_read():
    templates = {"dev": dev(settings(a="${A}"), A=None), "admin": role()}
    first = names(tier_spec(roles=["admin"], A="1", B="1"), **templates)
    assert names(tier_spec(roles=["admin"], B="2", A="1"), **templates) == first
    other = names(tier_spec(roles=["admin"], A="2"), **templates)
    assert other["dev"] != first["dev"] and other["admin"] == first["admin"]
    edited = templates | {"dev": dev(settings(b="${A}"), A=None)}
    assert names(tier_spec(roles=["admin"], A="1"), **edited)["dev"] != first["dev"]
    renamed = tier_spec(A="1") | {"spaceRoles": {"owner": {"templateRef": "admin"}}}
    assert names(renamed, **templates)["admin"] != first["admin"]


pieces = st.sampled_from(['"', "\n", "\\", "${B}", "${{B}}", "{{.B}}", "{{", '","x":"', "\\1"])


@given(st.lists(pieces | st.text(max_size=3)).map("".join))
def test_a_value_arrives_as_its_text(value):
    for template in (
        openshift(settings(a="<${A}>", b="${A}")),
        go(settings(a="<{{.A}}>", b="{{.A}}")),
    ):
        assert data_of(template, A=value, B="no") == {"a": f"<{value}>", "b": value}


@pytest.mark.parametrize("form", [openshift, go])
@pytest.mark.parametrize(
    ("text", "value"),
    [("3", 3), ("2.0", 2), ("true", True), ("[1.5]", [1.5]), ("4Gi", "4Gi"), ("1e999", "1e999")],
)
def test_both_syntaxes_have_a_typed_form(form, text, value):
    assert repr(data_of(form(settings(a="${{A}}")), A=text)["a"]) == repr(value)


def test_go_spacing_trimming_and_literals():
    template = go(settings(a="x {{ .A }} y", b="x \n{{- .A -}} y", c="{{`{{.A}}`}} ${A}"))
    assert data_of(template, A="1") == {"a": "x 1 y", "b": "x1y", "c": "{{.A}} ${A}"}


GENERATED = {"template": {"parameters": [{"name": "P", "generate": "expression", "from": "a"}]}}


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (go(settings(a="{{.B}}")), "templateObjects[0].data.a: B has no value"),
        (go(settings(a="{{.A | quote}}")), "templateObjects[0].data.a: of Go's templates, only"),
        (go(settings(a="{{if .A}}hunter2{{end}}")), "templateObjects[0].data.a: of Go's"),
        (go(settings(a="{{.USERNAME}}")), "templateObjects[0].data.a: USERNAME has no value"),
        (openshift(settings(a="${{A}}s")), "template.objects[0].data.a: ${{A}} must be the whole"),
        (openshift(settings(), B=None), "template.parameters[0]: B is required"),
        (GENERATED, "template.parameters[0]: P asks for `generate`"),
        (openshift(settings("a/b")), "template.objects[0].metadata.name: it must"),
        (openshift({"kind": "Role"}), "template.objects[0].metadata: it must be a mapping"),
        (openshift({"metadata": {"name": "a"}}), "template.objects[0]: Object missing required"),
        ({"template": {"objects": "x"}}, "template.objects: Expected `array | null`"),
        (openshift(settings()) | go(settings()), "it has objects in both"),
        (go(settings(a="1"), settings(a="2")), "ConfigMap settings is made twice"),
        (go(settings(a=1), settings(a=True)), "ConfigMap settings is made twice"),
        (go(kinds.NAMESPACE.new("kube-system")), "the Namespace kube-system belongs to the"),
        (openshift(kinds.NAMESPACE.new("${SPACE_NAME}")), "'${SPACE_NAME}' cannot be"),
    ],
)
def test_a_template_that_does_not_render_is_refused_with_the_place(template, message):
    with pytest.raises(Invalid) as refusal:
        frozen(tier_spec((), "it", A="hunter2"), it=cluster(template))
    assert str(refusal.value).startswith(f"it: {message}")
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("spec", "templates", "message"),
    [
        (tier_spec(), {}, "there is no TierTemplate dev"),
        (tier_spec(), {"dev": {"type": "dev"} | go(settings())}, "must hold a Namespace"),
        (tier_spec(roles=["admin"]), {"dev": dev(), "admin": role(name="all")}, "made twice"),
        (tier_spec() | {"parameters": [{"name": "A"}] * 2}, {"dev": dev()}, "A is set twice"),
        (
            tier_spec(),
            {"dev": dev(settings() | {"kind": "Config Map"})},
            "the bundle: spec.templates",
        ),
    ],
)
def test_a_tier_is_tested_as_a_whole(spec, templates, message):
    with pytest.raises(Invalid, match=message):
        frozen(spec, **templates)


def test_roles_are_rendered_per_namespace_and_user_and_a_bad_binding_stands_alone():
    admin = role()
    admin["templateObjects"].append(settings("shared"))
    stage = {"type": "stage"} | go(kinds.NAMESPACE.new("{{.SPACE_NAME}}-stage"))
    grants = [Grant("admin", "a/b"), Grant("admin", "ada"), Grant("admin", "ben"), Grant("x", "cy")]
    spec = tier_spec(["stage", "dev"], roles=["admin"])
    found = rendered(spec, Tenant("red", grants), dev=dev(), stage=stage, admin=admin)

    def contents(objects):
        return {(o["metadata"].get("namespace"), o["metadata"]["name"]) for o in objects[2:]}

    assert found.namespaces == ["red-dev", "red-stage"]
    kept = {(ns, name) for ns in found.namespaces for name in ("ada-admin", "shared")}
    assert contents(found.objects) == kept | {(ns, "ben-admin") for ns in found.namespaces}
    assert [line.partition(":")[0] for line in found.refused] == [
        "role admin for a/b",
        "role x for cy",
    ]
    assert contents(without_users(found.objects, {"ben"})) == kept


def test_bindings_past_the_limit_of_a_bundle_are_left_out():
    tenant = Tenant("red", [Grant("admin", f"user{n}") for n in range(501)])
    found = rendered(tier_spec(roles=["admin"]), tenant, dev=dev(), admin=role())
    assert (len(found.objects), len(found.refused)) == (500, 2)


def test_a_space_cannot_own_the_system_namespace():
    with pytest.raises(Invalid, match="system-dev belongs to the cluster"):
        rendered(tier_spec(), Tenant("system", system_namespace="system-dev"), dev=dev())


@pytest.mark.parametrize("features", [(), ("other", "gpu")])
def test_kubesaws_keys_labels_and_namespaces(features):
    theirs = "toolchain.dev.openshift.com"
    gated, optional = (
        settings("gated"),
        settings("optional", **{f"{theirs}/space": f"a {theirs}/space"}),
    )
    gated["metadata"]["annotations"] = {f"{theirs}/feature": "gpu"}
    optional["metadata"] |= {
        "namespace": "fixed",
        "annotations": {f"{theirs}/optional-resource": "x"},
    }
    template = dev(optional, gated)
    template["template"]["labels"] = {"team": "${SPACE_NAME}"}
    found = rendered(tier_spec(), Tenant("red", features=features), dev=template).objects
    labels = {"team": "red", "tiers.kubefed.io/space": "red"}
    origin = {"tiers.kubefed.io/tier": "base", "tiers.kubefed.io/type": "dev"}
    assert found[0]["metadata"] == {"name": "red-dev", "labels": labels | origin}
    assert found[1]["metadata"] == {
        "name": "optional",
        "namespace": "red-dev",
        "labels": labels,
        "annotations": {"kubefed.io/optional": "true"},
    }
    assert found[1]["data"] == {"tiers.kubefed.io/space": f"a {theirs}/space"}
    assert len(found) == (3 if features else 2)
