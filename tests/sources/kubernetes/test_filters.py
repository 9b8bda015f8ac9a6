"""Filters that take something from outside their annotations, and failing closed."""

import pytest
import trustme

from e2e.harness.identities import crl_of, pem_of
from e2e.harness.manifests import (
    configmap,
    endpoint_slice,
    ingress,
    nginx,
    opaque_secret,
    service,
)
from fairkeel.model.build import build
from fairkeel.sources.kubernetes.objects import Key

WEB, ERRORS = service("web"), service("errors", ports=[{"port": 8000}, {"port": 80, "name": "b"}])
OPEN, CLOSED = {"a.test/": "web.80"}, {"a.test/": "closed"}
BASIC = {"auth_type": "basic", "auth_secret": "users"}
USERS = opaque_secret("users", {"auth": "\ufeff# staff\r\nann:{PLAIN}sesame\r\n\r\n"})
GLOBAL = Key("ConfigMap", "edge", "nginx")


def annotated(path="a.test/", name="web", **annotations):
    return ingress(name, {path: "web"}, annotations=nginx(**annotations))


def settings(**data):
    return configmap("nginx", {key.replace("_", "-"): it for key, it in data.items()}, "edge")


def filters_in_a_file(**fields):
    routes, backends = [{"backend": "it", **fields}], {"it": {"endpoints": []}}
    config, _ = build({"version": 1, "routes": routes, "backends": backends})
    return set(config.routes[0].filters)


@pytest.mark.parametrize(
    ("more", "secret"),
    [
        ({}, USERS),
        ({"auth_secret": "team-a/users"}, USERS),
        ({"auth_secret_type": "auth-map"}, opaque_secret("users", {"ann": "{PLAIN}sesame\n"})),
    ],
)
def test_basic_auth_opens_with_its_secret_and_is_what_a_file_gives(world, more, secret):
    it = world(WEB, annotated())
    it.apply(annotated(**BASIC | more, auth_realm="Staff"))
    assert (it.routes(), it.reasons()) == (CLOSED, ["Closed", "MissingSecret"])
    assert it.translation.ingresses.referenced() == {Key("Secret", "team-a", "users")}

    it.apply(secret)
    assert (it.routes(), it.notes()) == (OPEN, [])
    expected = filters_in_a_file(basicAuth={"users": ["ann:{PLAIN}sesame"], "realm": "Staff"})
    assert expected < set(it.config.routes[0].filters)


@pytest.mark.parametrize("data", [{}, {"auth": "\n"}, {"auth": "# none"}, {"auth": "ann hunter2"}])
def test_a_secret_that_breaks_closes_the_route_and_is_not_quoted(world, data):
    it = world(WEB, USERS, annotated(**BASIC))
    it.apply(opaque_secret("users", data))
    assert (it.routes(), it.reasons()) == (CLOSED, ["Closed", "InvalidSecret"])
    assert "hunter2" not in it.said() + str(it.filters("a.test/"))


def test_another_namespaces_secret_is_not_even_fetched(world):
    theirs = opaque_secret("users", {"auth": "ann:{PLAIN}sesame"}, "team-b")
    it = world(WEB, theirs, annotated(auth_type="basic", auth_secret="team-b/users"))
    assert (it.routes(), it.translation.ingresses.referenced()) == (CLOSED, set())


def test_a_client_ca_guards_its_whole_host_but_for_challenges(world, secret):
    challenge = "Exact a.test/.well-known/acme-challenge/x"
    it = world(WEB, annotated(auth_tls_secret="team-a/ca"), annotated("a.test/b", "b"))
    it.apply(annotated(challenge, "solver"))
    assert it.routes() == CLOSED | {"a.test/b": "closed", challenge: "web.80"}

    ca = secret("ca")
    ca["data"]["ca.crt"] = ca["data"]["tls.crt"]
    it.apply(ca)
    checks = [it.filters(path).get("clientCertificate") for path in ("a.test/b", challenge)]
    assert checks == [it.filters("a.test/")["clientCertificate"], None]


