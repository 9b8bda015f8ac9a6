import copy
import json
import random

import pytest

from fairkeel.model.build import build
from fairkeel.model.snapshot import render
from fairkeel.sources.file import parse
from fairkeel.sources.yaml_tree import read_tree


def file(top: str = "", api: str = "flowPolicy: shop") -> str:
    backends = f"backends: {{api: {{endpoints: [], {api}}}}}"
    return f"version: 1\nroutes: [{{backend: api}}]\n{backends}\n{top}"


def policy(fields: str, seats: str = "seats: 40, ") -> str:
    return file(f"flowPolicies: {{shop: {{{seats}{fields}}}}}")


def level(fields: str, schema: str = "priorityLevel: web", seats: str = "seats: 40, ") -> str:
    schemas = f"flowSchemas: [{{name: a, {schema}}}]"
    return policy(f"priorityLevels: {{web: {{{fields}}}}}, {schemas}", seats)


def schemas(*matches: str) -> str:
    items = (f"{{name: s{i}, match: [{match}]}}" for i, match in enumerate(matches))
    return policy(f"flowSchemas: [{', '.join(items)}]")


def entry(fields: str) -> str:
    return schemas(f"{{{fields}}}")


def many(count: int, form: str) -> str:
    return ", ".join(form.replace("#", str(i)) for i in range(count))


def said(text: str) -> list[str]:
    problems = parse(text.encode(), "test").problems
    return [f"{each.severity}: {each.field}: {each.message}" for each in problems]


