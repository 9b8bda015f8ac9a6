import json
from importlib.resources import files
from typing import Any

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from fairkeel.model.build import build
from fairkeel.model.config import Backend, Config, Endpoint, Retry, Route, Timeouts
from fairkeel.model.field import format_path

Document = dict[str, Any]


def document(route: Document | None = None, api: Document | None = None, **top: Any) -> Document:
    return {
        "version": 1,
        "routes": [{"backend": "api", **(route or {})}],
        "backends": {"api": {"endpoints": ["10.0.0.1:80"], **(api or {})}},
        **top,
    }


def built(source: Document) -> Config:
    config, findings = build(source)
    assert config is not None, findings
    return config


def said(source: Document) -> list[str]:
    return [f"{f.severity}: {format_path(f.path)}: {f.message}" for f in build(source)[1]]


def test_the_schema_is_valid_and_states_the_defaults_that_apply() -> None:
    schema = json.loads((files("fairkeel") / "conf" / "config.schema.json").read_text())
    Draft202012Validator.check_schema(schema)
    stated = {
        group: {
            name: field["default"]
            for name, field in schema["$defs"][group]["properties"].items()
            if "default" in field
        }
        for group in ("retry", "timeouts", "outlierEjection")
    }
    assert built(document(api=stated)) == built(document())


def test_an_explicitly_empty_configuration_is_valid() -> None:
    assert build({"version": 1, "routes": [], "backends": {}}) == (Config((), {}), ())


def test_defaults_merge_field_by_field() -> None:
    config = built(
        document(
            api={"retry": {"attempts": 2}, "timeouts": {"read": "3s"}, "endpoints": []},
            defaults={
                "pathType": "Exact",
                "retry": {"attempts": 5, "timeout": "10s"},
                "timeouts": {"connect": "1s", "read": "2s"},
            },
        )
    )
    assert config.routes == (Route(path_type="Exact", backend="api"),)
    assert config.backends["api"] == Backend(retry=Retry(2, 10), timeouts=Timeouts(1, 3, 60))


@pytest.mark.parametrize(
    ("route", "host", "path"),
    [
        ({"host": "Shop.Example.COM."}, "shop.example.com", "/"),
        ({"host": "*.Bücher.example"}, "*.xn--bcher-kva.example", "/"),
        ({"host": "0:0:0:0:0:0:0:1"}, "[::1]", "/"),
        ({"path": "/abc/"}, "", "/abc"),
        ({"path": "/abc/", "pathType": "Exact"}, "", "/abc/"),
        ({"path": "/caf%C3%A9/a%20b%3F%2541"}, "", "/café/a b?%41"),
    ],
)
def test_a_route_takes_the_form_of_a_request(route: Document, host: str, path: str) -> None:
    (result,) = built(document(route)).routes
    assert (result.host, result.path) == (host, path)


def test_bare_bracketed_and_expanded_ipv6_are_one_endpoint() -> None:
    spellings = [{"address": "::1", "port": 9001}, "[::1]:9001", "[0:0:0:0:0:0:0:0001]:9001"]
    source = document(api={"endpoints": spellings})
    assert built(source).backends["api"].endpoints == (Endpoint("[::1]", 9001),)
    assert ["already listed" in line for line in said(source)] == [True, True]


