"""The fields for bodies, fallbacks, error pages, 5xx retries and verified backends."""

import json
from typing import Any

import pytest

from fairkeel.model.snapshot import render
from tests.model.test_build import Document, built, document, said

PAGES = {"statuses": [503], "backend": "api"}


def specs(route: Document, **top: Any) -> list[Any]:
    return [json.loads(it.text)["spec"] for it in built(document(route, **top)).routes[0].filters]


def wire(api: Document, **top: Any) -> Any:
    return json.loads(render(built(document(api=api, **top))).parts["backend/api"])


@pytest.mark.parametrize(("given", "size"), [(0, 0), ("0", 0), (512, 512), (" 8M ", 8 << 20)])
def test_a_size_is_text_or_a_number_and_zero_is_not_false(given: object, size: int) -> None:
    assert specs({"maxBodySize": given}) == [{"bytes": size}]


def test_what_asks_for_nothing_makes_no_filter_and_removes_a_default() -> None:
    defaults = {"buffering": {"response": True}, "errorPages": PAGES, "maxBodySize": 1}
    route = {"buffering": True, "errorPages": {"statuses": []}, "maxBodySize": False}
    assert len(specs({}, defaults=defaults)) == 3
    assert specs(route, defaults=defaults) == []


def test_statuses_are_a_set() -> None:
    assert specs({"errorPages": {"statuses": [503, 404, 503]}}) == [{"statuses": [404, 503]}]


@pytest.mark.parametrize(
    ("route", "message"),
    [
        ({"maxBodySize": "8MB"}, 'maxBodySize: "8MB" is not a size'),
        ({"maxBodySize": -1}, 'maxBodySize: "-1" is not a size'),
        ({"maxBodySize": True}, "maxBodySize: must be a size"),
        ({"maxBodySize": "1025g"}, "must be at most 1024g; for no limit, write 0"),
        ({"fallback": True}, "fallback: must be a name from backends"),
        ({"fallback": "apo"}, 'there is no backend "apo"'),
        ({"errorPages": True}, "errorPages: needs a mapping"),
        ({"errorPages": {"backend": "api"}}, "statuses: this required field is missing"),
        ({"errorPages": {"statuses": [302]}}, "from 400 to 599"),
        ({"errorPages": PAGES | {"backend": "apo"}}, 'there is no backend "apo"'),
        ({"errorPages": {"statuses": [503], "headers": {"A": "b"}}}, '"backend", which is missing'),
        ({"errorPages": PAGES | {"headers": {"x-CODE": "1"}}}, "this header cannot be set"),
        ({"errorPages": PAGES | {"headers": {"A": "b\r\nC: d"}}}, "line break"),
    ],
)
def test_a_mistake_gets_one_message(route: Document, message: str) -> None:
    (only,) = said(document(route))
    assert only.startswith("error: ")
    assert message in only


def test_tls_settings_merge_with_defaults_and_reach_only_backends_with_tls() -> None:
    defaults = {"tls": {"verify": True}, "retry": {"on5xx": True}}
    secure = wire({"protocol": "grpcs", "tls": {"serverName": "API.test."}}, defaults=defaults)
    assert (secure["verify"], secure["server_name"]) == (True, "api.test")
    assert secure["retry"] == {"attempts": 3, "on5xx": True}
    assert "verify" not in wire({}, defaults=defaults)
    assert said(document(defaults=defaults)) == []


@pytest.mark.parametrize(
    ("protocol", "tls", "message"),
    [
        ("https", {"verify": True}, "error: backends.api.tls.serverName: is needed to verify"),
        ("https", {"verify": True, "serverName": "10.0.0.1"}, "must be a DNS name alone"),
        ("https", {"serverName": "api.test:443"}, "must be a DNS name alone"),
        ("http", {"verify": True}, 'warning: backends.api.tls: "protocol: http" has no TLS'),
    ],
)
def test_tls_that_cannot_work_is_pointed_out(protocol: str, tls: Document, message: str) -> None:
    (only,) = said(document(api={"protocol": protocol, "tls": tls}))
    assert message in only
