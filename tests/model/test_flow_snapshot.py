import json
from importlib.resources import files

import pytest

from fairkeel.model.snapshot import render
from fairkeel.sources.file import parse

START = """
version: 1
routes: [{backend: api}, {path: /web, backend: web}]
"""
BACKENDS = "backends: {api: {endpoints: [], flowPolicy: shop}, web: {endpoints: []}}\n"
LEVEL = {
    "exempt": False,
    "shares": 30,
    "lendable": 100,
    "priority": 0,
    "queue": 50,
    "waiters": 10000,
    "timeout": 15.0,
}
LAST = {"name": "catch-all", "level": "catch-all", "width": 1, "fair_by": []}


def parts(text: str) -> dict[str, str]:
    loaded = parse((START + text).encode(), "test")
    assert loaded.config is not None, loaded.problems
    return dict(render(loaded.config).parts)


def policy(text: str) -> dict:
    admission = parts(BACKENDS + f"flowPolicies: {{shop: {{{text}}}}}")["admission"]
    assert "null" not in admission
    return json.loads(admission)["policies"]["shop"]


def test_the_smallest_policy() -> None:
    assert policy("seatsPerEndpoint: 4") == {
        "seats_per_endpoint": 4,
        "dry_run": False,
        "show_keys": False,
        "headers": True,
        "levels": {"catch-all": LEVEL | {"shares": 5}},
        "schemas": [LAST],
    }


def test_a_policy_with_every_field() -> None:
    org = [{"source": "header", "name": "x-org"}, {"source": "ip"}]
    token = {"source": "header", "name": "authorization", "pattern": r"^Bearer (\w+)"}
    batch = {"shares": 25, "lendable": 0, "borrowing": 0, "priority": -1, "flow_seats": 4}
    assert policy(r"""
        seats: 40, fairBy: ["header:X-Org", ip], streams: release,
        dryRun: true, showFlowKeys: true, responseHeaders: false,
        priorityLevels: {
          ops: {exempt: true, queueTimeout: 1s},
          web: {},
          batch: {nominalConcurrencyShares: 25, lendablePercent: 0, borrowingLimitPercent: 0,
                  priority: -1, maxSeatsPerFlow: 4, queueLengthLimit: 0, maxWaiters: 7,
                  queueTimeout: 250ms}},
        flowSchemas: [
          {name: b, priorityLevel: batch, width: 2, streams: hold, match: [{methods: [PUT]}],
           fairBy: {key: "header:Authorization", pattern: '^Bearer (\w+)'}},
          {name: c, priorityLevel: catch-all, fairBy: []},
          {name: d, priorityLevel: web, match: []}]
    """) == {
        "seats": 40,
        "dry_run": True,
        "show_keys": True,
        "headers": False,
        "levels": {
            "ops": LEVEL | {"exempt": True, "shares": 0, "timeout": 1.0},
            "web": LEVEL,
            "batch": LEVEL | batch | {"queue": 0, "waiters": 7, "timeout": 0.25},
            "catch-all": LEVEL | {"shares": 5},
        },
        "schemas": [
            {
                "name": "b",
                "level": "batch",
                "width": 2,
                "streams": "hold",
                "fair_by": [token],
                "match": [{"methods": ["PUT"]}],
            },
            LAST | {"name": "c", "streams": "release"},
            LAST | {"name": "d", "level": "web", "streams": "release", "fair_by": org, "match": []},
            LAST | {"streams": "release", "fair_by": org},
        ],
    }


@pytest.mark.parametrize(
    ("fields", "shares"),
    [("priority: 1", 5), ("exempt: true", 5), ("nominalConcurrencyShares: 9", 9)],
)
def test_catch_all_keeps_its_shares_unless_given_others(fields: str, shares: int) -> None:
    levels = policy(f"seats: 1, priorityLevels: {{catch-all: {{{fields}}}}}")["levels"]
    assert levels["catch-all"]["shares"] == shares


def test_schemas_go_by_precedence_then_name() -> None:
    schemas = policy("""seats: 1, flowSchemas: [
        {name: a, matchingPrecedence: 1001}, {name: y}, {name: x, matchingPrecedence: 1000},
        {name: z, matchingPrecedence: 999}]""")["schemas"]
    assert [schema["name"] for schema in schemas] == ["z", "x", "y", "a", "catch-all"]


