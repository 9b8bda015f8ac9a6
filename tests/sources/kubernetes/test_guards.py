"""A fault in one part of a protection leaves no route served with the rest of it."""

import pytest
import trustme

from e2e.harness.manifests import configmap, ingress, nginx, opaque_secret, service
from fairkeel.sources.kubernetes.objects import Key

WEB = service("web")
OPEN, CLOSED = {"a.test/": "web.80"}, {"a.test/": "closed"}


def web(annotations=(), **ours):
    return ingress("web", {"a.test/": "web"}, annotations=annotations, **ours)


def test_an_auth_service_is_asked_with_all_of_its_headers_or_not_at_all(world):
    guard = nginx(auth_url="http://auth.test/", auth_proxy_set_headers="team-a/role")
    it = world(WEB, web(guard))
    assert (it.routes(), it.reasons()) == (CLOSED, ["Closed", "MissingConfigMap"])

    it.apply(configmap("role", {"X-Role": "admin", "X-Forwarded-Host": "$http_host"}))
    assert it.routes() == OPEN
    sent = it.filters("a.test/")["externalAuth"]["headers"]
    assert {"X-Role", "X-Forwarded-Host"} <= {header["name"] for header in sent}

    it.apply(configmap("role", {"X-Role": "admin", "X-Token": "first$second"}))
    assert (it.routes(), it.reasons()) == (CLOSED, ["Closed", "InvalidConfigMap"])
    assert "X-Token" in it.said()
    assert "first" not in it.said()
    assert "second" not in it.said()


@pytest.mark.parametrize(
    "flaw",
    [
        {"auth_tls_secret": "team-a/ca/"},
        {"auth_tls_match_cn": "CN=(ann"},
        {"auth_tls_verify_depth": "deep"},
    ],
)
def test_a_flawed_client_check_closes_the_other_ingresses_of_its_host(world, flaw):
    ca = opaque_secret("ca", {"ca.crt": trustme.CA().cert_pem.bytes().decode()})
    guard = nginx(auth_tls_secret="team-a/ca")
    it = world(WEB, ca, web(guard), ingress("api", {"a.test/api": "web"}))
    assert "clientCertificate" in it.filters("a.test/api")

    it.apply(web(guard | nginx(**flaw)))
    assert it.routes() == CLOSED | {"a.test/api": "closed"}
    assert it.reasons("api") == ["Closed"]


@pytest.mark.parametrize("bad", [{"flow_polcy": "shop"}, {"response_headers": "Content-Length: 3"}])
def test_a_bad_annotation_of_ours_closes_a_new_ingress_and_keeps_an_old_one(world, bad):
    assert world(WEB, web(**bad)).routes() == CLOSED

    it = world(WEB, web(response_headers="X-Frame-Options: DENY"))
    before = it.config.routes
    it.apply(web(**bad))
    assert it.config.routes == before
    assert "LastGoodVersion" in it.reasons()


def test_a_request_header_that_cannot_be_set_is_not_left_to_the_client(world):
    def filters(headers):
        settings = configmap("nginx", {"proxy-set-headers": "team-a/headers"})
        key = Key("ConfigMap", "team-a", "nginx")
        it = world(WEB, settings, configmap("headers", headers), web(), configmap=key)
        return it.filters("a.test/")

    unusable = dict.fromkeys(("X-Country", "X-Real-IP", "Connection"), "$geoip_country_code")
    assert filters(unusable) == filters({"X-Country": ""}) != filters({})


def test_a_server_snippet_closes_its_host_unless_it_is_a_strangers(world):
    snippet = nginx(server_snippet="location /metrics { deny all; }")
    it = world(WEB, web(), ingress("x", {"a.test/x": "web"}, "team-b", annotations=snippet))
    assert (it.routes(), it.reasons()) == (OPEN | {"a.test/x": "closed"}, ["ForeignSnippet"])

    it.apply(own := ingress("z", {"a.test/z": "web"}, annotations=snippet))
    assert (it.routes()["a.test/"], it.reasons()) == ("closed", ["Closed"])

    it.delete(own)
    assert it.routes()["a.test/"] == "web.80"


def test_verification_with_a_mistyped_protocol_does_not_fall_back_to_plain_http(world):
    guard = nginx(backend_protocol="HTPS", proxy_ssl_verify="on", proxy_ssl_name="web.test")
    assert world(WEB, web(guard)).routes() == CLOSED
