"""The fields that choose an algorithm, and that take endpoints out of service."""

import json
import re
from importlib.resources import files
from typing import Any, get_args

import pytest

from fairkeel.model.build import build
from fairkeel.model.config import Algorithm, Ejection, HealthCheck, Key
from fairkeel.model.snapshot import render
from tests.model.test_build import Document, built, document, said

HASHED = {"algorithm": "consistent_hash", "hashBy": "ip"}


def shipped(api: Document, **top: Any) -> Document:
    """What proxies get, beyond the endpoints, retries and timeouts."""
    part = json.loads(render(built(document(api=api, **top))).parts["backend/api"])
    return {name: part[name] for name in part.keys() - {"endpoints", "retry", "timeouts"}}


def test_by_default_only_ejection_is_on() -> None:
    ejection = {"streak": 4, "margin": 0.2, "base": 3, "most": 60}
    assert shipped({}) == {"algorithm": "least_connections", "ejection": ejection}


def test_every_field_reaches_the_proxies() -> None:
    api = {
        "algorithm": "consistent_hash",
        "hashBy": "header:X-User",
        "loadBound": 1.25,
        "slowStart": "1m30s",
        "outlierEjection": {
            "consecutiveFailures": 3,
            "failureRateMargin": 35,
            "baseTime": "250ms",
            "maxTime": "5m",
        },
        "healthCheck": {
            "path": "/ready?deep=1",
            "host": "api.internal:80",
            "interval": "1s",
            "timeout": "500ms",
            "unhealthyAfter": 4,
            "healthyAfter": 6,
        },
    }
    assert shipped(api) == {
        "algorithm": "consistent_hash",
        "hash_by": {"source": "header", "name": "x-user"},
        "load_bound": 1.25,
        "slow_start": 90,
        "ejection": {"streak": 3, "margin": 0.35, "base": 0.25, "most": 300},
        "health_check": {
            "path": "/ready?deep=1",
            "host": "api.internal:80",
            "interval": 1,
            "timeout": 0.5,
            "fall": 4,
            "rise": 6,
        },
    }


def test_the_schema_the_model_and_the_proxy_know_the_same_algorithms() -> None:
    root = files("fairkeel")
    schema = json.loads((root / "conf" / "config.schema.json").read_text())
    lua = (root / "lua" / "fairkeel" / "balancer" / "algorithms.lua").read_text()
    in_lua = re.findall(r"(\w+) = require", lua)
    assert set(schema["$defs"]["algorithm"]["enum"]) == set(get_args(Algorithm)) == set(in_lua)


def test_the_schema_states_the_defaults_of_a_health_check() -> None:
    schema = json.loads((files("fairkeel") / "conf" / "config.schema.json").read_text())
    fields = schema["$defs"]["healthCheck"]["properties"]
    stated = {name: field["default"] for name, field in fields.items() if "default" in field}
    assert shipped({"healthCheck": stated}) == shipped({"healthCheck": {}}) != shipped({})


def test_defaults_merge_field_by_field() -> None:
    defaults = {
        "outlierEjection": {"consecutiveFailures": 9, "baseTime": "5s"},
        "healthCheck": {"path": "/up", "interval": "1s"},
    }
    api = {"outlierEjection": {"baseTime": "1s"}, "healthCheck": {"interval": "3s"}}
    backend = built(document(api=api, defaults=defaults)).backends["api"]
    assert backend.ejection == Ejection(consecutive_failures=9, base_time_s=1)
    assert backend.health_check == HealthCheck(enabled=True, path="/up", interval_s=3)


def test_a_backend_can_turn_off_all_that_the_defaults_turn_on() -> None:
    defaults = {**HASHED, "loadBound": 2, "healthCheck": {}, "slowStart": "1m"}
    off = {"enabled": False}
    api = {"algorithm": "ewma", "outlierEjection": off, "healthCheck": off, "slowStart": "0s"}
    assert len(shipped({}, defaults=defaults)) == 6
    assert shipped(api, defaults=defaults) == {"algorithm": "ewma"}


def test_a_long_base_time_raises_a_longest_time_that_is_not_given() -> None:
    assert shipped({"outlierEjection": {"baseTime": "5m"}})["ejection"]["most"] == 300


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("ip", Key("ip")),
        ("Host", Key("host")),
        ("path", Key("path")),
        ("user", Key("user")),
        ("header: X-User", Key("header", "x-user")),
        ("cookie:app.Session-id", Key("cookie", "app.Session-id")),
        ("query:user_id", Key("query", "user_id")),
    ],
)
def test_a_key_names_a_piece_of_the_request(text: str, key: Key) -> None:
    assert built(document(api=HASHED | {"hashBy": text})).backends["api"].hash_by == key