@pytest.mark.parametrize(
    ("source", "field", "complaint"),
    [
        ({"version": 1, "routes": [{"backend": "api"}]}, "backends", "missing"),
        ({"version": 1, "backends": {"api": {"endpoints": []}}}, "routes", "missing"),
        ({"version": 1, "routes": [], "Backends": {}}, "Backends", 'mean "backends"'),
        (document(version=2), "version", "does not support 2"),
        (document({"backend": "API"}), "routes[0].backend", 'mean "api"'),
        (document({"pathType": "exact"}), "routes[0].pathType", 'mean "Exact"'),
        (document({"pathType": "Glob"}), "routes[0].pathType", "does not support"),
        (document({"host": "a.example:80"}), "routes[0].host", "has a port"),
        (document({"host": "https://a.example"}), "routes[0].host", "no scheme"),
        (document({"host": "a.*.example"}), "routes[0].host", "first label"),
        (document({"host": "*.10.0.0.1"}), "routes[0].host", "IP address"),
        (document({"host": "*"}), "routes[0].host", 'leave "host" out'),
        (document({"path": "api"}), "routes[0].path", "must start"),
        (document({"path": "/a//b"}), "routes[0].path", "doubled slashes"),
        (document({"path": "/a/%2e%2e"}), "routes[0].path", "dot segments"),
        (document({"path": "/a?b=1"}), "routes[0].path", "path alone"),
        (document({"path": "/100%"}), "routes[0].path", "%25"),
        (document({"path": "/%ff"}), "routes[0].path", "UTF-8"),
        (document({"path": "/%00"}), "routes[0].path", "control character"),
        (document(routes=[{"backend": "api"}] * 2), "routes[1].path", "routes[0] already"),
        (document(api={"algoritm": "x"}), "api.algoritm", 'mean "algorithm"'),
        (document(api={"algorithm": "leastconn"}), "api.algorithm", 'mean "least_connections"'),
        (document(api={"algorithm": "least_time"}), "api.algorithm", "does not support"),
        (document(api={"retries": 3}), "api.retries", 'mean "retry"'),
        (document(api={"retry": {"attempts": 0}}), "retry.attempts", "from 1 to 10"),
        (document(api={"retry": {"attempts": True}}), "retry.attempts", "not true"),
        (document(api={"timeouts": {"read": 5}}), "timeouts.read", "no unit"),
        (document(api={"timeouts": {"read": "0s"}}), "timeouts.read", "1ms to 7d"),
        (document(api={"timeouts": {"read": "8d"}}), "timeouts.read", "1ms to 7d"),
        (document(api={"endpoints": None}), "api.endpoints", "write []"),
        (document(api={"endpoints": [{"address": "a", "port": 0}]}), "[0].port", "1 to 65535"),
        (
            document(api={"endpoints": ["a:1", {"address": "A:1", "weight": 2}]}),
            "endpoints[1]",
            "weight 1",
        ),
        (
            document({"backend": "a b"}, backends={"a b": {"endpoints": []}}),
            'backends."a b"',
            "name must be",
        ),
    ],
)
def test_one_mistake_gives_one_error(source: Document, field: str, complaint: str) -> None:
    (line,) = said(source)
    assert line.startswith("error: ")
    assert f"{field}: " in line
    assert complaint in line
    assert build(source)[0] is None


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        (document(routes=[]), "no route uses"),
        (document({"path": "/api/*"}), "matches only itself"),
        (document(api={"endpoints": [{"address": "a:1", "weight": 0}]}), "every weight is 0"),
        (document(api={"retry": {"timeout": "5s"}}), "timeouts.connect (5s)"),
        (
            document(api={"retry": {"timeout": "10s"}}, defaults={"timeouts": {"read": "60s"}}),
            "timeouts.read (60s)",
        ),
    ],
)
def test_a_likely_slip_warns_and_still_builds(source: Document, complaint: str) -> None:
    (line,) = said(source)
    assert line.startswith("warning: ")
    assert complaint in line
    assert build(source)[0] is not None


@pytest.mark.parametrize("retry", [{"timeout": "10s"}, {"attempts": 1, "timeout": "1s"}])
def test_a_sensible_retry_timeout_does_not_warn(retry: Document) -> None:
    assert said(document(api={"retry": retry})) == []


def test_a_slip_in_the_defaults_warns_once_for_all_backends() -> None:
    (line,) = said(
        document(
            defaults={"retry": {"timeout": "1s"}},
            routes=[{"path": f"/{name}", "backend": name} for name in "ab"],
            backends={name: {"endpoints": []} for name in "ab"},
        )
    )
    assert line.startswith("warning: defaults.retry.timeout: ")


def slots(value: Any) -> list[tuple[Any, Any]]:
    if not isinstance(value, dict | list):
        return []
    keys = value if isinstance(value, dict) else range(len(value))
    return [slot for key in keys for slot in [(value, key), *slots(value[key])]]


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("a1:./%*[]é", max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text("ab"), inner, max_size=2),
    max_leaves=3,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.data(), JUNK)
def test_any_value_anywhere_gives_a_configuration_or_an_error(
    data: st.DataObject, junk: object
) -> None:
    source = document(
        {"host": "a.example", "path": "/a", "pathType": "Exact"},
        {"retry": {"attempts": 2}, "endpoints": ["a:1", {"address": "b", "port": 1, "weight": 2}]},
        defaults={"retry": {"timeout": "9s"}, "timeouts": {"read": "1s"}},
    )
    places = slots(source)
    holder, key = places[data.draw(st.integers(0, len(places) - 1))]
    holder[key] = junk
    config, findings = build(source)
    assert (config is None) == any(finding.severity == "error" for finding in findings)
