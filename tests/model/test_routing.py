"""Regex paths, derived routes, and the fields for redirects, rewrites and headers."""

import json
import re
from importlib.resources import files
from typing import Any

import pytest

from fairkeel.model.build import build
from fairkeel.model.config import Config, Route
from fairkeel.model.derived import derived_routes
from fairkeel.model.field import format_path
from fairkeel.model.filters.values import VARIABLES, parse_value
from fairkeel.model.snapshot import Renderer, render

Fields = dict[str, Any]


def document(*routes: Fields, **defaults: Any) -> Fields:
    return {
        "version": 1,
        "defaults": defaults,
        "routes": [{"backend": "api"} | route for route in routes],
        "backends": {"api": {"endpoints": ["10.0.0.1:80"]}},
    }


def built(*routes: Fields, **defaults: Any) -> Config:
    config, findings = build(document(*routes, **defaults))
    assert config, findings
    return config


def said(*routes: Fields) -> list[str]:
    findings = build(document(*routes))[1]
    return [f"{it.severity}: {format_path(it.path)}: {it.message}" for it in findings]


def specs(route: Route) -> Fields:
    return {it.name: json.loads(it.text)["spec"] for it in route.filters}


def regex(path: str, **fields: Any) -> Fields:
    return {"pathType": "Regex", "path": path, **fields}


@pytest.mark.parametrize(
    ("route", "expected"),
    [
        (regex("/a("), "error.*path: .*no usable regular expression"),
        (regex("(?i)^api/"), "error.*can never match"),
        (regex("/a\nb"), "error.*unprintable"),
        (regex("/a%20b"), r"warning.*\\x20"),
        (regex("/(a)", rewrite="/$1$2"), r'warning.*"\$2" is always empty'),
        ({"path": "/a\n}"}, "error.*control character"),
        ({"host": 'a.test"; }'}, "error.*not a host name"),
        ({"rewrite": "/$1"}, "warning.*type Prefix has no such group"),
        ({"rewrite": {"to": "/$2", "pattern": "(a)"}}, "warning.*rewrite.to: .*the pattern"),
        ({"rewrite": {"to": "/", "pattern": "("}}, "error.*rewrite.pattern"),
        ({"rewrite": {"too": "/"}}, 'error.*did you mean "to"'),
        ({"rewrite": True}, "error.*needs text"),
        ({"rewrite": " "}, "error.*needs text"),
        ({"rewrite": "https://a.test/"}, 'error.*use "redirect"'),
        ({"rewrite": "/a/%2e%2e/b"}, "error.*dot segment"),
        ({"rewrite": "/a#b"}, "error.*%23"),
        ({"rewrite": "$uri$is_args$args"}, "warning.*query is kept"),
        ({"redirect": "example.com/a"}, "error.*must start with"),
        ({"redirect": "https://a.test/\r\nX-Marker: 1"}, "error.*line break"),
        ({"redirect": "/$1"}, "error.*there is none here"),
        ({"redirect": "/$hots"}, r'error.*did you mean "\$host"'),
        ({"redirect": {"to": "/", "status": 200}}, "error.*from 300 to 308"),
        ({"httpsRedirect": {"status": 303}}, "error.*301, 302, 307 or 308"),
        ({"hsts": {"maxAge": 300}}, "error.*has no unit"),
        ({"hsts": {"maxAge": "1d", "preload": True}}, "warning.*preload lists"),
        ({"upstreamHost": "http://a.test"}, "error.*no scheme or path"),
        ({"requestHeaders": True}, "error.*needs a mapping"),
        ({"requestHeaders": {"X-A": 1}}, "error.*quote it"),
        ({"requestHeaders": {"X-A": "5$"}}, "error.*starts no variable"),
        ({"requestHeaders": {"X-A": "a\nb"}}, "error.*line break"),
        ({"requestHeaders": {"X-A": "\ud800"}}, "error.*control character"),
        ({"requestHeaders": {"X-A\r\nX-B": "a"}}, "error.*must be one name"),
        ({"requestHeaders": {"X-A": "a", "x-a": "b"}}, "error.*given twice"),
        ({"responseHeaders": {"Content-Length": "0"}}, "error.*frames the body"),
        ({"responseHeaders": {"X_A": "a"}}, 'warning.*as "-"'),
        ({"cors": {"allowOrigins": ["a.test"]}}, "error.*not an origin"),
        ({"cors": {"allowOrigins": ["https://a.test/app"]}}, "error.*not an origin"),
        ({"cors": {"allowOrigins": ["https://a*.test"]}}, "error.*whole first label"),
        ({"cors": {"allowOrigins": ["*", "null"]}}, "warning.*every origin"),
        ({"cors": {"allowMethods": ["GET, PUT"]}}, "error.*must be one name"),
        ({"path": "/admin/(.*)"}, "warning.*pathType: Regex"),
        ({"path": "/admin/.*", "pathType": "Exact"}, "warning.*pathType: Regex"),
        ({"redirect": "/a", "allow": []}, "warning.*allow: .*answers first"),
        ({"requestHeaders": {"Authorization": "hunter2$"}}, "(?!.*hunter2)error.*no variable"),
        ({"appRoot": "app"}, "error.*must be a path"),
        ({"appRoot": "/?a"}, "error.*to itself"),
        ({"appRoot": "/a", "pathType": "Exact"}, "warning.*gives way"),
        ({"aliases": ["a.test:80"]}, r"error.*aliases\[0\]: .*has a port"),
        ({"host": "*.a.test", "wwwRedirect": True}, "warning.*plain name"),
        ({"host": "::1", "wwwRedirect": True}, "warning.*plain name"),
    ],
)
def test_one_mistake_gets_one_message_that_names_it(route: Fields, expected: str) -> None:
    (message,) = said(route)
    assert re.match(expected, message), message