@pytest.mark.parametrize(
    ("api", "field", "complaint"),
    [
        ({"algorithm": "round-robin"}, "algorithm", 'mean "round_robin"'),
        ({"algorithm": "consistent_hash"}, "hashBy", "needs a key"),
        ({"algorithm": "consistent_hsah", "hashBy": "ip"}, "algorithm", 'mean "consistent_hash"'),
        ({"hashBy": "ip"}, "hashBy", 'only "algorithm: consistent_hash"'),
        ({"algorithm": "ewma", "loadBound": 2}, "loadBound", 'only "algorithm: consistent_hash"'),
        (HASHED | {"hashBy": "heder:X-User"}, "hashBy", 'mean "header"'),
        (HASHED | {"hashBy": "remote_addr"}, "hashBy", "is not ip, host, path"),
        (HASHED | {"hashBy": "ip:v4"}, "hashBy", "takes no name"),
        (HASHED | {"hashBy": "header"}, "hashBy", "no header name"),
        (HASHED | {"hashBy": "header:X_User"}, "hashBy", "letters, digits and hyphens"),
        (HASHED | {"hashBy": "cookie:"}, "hashBy", "needs a name"),
        (HASHED | {"hashBy": "query:a=b"}, "hashBy", "needs a name"),
        (HASHED | {"hashBy": ["ip"]}, "hashBy", "a list"),
        (HASHED | {"loadBound": 0.9}, "loadBound", "from 1 to 100"),
        (HASHED | {"loadBound": 125}, "loadBound", "from 1 to 100"),
        (HASHED | {"loadBound": float("nan")}, "loadBound", "from 1 to 100"),
        ({"slowStart": 30}, "slowStart", "no unit"),
        ({"slowStart": "2h"}, "slowStart", "0s to 1h"),
        ({"outlierEjection": False}, "outlierEjection", "not false"),
        ({"outlierEjection": {"enabled": "no"}}, "enabled", "true or false"),
        ({"outlierEjection": {"consecutiveFailures": 0}}, "consecutiveFailures", "from 1 to"),
        ({"outlierEjection": {"failureRateMargin": 0.2}}, "failureRateMargin", "whole number"),
        ({"outlierEjection": {"failureRateMargin": 101}}, "failureRateMargin", "from 1 to 100"),
        ({"outlierEjection": {"baseTime": "0s"}}, "baseTime", "10ms to 1h"),
        ({"outlierEjection": {"baseTime": "2h", "maxTime": "1s"}}, "baseTime", "10ms to 1h"),
        ({"outlierEjection": {"maxTime": "1s"}}, "maxTime", "at least baseTime (3s)"),
        ({"healthCheck": {"intervall": "1s"}}, "intervall", 'mean "interval"'),
        ({"healthCheck": {"interval": "1ms"}}, "interval", "50ms to 1h"),
        ({"healthCheck": {"timeout": "2h"}}, "timeout", "50ms to 1h"),
        ({"healthCheck": {"healthyAfter": 0}}, "healthyAfter", "from 1 to 100"),
        ({"healthCheck": {"unhealthyAfter": 101}}, "unhealthyAfter", "from 1 to 100"),
        ({"healthCheck": {"path": "healthz"}}, "path", 'must start with "/"'),
        ({"healthCheck": {"path": "/a b"}}, "path", "percent-encoded"),
        ({"healthCheck": {"path": "/\r\nX-Marker: 1"}}, "path", "percent-encoded"),
        ({"healthCheck": {"host": "a\n"}}, "host", "Host header"),
        ({"healthCheck": {"host": "http://a"}}, "host", "Host header"),
    ],
)
def test_one_mistake_gives_one_error(api: Document, field: str, complaint: str) -> None:
    (line,) = said(document(api=api))
    assert line.startswith("error: backends.api.")
    assert f".{field}: " in line
    assert complaint in line
    assert build(document(api=api))[0] is None


def test_a_bad_key_in_the_defaults_is_not_also_missing_from_the_backends() -> None:
    (line,) = said(document(defaults=HASHED | {"hashBy": "cookie"}))
    assert line.startswith("error: defaults.hashBy: ")


def test_a_bare_switch_is_told_its_spelling() -> None:
    assert said(document(api={"outlierEjection": False})) == [
        "error: backends.api.outlierEjection: must be a mapping, not false; write {enabled: false}"
    ]
