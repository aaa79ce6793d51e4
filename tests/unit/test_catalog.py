import pytest

from federation.admin.errors import Failure
from federation.cli.targets import named, split
from federation.kube.catalog import Catalog, UnknownType
from federation.kube.discovery import Served


def served(api_version, kind, *short_names):
    return Served(api_version, kind, f"{kind.lower()}s", True, short_names, (), False, kind.lower())


CATALOG = Catalog(
    (
        served("v1", "Service", "svc"),
        served("apps/v1", "Deployment", "deploy"),
        served("autoscaling/v2", "Scaler", "hpa"),
        served("autoscaling/v1", "Scaler", "hpa"),
        served("serving.knative.dev/v1", "Service", "ksvc"),
        served("a.example.com/v1", "Deployment"),
        served("a.example.com/v1", "Widget", "gadget"),
        served("b.example.com/v1", "Widget"),
        served("b.example.com/v1", "Gadget"),
    )
)


@pytest.mark.parametrize(
    ("name", "api_version"),
    [
        ("svc", "v1"),
        ("Service", "v1"),
        ("services.serving", "serving.knative.dev/v1"),
        ("ksvc", "serving.knative.dev/v1"),
        ("deployments", "apps/v1"),
        ("deploy.apps", "apps/v1"),
        ("hpa", "autoscaling/v2"),
        ("scalers.v1.autoscaling", "autoscaling/v1"),
        ("widget.a.example.com", "a.example.com/v1"),
        ("gadget", "b.example.com/v1"),
    ],
)
def test_names_resolve_as_in_kubectl(name, api_version):
    assert CATALOG.resolve(name).api_version == api_version


@pytest.mark.parametrize(
    ("name", "version", "words"),
    [
        ("widgets", "", "widgets.a.example.com or widgets.b.example.com"),
        ("hpa", "v3", "only at autoscaling/v2, autoscaling/v1"),
        ("svc.apps", "", "no type"),
        ("", "", "no type"),
    ],
)
def test_names_that_do_not_resolve(name, version, words):
    with pytest.raises(UnknownType, match=words):
        CATALOG.resolve(name, version)


def test_both_ways_to_name_objects():
    assert named(["cm", "a", "b"]) == named(["cm/a", "cm/b"]) == [("cm", "a"), ("cm", "b")]
    assert split(["cm"]) == [("cm", "")]
    for words in ([], ["cm"], ["cm/"], ["cm", "cm/a"], ["cm/a/b"]):
        with pytest.raises(Failure, match="TYPE/NAME"):
            named(words)
