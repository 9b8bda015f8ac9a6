import pytest

from e2e.harness.manifests import (
    NGINX,
    budget,
    configmap,
    flow_policy,
    ingress,
    ingress_class,
    manifest,
    nginx,
    opaque_secret,
    service,
)
from fairkeel.sources.kubernetes.objects import Key

BROKEN = {"whitelist-source-range": "10.0.0.0/33"}


def web(name="web", of="nginx", **more):
    return ingress(name, {"a.test/app": "web"}, of=of, **more)


def controller(*arguments, name="controller"):
    container = {"image": "registry.k8s.io/ingress-nginx/controller:v1.15.1", "args": arguments}
    spec = {"template": {"spec": {"containers": [container]}}}
    return manifest("apps/v1", "Deployment", name, "edge", spec=spec)


def test_each_annotation_works_or_is_explained_and_a_lost_guard_closes(reviewed) -> None:
    it = reviewed(
        ingress("fine", {"a.test/": "a"}, annotations=nginx(proxy_read_timeout="120")),
        ingress("less", {"b.test/": "b"}, annotations=nginx(enable_opentelemetry="true")),
        ingress("shut", {"c.test/": "c"}, annotations=nginx(configuration_snippet="deny all;")),
        ingress("typo", {"d.test/": "d"}, read_timeot="1m"),
    )
    statuses = [it.statuses[name] for name in ("fine", "less", "shut")]
    assert statuses == ["works", "unsupported", "closed"]
    assert it.objects["fine"].works == (f"{NGINX}proxy-read-timeout",)
    assert len(it.objects["shut"].findings) == 1
    assert 'did you mean "fairkeel.io/read-timeout"' in it.said("typo")


@pytest.mark.parametrize("form", ["auth-file", "auth-map"])
def test_what_is_merely_absent_is_no_fault(reviewed, form) -> None:
    annotations = nginx(
        auth_type="basic",
        auth_secret="users",
        auth_secret_type=form,
        auth_tls_secret="team-a/ca",
        custom_headers="team-a/headers",
        default_backend="spare",
    )
    it = reviewed(web(annotations=annotations, tls={"tls": []}, flow_policy="shop", uses="wan=3"))
    assert {each.level for _, each in it.objects["web"].findings} <= {"differs"}
    assert {key.name for key in it.review.assumed} == {
        *("users", "ca", "headers", "spare", "web", "tls", "shop", "wan")
    }


def test_what_is_in_the_input_is_checked(reviewed) -> None:
    it = reviewed(
        service("web", ports=[{"port": 81}]),
        opaque_secret("users", {"other": "x"}),
        flow_policy("shop", seatsPerEndpoint=4),
        budget("wan", limit="lots"),
        ingress("port", {"a.test/": "web"}, flow_policy="shop"),
        ingress(
            "auth", {"b.test/": "b"}, annotations=nginx(auth_type="basic", auth_secret="users")
        ),
        ingress("cost", {"c.test/": "c"}, uses="wan=1"),
    )
    assert 'has no TCP port "80"' in it.said("port")
    assert "spec.limit" in it.said("wan")
    assert it.statuses == {
        "shop": "works",
        "wan": "unsupported",
        "port": "unsupported",
        "auth": "closed",
        "cost": "closed",
    }


@pytest.mark.parametrize("name", ["ingress-nginx-controller", "my-ingress-nginx-controller"])
def test_the_controllers_configmap_is_found_by_name_and_inherited(reviewed, name) -> None:
    it = reviewed(web(), configmap(name, BROKEN), configmap("app", {"port": 80}))
    assert it.statuses == {"web": "closed", name: "unsupported"}
    assert (it.problems, it.review.remarks) == ([], [])


def test_a_configmap_that_is_missing_or_in_doubt_is_said_to_be(reviewed) -> None:
    key, usual = Key("ConfigMap", "team-a", "odd"), "ingress-nginx-controller"
    unseen = reviewed(web(), configmap("odd", BROKEN))
    assert unseen.statuses == {"web": "works"}
    assert "were not seen" in unseen.review.remarks[0]
    assert reviewed(web(), configmap("odd", BROKEN), configmap=key).statuses["web"] == "closed"
    assert "odd is not in the input" in reviewed(web(), configmap=key).problems[0]
    two = reviewed(web(), configmap(usual, {}), configmap(usual, {}, "team-b"))
    assert two.problems[0].startswith("--configmap: error: is needed")


def test_the_controllers_arguments_are_translated(reviewed) -> None:
    it = reviewed(
        controller(
            "/nginx-ingress-controller",
            "--default-ssl-certificate",
            "$(POD_NAMESPACE)/star",
            "--election-id=leader",
            "--tcp-services-configmap=edge/tcp",
            "--udp-services-configmap=edge/udp",
            "--watch-namespace=team-a",
        ),
        configmap("tcp", {"5432": "db/pg:5432"}, "edge"),
        configmap("udp", {}, "edge"),
    )
    said = it.said("controller")
    assert "becomes --default-certificate=edge/star" in said
    assert "unsupported: --tcp-services-configmap: Fairkeel proxies only HTTP; ports 5432" in said
    assert "differs: --watch-namespace" in said
    assert it.objects["controller"].works == ("--election-id", "--udp-services-configmap")


def test_classes_are_checked_apart_each_with_its_own_controllers_settings(reviewed) -> None:
    def cluster():
        return (
            controller("--configmap=edge/outer", name="one"),
            controller("--configmap=edge/inner", "--ingress-class=private", name="two"),
            configmap("outer", {}, "edge"),
            configmap("inner", BROKEN, "edge"),
            ingress_class("edge", "traefik.io/ingress-controller"),
            *(web(name, name) for name in ("nginx", "private", "alb", "edge")),
        )

    it = reviewed(*cluster())
    assert (it.statuses["nginx"], it.statuses["private"]) == ("works", "closed")
    assert it.review.remarks[0].endswith('1 of "alb", 1 of "edge".')
    chosen = reviewed(*cluster(), classes=["nginx", "alb"])
    assert "already has" in chosen.said("alb")
    assert "private" not in chosen.statuses
    assert "no Ingress has this class" in reviewed(*cluster(), classes=["ngnix"]).problems[0]


def test_an_ingress_with_no_class_needs_a_default_one(reviewed) -> None:
    assert "names no class" in reviewed(web(of=None)).said("web")
    default = ingress_class("nginx", "k8s.io/ingress-nginx", default=True)
    assert reviewed(web(of=None), default).statuses == {"web": "works"}


def test_an_annotation_is_judged_beside_the_others(reviewed) -> None:
    pages, canary = {"custom_http_errors": "404"}, {"canary": "true", "canary_weight": "5"}
    it = reviewed(
        ingress("plain", {"a.test/": "web"}, annotations=nginx(**pages)),
        ingress("own", {"b.test/": "web"}, annotations=nginx(**pages, default_backend="pages")),
        ingress("canary", {"a.test/": "new"}, annotations=nginx(**canary, auth_snippet="x;")),
    )
    assert "custom-http-errors" in it.said("plain")
    assert "custom-http-errors" not in it.said("own")
    assert it.statuses["canary"] == "differs"
    assert "has no effect on a canary" in it.said("canary")
