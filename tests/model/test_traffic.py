"""The fields for affinity, canaries and rate limits, and hashing by variables."""

import json
from typing import Any

import pytest

from fairkeel.model.build import build
from tests.model.test_build import Document, built, document, said

CANARY = {"backend": "api"}


def spec(route: Document) -> Any:
    (only,) = built(document(route)).routes[0].filters
    return json.loads(only.text)["spec"]


def test_affinity_needs_no_settings() -> None:
    assert spec({"affinity": True}) == spec({"affinity": {}})
    assert spec({"affinity": True}) == {
        "cookie": "INGRESSCOOKIE",
        "attributes": "",
        "balanced": False,
        "change_on_failure": False,
        "follow_canary": True,
    }


def test_a_cookies_attributes_are_read_however_they_are_spelt() -> None:
    given = {"cookie": " sid ", "domain": ".Shop.Test", "sameSite": "lax", "maxAge": "2d"}
    got = spec({"affinity": given})
    assert got["cookie"] == "sid"
    assert got["attributes"] == "; Domain=shop.test; SameSite=Lax; Max-Age=172800"


def test_a_burst_is_a_multiple_of_each_rate() -> None:
    assert spec({"rateLimit": {"perSecond": 2, "perMinute": 30, "status": 503}}) == {
        "rates": [
            {"count": 2, "period": 1, "burst": 10},
            {"count": 30, "period": 60, "burst": 150},
        ],
        "status": 503,
        "connections_status": 503,
    }


def test_a_header_value_beats_a_pattern() -> None:
    route = {"canary": CANARY | {"header": "X-Beta", "headerValue": "on", "headerPattern": "^o"}}
    assert spec(route) == CANARY | {"header": "x-beta", "value": "on", "weight": 0, "total": 100}


@pytest.mark.parametrize("name", ["affinity", "rateLimit"])
def test_false_removes_a_default(name: str) -> None:
    defaults = {"affinity": True, "rateLimit": {"perSecond": 1}}
    (route,) = built(document({name: False}, defaults=defaults)).routes
    assert {it.name for it in route.filters} == defaults.keys() - {name}


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("affinity", {"cookie": "a; Domain=b"}, ".cookie: "),
        ("affinity", {"cookie": "a\r\nX-Marker: 1"}, "no cookie name"),
        ("affinity", {"path": "/a; Secure"}, "no cookie path"),
        ("affinity", {"path": "a"}, "no cookie path"),
        ("affinity", {"domain": "*.shop.test"}, "covers its subdomains"),
        ("affinity", {"domain": "a; b"}, "not a host name"),
        ("affinity", {"sameSite": "loose"}, "None, Lax or Strict"),
        ("affinity", {"maxAge": 3600}, "no unit"),
        ("affinity", {"expires": "0s"}, "from 1s"),
        ("affinity", {"mode": "balance"}, 'mean "balanced"'),
        ("canary", True, "must name a backend"),
        ("canary", {"weight": 1}, ".backend: this required field"),
        ("canary", {"backend": "apj"}, '"apj"'),
        ("canary", CANARY | {"weight": 101}, "at most weightTotal (100)"),
        ("canary", CANARY | {"weight": 500, "weightTotal": "1000"}, "remove the quotes"),
        ("canary", CANARY | {"header": "X_Beta", "headerValue": "a"}, "no header name"),
        ("canary", CANARY | {"header": "X", "headerValue": " "}, "can never match"),
        ("canary", CANARY | {"header": "X", "headerPattern": "("}, "regular expression"),
        ("rateLimit", True, "limits nothing"),
        ("rateLimit", {"exempt": ["10.0.0.1"]}, "limits nothing"),
        ("rateLimit", {"perSecond": 0}, "from 1"),
        ("rateLimit", {"perSecnd": 1}, 'mean "perSecond"'),
        ("rateLimit", {"perSecond": 1, "status": 200}, "from 400 to 599"),
        ("rateLimit", {"perSecond": 1, "exempt": ["10.0.0.1/8"]}, "start of its range"),
    ],
)
def test_a_mistake_gets_one_error(name: str, value: object, complaint: str) -> None:
    (line,) = said(document({name: value}))
    assert line.startswith(f"error: routes[0].{name}")
    assert complaint in line


@pytest.mark.parametrize(
    ("route", "complaint"),
    [
        ({"affinity": {"sameSite": "None", "secure": False}}, "browsers drop"),
        ({"canary": CANARY | {"headerValue": "on"}}, 'without "header"'),
        ({"canary": CANARY | {"header": "X", "headerValue": "a", "headerPattern": "b"}}, "beside"),
    ],
)
def test_a_setting_that_cannot_work_gets_a_warning(route: Document, complaint: str) -> None:
    (line,) = said(document(route))
    assert line.startswith("warning: ")
    assert complaint in line


def hashed_by(text: str) -> Document:
    return document(api={"algorithm": "consistent_hash", "hashBy": text})


def test_a_hash_key_may_be_text_with_variables() -> None:
    key = built(hashed_by("${host}-$arg_id")).backends["api"].hash_by
    assert key
    assert key.source == "value"
    assert json.loads(key.name or "") == [{"var": "host"}, "-", {"arg": "id"}]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [("$request_url", 'mean "$request_uri"'), ("a$$", "no variable"), ("$1", "group")],
)
def test_a_hash_key_needs_a_known_variable(text: str, complaint: str) -> None:
    (line,) = said(hashed_by(text))
    assert complaint in line


def test_a_flow_key_takes_no_variables() -> None:
    schema = {"name": "all", "priorityLevel": "catch-all", "fairBy": "$host"}
    policies = {"shop": {"seats": 1, "flowSchemas": [schema]}}
    _, findings = build(document(api={"flowPolicy": "shop"}, flowPolicies=policies))
    assert any("is not ip, host, path" in it.message for it in findings)