def test_only_a_route_that_redirects_may_lack_a_backend() -> None:
    for redirect, is_valid in (("/a", True), (False, False)):
        source = document() | {"routes": [{"redirect": redirect}]}
        assert (build(source)[0] is not None) == is_valid


def test_no_request_header_that_nginx_would_overwrite_can_be_set() -> None:
    template = (files("fairkeel") / "conf" / "nginx.conf.template").read_text()
    section = template.partition("location / {")[0]
    names = set(re.findall(r"proxy_set_header ([\w-]+)", section))
    messages = said({"requestHeaders": dict.fromkeys(names, "a")})
    assert len(messages) == len(names) > 10
    assert all("cannot be set" in message for message in messages)


def test_untidy_input_means_the_same_as_clean_input() -> None:
    def fields(origin: str, method: str, to: str, host: str) -> Fields:
        cors = {"allowOrigins": [origin], "allowMethods": [method]}
        return {"cors": cors, "redirect": to, "aliases": [host]}

    untidy = fields(" HTTPS://Bücher.test:443/", "get ", " /é $HOST\n", "B.test.")
    clean = fields("https://xn--bcher-kva.test", "GET", "/%C3%A9%20${host}", "b.test")
    assert built(untidy) == built(clean)


def test_values_are_cut_into_text_and_variables() -> None:
    assert parse_value("a$$${host}b$1c$arg_Id$http_X_A", has_groups=True) == [
        *("a$", {"var": "host"}, "b", {"group": 1}, "c"),
        *({"arg": "Id"}, {"var": "http_x_a"}),
    ]
    with pytest.raises(ValueError, match="more than 32 variables"):
        parse_value("$host " * 33)


def test_every_variable_is_documented(request: pytest.FixtureRequest) -> None:
    page = (request.config.rootpath / "docs" / "routing.md").read_text()
    assert [name for name in VARIABLES if f"`${name}`" not in page] == []


def test_a_route_replaces_or_removes_whole_defaults_and_runs_them_in_a_fixed_order() -> None:
    defaults = {"cors": True, "hsts": {"maxAge": "1s", "includeSubdomains": False}}
    inherits, overrides = built(
        {"path": "/a", "rewrite": "/", "httpsRedirect": {}},
        {"path": "/b", "hsts": {"maxAge": "2s"}, "cors": False, "requestHeaders": {}},
        **defaults,
    ).routes
    assert list(specs(inherits)) == ["hsts", "httpsRedirect", "cors", "rewrite"]
    assert specs(overrides) == {"hsts": {"header": "max-age=2; includeSubDomains"}}