@pytest.mark.parametrize(
    ("entry", "rendered"),
    [
        ("headers: {}", {}),
        ("methods: [post, Get, POST]", {"methods": ["GET", "POST"]}),
        ("methods: []", {"methods": []}),
        ("hosts: [A.Test., '*.bücher.test']", {"hosts": ["*.xn--bcher-kva.test", "a.test"]}),
        ("pathPrefix: /export/", {"prefixes": ["/export"]}),
        ("pathPrefix: [/caf%C3%A9, /]", {"prefixes": ["", "/café"]}),
        ("pathRegex: '^/(?<v>v1)'", {"path_regex": "^/(?<v>v1)"}),
        (
            "sourceRanges: ['FD00::/8', '::ffff:10.0.0.0/104', 10.0.0.0/8, 1.2.3.4, '[::1]']",
            {
                "ranges": [
                    {"address": "01020304", "bits": 32},
                    {"address": "0a000000", "bits": 8},
                    {"address": "0" * 31 + "1", "bits": 128},
                    {"address": "fd" + "0" * 30, "bits": 8},
                ]
            },
        ),
        (
            "headers: {F: {present: false}, E: {regex: ^x}, D: {contains: [b, A]}, "
            "C: {contains: ops}, B: [no, '007', ''], A: Free}",
            {
                "headers": [
                    {"name": "a", "equals": ["Free"]},
                    {"name": "b", "equals": ["", "007", "no"]},
                    {"name": "c", "contains": ["ops"]},
                    {"name": "d", "contains": ["A", "b"]},
                    {"name": "e", "regex": "^x"},
                    {"name": "f", "present": False},
                ]
            },
        ),
        ("not: {methods: [get], not: {}}", {"not": {"methods": ["GET"], "not": {}}}),
    ],
)
def test_an_entry_takes_the_form_of_a_request(entry: str, rendered: dict) -> None:
    schemas = policy(f"seats: 1, flowSchemas: [{{name: a, match: [{{{entry}}}]}}]")["schemas"]
    assert schemas[0]["match"] == [rendered]


def test_only_policies_in_use_are_shipped_and_no_other_part_changes() -> None:
    policies = "flowPolicies: {shop: {seats: 1}, spare: {seats: 2}}"
    without = parts(BACKENDS.replace(", flowPolicy: shop", "") + policies)
    rendered = parts(BACKENDS + policies)
    admission = json.loads(rendered.pop("admission"))
    assert rendered == without
    assert list(admission["policies"]) == ["shop"]
    assert admission["backends"] == {"api": {"policy": "shop"}}


def test_a_backend_inherits_the_default_policy() -> None:
    text = "defaults: {flowPolicy: base}\nflowPolicies: {shop: {seats: 1}, base: {seats: 2}}"
    admission = json.loads(parts(BACKENDS + text)["admission"])
    assert admission["backends"] == {"api": {"policy": "shop"}, "web": {"policy": "base"}}


def test_an_empty_name_opts_out_of_the_default_policy() -> None:
    text = "defaults: {flowPolicy: shop}\nflowPolicies: {shop: {seats: 1}}"
    backends = BACKENDS.replace("flowPolicy: shop", 'flowPolicy: ""')
    admission = json.loads(parts(backends + text)["admission"])
    assert admission["backends"] == {"web": {"policy": "shop"}}


def test_the_json_schema_states_the_defaults_that_apply() -> None:
    known = json.loads((files("fairkeel") / "conf" / "config.schema.json").read_text())["$defs"]
    top, level, schema = (
        ", ".join(
            f"{name}: {json.dumps(field['default'])}"
            for name, field in known[kind]["properties"].items()
            if "default" in field
        )
        for kind in ("flowPolicy", "priorityLevel", "flowSchema")
    )
    form = (
        "seats: 9, priorityLevels: {{a: {{{}}}}}, flowSchemas: [{{name: a, priorityLevel: a}}, "
        "{{name: c, priorityLevel: a}}, {{name: b, priorityLevel: a, {}}}], {}"
    )
    assert policy(form.format(level, schema, top)) == policy(form.format("", "", ""))