def test_a_revocation_list_in_the_secret_is_enforced_or_closes_the_route(world):
    authority = trustme.CA()
    data = {"ca.crt": pem_of(authority).strip(), "ca.crl": crl_of(authority)}
    it = world(WEB, annotated(auth_tls_secret="team-a/ca"), opaque_secret("ca", data))
    in_a_file = filters_in_a_file(clientCertificate={"ca": "\n".join(data.values())})
    assert in_a_file < set(it.config.routes[0].filters)
    assert "X509 CRL" in str(it.filters("a.test/")["clientCertificate"])

    it.apply(opaque_secret("ca", data | {"ca.crl": data["ca.crt"]}))
    assert (it.routes(), it.reasons()) == (CLOSED, ["Closed", "InvalidSecret"])


def test_headers_from_a_configmap_are_text_and_a_bad_one_only_warns(world):
    it = world(WEB, annotated(custom_headers="team-a/headers"))
    assert (it.routes(), it.reasons()) == (OPEN, ["MissingConfigMap"])
    it.apply(configmap("headers", {"X-Price": "$5\n", "X-Bad": "token\r\nX-Marker: 1"}))
    assert filters_in_a_file(responseHeaders={"X-Price": "$$5"}) < set(it.config.routes[0].filters)
    assert it.reasons() == ["InvalidConfigMap"]
    assert "token" not in it.said()


@pytest.mark.parametrize(
    "annotations",
    [
        {"allowlist_source_range": "10.0.0.0/33"},
        {"auth_url": "ftp://auth.test"},
        {"configuration_snippet": "deny all;"},
        {"permanent_redirect": "https://b.test/\r\nX-Marker: 1"},
        {"rewrite_target": "/$unknown"},
    ],
)
def test_a_fault_in_a_guard_or_a_destination_closes_at_once(world, annotations):
    it = world(WEB, annotated())
    it.apply(annotated(**annotations))
    assert (it.routes(), it.config.backends) == (CLOSED, {})
    assert "Closed" in it.reasons()
    assert next(iter(annotations)).replace("_", "-") in it.said()


def test_another_bad_field_is_left_at_its_default(world):
    it = world(WEB, annotated(upstream_vhost="$unknown", proxy_body_size="lots"))
    assert it.config == world(WEB, annotated()).config
    assert all(name in it.said() for name in ("upstream-vhost", "proxy-body-size"))


@pytest.mark.parametrize(
    ("paths", "allowed", "expected"),
    [
        (["a.test/"], "10.0.0.0/8", "web.80"),
        (["a.test/"], "10.1.0.0/16", "closed"),
        (["a.test/", "b.test/"], "10.0.0.0/8", "closed"),
    ],
)
def test_a_last_good_version_stands_in_only_with_the_same_guards(world, paths, allowed, expected):
    it = world(WEB, annotated(allowlist_source_range="10.0.0.0/8"))
    guard = nginx(allowlist_source_range=allowed)
    it.apply(ingress("web", dict.fromkeys(paths, "web"), annotations=guard, read_timeout="soon"))
    assert it.routes() == dict.fromkeys(paths, expected)


def test_an_ingresss_paths_share_a_rate_limit_with_no_other_ingress(world):
    both = ingress("web", {"/1": "web", "/2": "web"}, annotations=nginx(limit_rps="5"))
    it = world(WEB, both, annotated("/3", "other", limit_rps="5"))
    one, two, three = (it.filters(f"/{n}")["rateLimit"] for n in (1, 2, 3))
    assert one == two != three


@pytest.mark.parametrize(("address", "expected"), [("10.96.0.7", ":80"), ("None", "10.0.0.1:8080")])
def test_service_upstream_uses_the_cluster_ip_if_there_is_one(world, address, expected):
    it = world(service("web", clusterIP=address), endpoint_slice("web", ["10.0.0.1"]))
    it.apply(annotated(service_upstream="true"))
    assert it.addresses() == [expected if address == "None" else address + expected]
    assert it.reasons() == ["HeadlessService"] * (address == "None")