def test_a_filter_is_shipped_once_and_dropped_with_its_last_route() -> None:
    renderer = Renderer()
    plain, own = {"path": "/a", "hsts": False}, {"path": "/c", "hsts": {"maxAge": "1s"}}
    for routes, count in (
        ([{"path": "/a"}, {"path": "/b"}], 1),
        ([{"path": "/a"}, {"path": "/b"}, own], 2),
        ([plain, {"path": "/b"}, own], 2),
        ([plain, own], 1),
        ([plain], 0),
    ):
        config = built(*routes, hsts=True)
        snapshot = renderer.render(config)
        shipped = {name for name in snapshot.parts if name.startswith("filter/")}
        routed = json.loads(snapshot.parts["routes"])["routes"]
        assert shipped == {f"filter/{id}" for it in routed for id in it.get("filters", ())}
        assert len(shipped) == count
        assert snapshot == render(config)


def test_derived_routes_copy_protections_to_aliases_and_give_a_twin_no_hsts() -> None:
    (route,) = built({"host": "www.a.test", "path": "/x", "hsts": True, "cors": True}).routes
    routes = derived_routes(route, aliases=["b.test"], www_redirect=True, app_root="/$x")
    assert [(it.host, it.path, it.path_type, it.backend, list(specs(it))) for it in routes] == [
        ("b.test", "/x", "Prefix", "api", ["hsts", "cors"]),
        ("www.a.test", "/", "Exact", "", ["hsts", "redirect"]),
        ("b.test", "/", "Exact", "", ["hsts", "redirect"]),
        ("a.test", "/", "Prefix", "", ["redirect"]),
    ]
    assert specs(routes[1])["redirect"]["to"][-1] == "/$x"


def test_aliases_and_twins_give_way_in_any_order() -> None:
    routes = [
        {"host": "a.test", "path": "/1", "aliases": ["b.test", "www.b.test"], "appRoot": "/1"},
        {"host": "a.test", "path": "/2", "appRoot": "/1", "hsts": True},
        {"host": "b.test", "path": "/3", "wwwRedirect": True},
    ]
    config = built(*routes)
    assert config == built(*reversed(routes))
    assert [it.host + it.path for it in config.routes] == [
        *("a.test/", "a.test/1", "a.test/2", "b.test/3", "www.b.test/", "www.b.test/1")
    ]
    assert [message.count("has routes of its own") for message in said(*routes)] == [1, 1]


def test_an_alias_that_leads_round_a_protection_gets_a_warning() -> None:
    wide = {"host": "a.test", "aliases": ["b.test"]}
    guarded = {"host": "a.test", "path": "/app/admin", "allow": ["10.0.0.0/8"]}
    for path in ({}, {"path": "/app"}, {"path": "(?i)/app(/|$)", "pathType": "Regex"}):
        (message,) = said(wide | path, guarded)
        assert re.match(r"warning: routes\[1\].*on b.test, routes\[0\] .* its allow", message)
    assert said(wide, guarded | wide) == []
    assert said(wide | {"path": "/ap"}, guarded) == []
    assert said(wide | {"pathType": "Exact"}, guarded) == []
    assert said(wide, guarded | wide | {"path": "/app"}, guarded) == []
    assert said(wide | {"allow": guarded["allow"]}, guarded) == []


def test_routes_that_derive_different_things_for_one_place_are_an_error() -> None:
    (roots,) = said({"path": "/a", "appRoot": "/a"}, {"path": "/b", "appRoot": "/b"})
    assert roots.startswith("error: routes[1].appRoot: routes[0].appRoot already matches")
    (aliases,) = said({"aliases": ["c.test"]}, {"host": "b", "aliases": ["c.test"], "cors": True})
    assert aliases.startswith("error: routes[1].aliases: routes[0].aliases already matches")