ERRORS = [
    (file(), "api.flowPolicy", 'no flow policy "shop"'),
    (file("defaults: {flowPolicy: x}", ""), "defaults.flowPolicy", "no flow policy"),
    (file("flowPolicies: {shops: {seats: 1}}"), "api.flowPolicy", 'mean "shops"'),
    (file("flowPolicys: {shop: {seats: 1}}"), "flowPolicys", 'mean "flowPolicies"'),
    (file("flowPolicies: {shop: {seats: 1}}", "policy: shop"), "policy", 'mean "flowPolicy"'),
    (file("flowPolicies: {a/b: {seats: 1}}", "flowPolicy: a/b"), '"a/b"', "policy's name"),
    (file("flowPolicies: {shop: 4}"), "shop", "a mapping"),
    (policy("", ""), "shop.seats", "needs seats"),
    (policy("seat: 4", ""), "shop.seat", 'mean "seats"'),
    (policy("seats: 0", ""), "shop.seats", "from 1 to 1000000"),
    (policy("seatsPerEndpoint: 1000001", ""), "seatsPerEndpoint", "from 1 to 1000000"),
    (policy("seatsPerEndpoint: 4"), "seatsPerEndpoint", "keep one"),
    (policy("streams: Hold"), "streams", 'mean "hold"'),
    (policy("dryRun: yes"), "dryRun", "true or false"),
    (policy("fairBy: hedaer:X"), "fairBy", 'mean "header"'),
    (policy("fairBy: 3"), "fairBy", "a list"),
    (policy("fairBy: [ip, header: X-Org]"), "fairBy[1]", 'the space: "header:X-Org"'),
    (policy(f"fairBy: [{many(9, 'query:k#')}]"), "fairBy", "9 entries; the most is 8"),
    (policy("fairBy: [{pattern: (a)}]"), "fairBy[0].key", "missing"),
    (policy("fairBy: [{key: path, pattern: a}]"), "fairBy[0].pattern", "no group"),
    (policy("fairBy: {key: path, regex: (a)}"), "fairBy.regex", 'mean "pattern"'),
    (level("", "priorityLevel: webb"), "[0].priorityLevel", 'mean "web"'),
    (level("", "width: 30"), "[0].priorityLevel", "needs this"),
    (level("", "level: web"), "[0].level", 'mean "priorityLevel"'),
    (level("shares: 1", "priorityLevel: web, width: 40"), "shares", "nominalConcurrencyShares"),
    (level("exempt: true, maxSeatsPerFlow: 1"), "maxSeatsPerFlow", "exempt"),
    (level("exempt: true, borrowingLimitPercent: 0"), "borrowingLimitPercent", "exempt"),
    (level("lendablePercent: 101"), "lendablePercent", "0 to 100"),
    (level("lendablePercent: 50%"), "lendablePercent", "whole number"),
    (level("queueTimeout: 30"), "queueTimeout", "no unit"),
    (level("queueTimeout: 0s"), "queueTimeout", "1ms to 1d"),
    (level("", "priorityLevel: web, width: 0"), "width", "from 1"),
    (level("").replace("web", "w b"), '"w b"', "level's name"),
    (level("").replace("priorityLevels", "levels"), "levels", 'mean "priorityLevels"'),
    (level("").replace("flowSchemas", "schemas"), "schemas", 'mean "flowSchemas"'),
    (policy("priorityLevels: {catch-all: {nominalConcurrencyShares: 0}}"), "Shares", "0 shares"),
    (policy(f"priorityLevels: {{{many(65, 'l#: {}')}}}"), "priorityLevels", "most is 64"),
    (policy("flowSchemas: [{name: a, priorityLevel: catchall}]"), "Level", 'mean "catch-all"'),
    (policy("flowSchemas: [{}]"), "[0].name", "missing"),
    (policy("flowSchemas: [{name: a}, {name: a}]"), "[1].name", "flowSchemas[0] is already"),
    (policy("flowSchemas: [{name: catch-all}]"), "[0].name", "built-in"),
    (policy("flowSchemas: [{name: ''}]"), "[0].name", "schema's name"),
    (policy("flowSchemas: [{name: a, match: {methods: [GET]}}]"), "match", "put it in [...]"),
    (policy("flowSchemas: [{name: a, match: }, {name: b}]"), "match", "no value"),
    (policy(f"flowSchemas: [{many(129, '{name: s#}')}]"), "flowSchemas", "most is 128"),
    (schemas(many(33, "{pathPrefix: /#}")), "match", "most is 32"),
    (schemas("{method: [GET]}", "{methods: [PUT]}"), "method", 'mean "methods"'),
    (entry("methods: GET"), "methods", "put it in [...]"),
    (entry("methods: ['GET, PUT']"), "methods[0]", "not one method"),
    (entry("methods: ['*']"), "methods[0]", 'leave "methods" out'),
    (entry("hosts: ['*']"), "hosts[0]", 'leave "hosts" out'),
    (entry("hosts: ['a.test:80']"), "hosts[0]", "has a port"),
    (entry("pathPrefix: export"), "pathPrefix", "must start"),
    (entry("pathPrefix: [/a, /a//b]"), "pathPrefix[1]", "doubled"),
    (entry(f"pathPrefix: [{many(257, '/#')}]"), "pathPrefix", "most is 256"),
    (entry("not: {pathRegex: '('}"), "not.pathRegex", "missing )"),
    (entry("not: {" * 5 + "}" * 5), ".not" * 5, "at most 4 deep"),
    (entry("sourceRanges: [10.0.0.1/8]"), "sourceRanges[0]", 'write "10.0.0.0/8"'),
    (entry("sourceRanges: [10.0.0.0/33]"), "sourceRanges[0]", "not an IP address"),
    (entry("sourceRanges: [10.0.0.0/0.0.0.255]"), "sourceRanges[0]", "not an IP address"),
    (entry("sourceRanges: ['fe80::1%eth0']"), "sourceRanges[0]", "not an IP address"),
    (entry("sourceRanges: [010.0.0.1]"), "sourceRanges[0]", "not an IP address"),
    (entry("headers: {X_Plan: a}"), "X_Plan", "no header name"),
    (entry("headers: {X-A: a, x-a: b}"), "x-a", "already given"),
    (entry("headers: {X-A: 007}"), "X-A", "YAML reads 7; quote it"),
    (entry("headers: {X-A: [a, 1.10]}"), "X-A[1]", "quote it"),
    (entry("headers: {X-A: {contains: 5}}"), "contains", "quote it"),
    (entry("headers: {X-A: true}"), "X-A", "quote it, or write {present: true}"),
    (entry("headers: {X-A: }"), "X-A", "no value"),
    (entry("headers: {X-A: {}}"), "X-A", "exactly one"),
    (entry("headers: {X-A: {regex: a, present: true}}"), "X-A", "exactly one"),
    (entry("headers: {X-A: {contain: a}}"), "contain", 'mean "contains"'),
    (entry("headers: {X-A: {contains: 'a,b'}}"), "contains", "split at commas"),
    (entry("headers: {X-A: {contains: ''}}"), "contains", "empty"),
    (entry("headers: {X-A: {regex: '['}}"), "regex", "unterminated"),
    (entry("headers: {X-A: 'a '}"), "X-A", "spaces around"),
    (entry(r'headers: {X-A: "a\n"}'), "X-A", "no header can hold"),
    (entry(f"headers: {{{many(17, 'H#: a')}}}"), "headers", "most is 16"),
]