def test_a_default_backend_is_the_fallback_and_serves_errors_with_their_origin(world):
    pods = endpoint_slice("errors", ["10.0.0.1"], ports={"": 9000, "b": 9001})
    it = world(WEB, ERRORS, pods, annotated(default_backend="errors", custom_http_errors="404"))
    filters = it.filters("a.test/")
    assert filters["fallback"]["backend"] == "team-a.errors_default"
    assert filters["errorPages"]["backend"] == "team-a.errors_default"
    assert it.addresses("errors_default") == ["10.0.0.1:9000"]
    for text in ("x-namespace", "x-ingress-name", "x-service-name", "x-service-port", "'80'"):
        assert text in str(filters["errorPages"]).lower()


def test_the_default_backend_service_takes_what_is_left_and_still_serves_errors(world):
    flags = {"default_backend_service": Key("Service", "team-a", "errors"), "exclusive_hosts": True}
    it = world(WEB, ERRORS, annotated(custom_http_errors="404"), **flags)
    assert it.routes() == OPEN | {"/": "errors_default"}

    it.apply(ingress("rest", default="web", ns="team-b"))
    assert it.routes() == OPEN | {"/": "team-b.web.80"}
    assert it.filters("a.test/")["errorPages"]["backend"] in it.config.backends
    assert "fallback" not in it.filters("a.test/")


@pytest.mark.parametrize(
    ("annotations", "data", "defaults", "size"),
    [
        ({"proxy_body_size": "4m"}, {"proxy_body_size": "3m"}, {"maxBodySize": "2m"}, "4m"),
        ({}, {"proxy_body_size": "3m"}, {"maxBodySize": "2m"}, "3m"),
        ({}, {}, {"maxBodySize": "2m"}, "2m"),
        ({}, {}, {}, "1m"),
    ],
)
def test_the_annotation_decides_then_the_configmap_then_the_defaults(
    world, annotations, data, defaults, size
):
    it = world(WEB, annotated(**annotations), configmap=GLOBAL, defaults=defaults)
    it.apply(settings(**data))
    assert filters_in_a_file(maxBodySize=size) < set(it.config.routes[0].filters)


def test_the_defaults_can_end_those_of_ingress_nginx(world):
    defaults = dict.fromkeys(["hsts", "httpsRedirect", "maxBodySize"], False)
    assert world(WEB, annotated(), defaults=defaults).filters("a.test/") == {}


def test_global_authentication_lets_only_an_acme_solver_through(world):
    solver = "Exact a.test/.well-known/acme-challenge/a-B_1"
    own = "Exact b.test/.well-known/acme-challenge/a"
    it = world(WEB, annotated(), annotated(solver, "solver"), configmap=GLOBAL)
    it.apply(annotated(own, "own", auth_url="http://own.test/"))
    it.apply(settings(global_auth_url="http://auth.test/"))
    guarded = ["externalAuth" in it.filters(path) for path in ("a.test/", solver, own)]
    assert guarded == [True, False, True]


def test_the_configmap_outlives_its_deletion_with_the_headers_that_it_names(world):
    it = world(WEB, annotated(), configmap=GLOBAL)
    assert not it.translation.ingresses.inheritance.is_known

    old = settings(whitelist_source_range="10.0.0.0/8", add_headers="edge/headers")
    it.apply(old, headers := configmap("headers", {"X-Edge": "$host"}, "edge"))
    before = it.config
    assert {"allow", "responseHeaders"} < it.filters("a.test/").keys()

    it.delete(old)
    it.delete(headers)
    assert it.config == before
    assert "stays in force" in it.said("nginx", "edge", "ConfigMap")


def test_a_bad_global_guard_closes_those_that_inherit_it_and_is_reported_on_the_configmap(world):
    own = annotated("b.test/", "own", allowlist_source_range="10.0.0.0/8")
    it = world(WEB, annotated(), own, settings(), configmap=GLOBAL)
    it.apply(settings(whitelist_source_range="everyone"))
    assert it.routes() == CLOSED | {"b.test/": "web.80"}
    assert "whitelist-source-range" in it.said()
    assert "everyone" in it.said("nginx", "edge", "ConfigMap")