WARNINGS = [
    (file("flowPolicies: {shop: {seats: 1}}", ""), "flowPolicies.shop", "no backend uses"),
    (level("", "priorityLevel: catch-all"), "priorityLevels.web", "no schema names"),
    (policy("priorityLevels: {web: {}}"), "priorityLevels.web", "no schema names"),
    (
        level("lendablePercent: 0").replace("web: {", "catch-all: {lendablePercent: 0}, web: {"),
        "shop.seats",
        "reserve 41 seats of 40",
    ),
    (level("", "priorityLevel: web, width: 36"), "width", 'nominal seats of "web" (35)'),
    (level("priority: 1", "priorityLevel: web, width: 35"), "width", 'leave for "web" (34)'),
    (level("maxSeatsPerFlow: 2", "priorityLevel: web, width: 36"), "width", '"web" (2)'),
    (level("", "priorityLevel: web, width: 5", "seatsPerEndpoint: 4, "), "width", "Endpoint (4)"),
    (policy("flowSchemas: [{name: a, width: 41}]"), "width", '"catch-all" (40)'),
    (level("exempt: true", "priorityLevel: web, width: 41"), "width", "than seats (40)"),
    (entry("headers: {A: [cafe\u0301]}"), "A[0]", "composed form"),
    (entry("not: {pathPrefix: /cafe\u0301}"), "not.pathPrefix", "composed form"),
    (entry("pathPrefix: /a/*"), "pathPrefix", "matches only itself"),
    (schemas(""), "match", "empty list"),
    (schemas("{methods: [GET]}, {hosts: []}"), "match[1]", "lists is empty"),
    (entry("headers: {X-A: {contains: []}}"), "match[0]", "lists is empty"),
    (entry("not: {}"), "match[0]", '"not" excludes'),
    (entry("methods: [GET], pathPrefix: /a/b, not: {pathPrefix: /a}"), "match[0]", '"not"'),
    (policy("flowSchemas: [{name: b}, {name: a}]"), "flowSchemas[0]", 'first to "a"'),
    (
        schemas("{methods: [GET]}", "{methods: [PUT]}", "{methods: [PUT]}, {methods: [GET]}"),
        "flowSchemas[2]",
        'first to "s1" or "s0"',
    ),
]


@pytest.mark.parametrize(
    ("severity", "text", "field", "complaint"),
    [
        pytest.param(severity, *case, id=f"{case[1]}: {case[2]}")
        for severity, cases in (("error", ERRORS), ("warning", WARNINGS))
        for case in cases
    ],
)
def test_one_mistake_gives_one_problem(
    severity: str, text: str, field: str, complaint: str
) -> None:
    (line,) = said(text)
    assert line.startswith(f"{severity}: ")
    assert f"{field}: " in line
    assert complaint in line
    assert (parse(text.encode(), "test").config is None) == (severity == "error")


@pytest.mark.parametrize(
    "text",
    [
        level("", "priorityLevel: web, width: 35"),
        level("nominalConcurrencyShares: 0"),
        level("lendablePercent: 0"),
        level(
            "exempt: true, priority: 1, queueLengthLimit: 1, maxWaiters: 1, queueTimeout: 1s",
            "priorityLevel: web, width: 2",
        ),
        policy("priorityLevels: {}, flowSchemas: [{name: a}]"),
        policy("priorityLevels: {catch-all: {priority: 1}}"),
        entry("pathPrefix: /a, not: {pathPrefix: /a/b}"),
        entry("not: {methods: []}"),
        entry("pathPrefix: /café, headers: {A: café}"),
    ],
)
def test_a_sensible_policy_has_no_problems(text: str) -> None:
    assert said(text) == []


@pytest.mark.parametrize(
    ("wide", "narrow"),
    [
        ("pathPrefix: /", "methods: [GET]"),
        ("methods: [GET, PUT]", "methods: [get]"),
        ("hosts: ['*.a.test']", "hosts: [x.a.test, y.a.test]"),
        ("pathPrefix: /a", "pathPrefix: /a/b"),
        ("pathRegex: x", "pathRegex: x, methods: [GET]"),
        ("sourceRanges: [10.0.0.0/8]", "sourceRanges: [10.1.0.0/16, 10.2.3.4]"),
        ("headers: {A: [x, y]}", "headers: {a: x}"),
        ("headers: {A: {contains: x}}", "headers: {A: x}"),
        ("headers: {A: {present: true}}", "headers: {A: {contains: x}}"),
        ("not: {pathPrefix: /a/b}", "not: {pathPrefix: /a}"),
        ("not: {methods: [GET]}", "methods: [PUT]"),
        ("not: {headers: {A: x}}", "headers: {A: {present: false}}"),
    ],
)
def test_a_schema_is_shadowed_only_behind_a_wider_one(wide: str, narrow: str) -> None:
    (line,) = said(schemas(f"{{{wide}}}", f"{{{narrow}}}"))
    assert '"s1" can never match' in line
    assert said(schemas(f"{{{narrow}}}", f"{{{wide}}}")) == []


def test_the_search_for_shadows_is_bounded(monkeypatch) -> None:
    text = schemas("{methods: [GET]}", "{methods: [GET]}", "{methods: [PUT]}", "{methods: [PUT]}")
    assert len(said(text)) == 2
    monkeypatch.setattr("fairkeel.model.flow.reach._MOST_COMPARISONS", 3)
    (line,) = said(text)
    assert '"s1" can never match' in line


FULL = policy("""
    fairBy: [ip, {key: path, pattern: (a)}], streams: hold, dryRun: true,
    priorityLevels: {
      catch-all: {nominalConcurrencyShares: 0},
      ops: {exempt: true},
      web: {nominalConcurrencyShares: 9, lendablePercent: 5, maxSeatsPerFlow: 3, queueTimeout: 1s}},
    flowSchemas: [
      {name: b, priorityLevel: ops, width: 2, matchingPrecedence: 5, fairBy: ip, match: [
        {methods: [GET], hosts: [a.test], pathPrefix: /a, pathRegex: a, sourceRanges: ['::1'],
         not: {headers: {A: a, B: [b], C: {contains: [c]}, D: {regex: d}, E: {present: true}}}}]},
      {name: a, priorityLevel: web, width: 2}]""")


def test_every_problem_is_reported_at_once_with_its_line() -> None:
    text = FULL
    for good, bad in [("(a)", "a"), ("1s", "1"), ("'::1'", "x"), ("Level: web", "Level: wbe")]:
        text = text.replace(good, bad)
    problems = parse(text.encode(), "test").problems
    assert [(each.line, each.field.removeprefix("flowPolicies.shop.")) for each in problems] == [
        (5, "fairBy[1].pattern"),
        (9, "priorityLevels.web.queueTimeout"),
        (12, "flowSchemas[0].match[0].sourceRanges[0]"),
        (14, "flowSchemas[1].priorityLevel"),
    ]


def slots(value) -> list:
    if not isinstance(value, dict | list):
        return []
    keys = value if isinstance(value, dict) else range(len(value))
    return [slot for key in keys for slot in [(value, key), *slots(value[key])]]


JUNK = [None, True, 0, 2.0, float("nan"), "", "x", "\ud800", [], [[]], [None], {}, {"x": {}}]


def test_any_damage_gives_a_snapshot_or_an_error() -> None:
    assert said(FULL) == []
    rng, original = random.Random(1), read_tree(FULL, "test")[0].value
    count = len(slots(original))
    singles = [[(place, junk)] for place in range(count) for junk in JUNK]
    triples = [[(rng.randrange(count), rng.choice(JUNK)) for _ in range(3)] for _ in range(300)]
    for damage in singles + triples:
        source = copy.deepcopy(original)
        places = slots(source)
        for place, junk in damage:
            holder, key = places[place]
            holder[key] = copy.deepcopy(junk)
        config, findings = build(source)
        assert (config is None) == any(finding.severity == "error" for finding in findings)
        if config is not None:
            for part in render(config).parts.values():
                assert b"null" not in json.dumps(json.loads(part), ensure_ascii=False).encode()
