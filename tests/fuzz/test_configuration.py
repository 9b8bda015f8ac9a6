"""Configurations made from the schema, so that a new field is fuzzed as soon as it is there."""

import json
import re
from functools import cache
from importlib.resources import files

import yaml

from fairkeel.model.build import build
from fairkeel.model.filters.chain import BUILDERS
from fairkeel.model.seats import divide
from fairkeel.model.snapshot import render
from fairkeel.sources.file import parse
from tests.fuzz import texts
from tests.fuzz.effort import fuzzed, note
from tests.fuzz.shapes import Shapes, mutated

LEVELS = ("catch-all", "high", "low")
WORDS = {
    name: words
    for names, words in {
        "backend fallback backends.key": ("a", "b"),
        "flowPolicy flowPolicies.key budgets.key uses.key name signInParameter cookie": ("p", "q"),
        "priorityLevel priorityLevels.key": LEVELS,
        "host aliases hosts": texts.route_host,
        "healthCheck.host serverName upstreamHost domain": texts.name,
        "endpoints address": texts.address,
        "path pathPrefix appRoot": texts.path,
        "allow deny exempt sourceRanges": texts.network,
        "pattern pathRegex regex headerPattern matchCn": texts.pattern,
        "url signIn errorPage redirect redirect.to": texts.url,
        "maxAge expires timeout duration baseTime interval read queueTimeout": texts.duration,
        "maxBodySize": texts.size,
        "hashBy fairBy fairBy.key": texts.key,
        "headers.key requestHeaders.key responseHeaders.key responseHeaders": texts.header,
        "headers.* requestHeaders.* responseHeaders.* cache.key requestRedirect": texts.value,
        "method": ("GET", "post"),
        "users": ("ann:{SHA}W6ph5Mm5Pz8GgiULbPgzG37mj9g=",),
        "ca": (texts.authority(),),
    }.items()
    for name in names.split()
}


@cache
def schema_at(reference):
    name, _, pointer = reference.removeprefix("../").partition("#")
    schema = json.loads((files("fairkeel") / "conf" / (name or "config.schema.json")).read_text())
    for step in pointer.split("/")[1:]:
        schema = schema[step]
    return schema


SPARSE = Shapes(schema_at, WORDS, fullness=0.25, damage=0.1)
FULL = Shapes(schema_at, WORDS, fullness=0.5, damage=0.1)


def document_with(**fields):
    backends = {name: {"endpoints": ["127.0.0.1:9001"]} for name in "ab"}
    return {"version": 1, "routes": [{"backend": "a"}], "backends": backends} | fields


def whole_document(rng):
    document = SPARSE.make(rng, schema_at("#"))
    document["backends"] = document_with()["backends"] | document["backends"]
    document["routes"] = [{"backend": "a"} | it for it in document["routes"]]
    return document


def one_filter(rng):
    name = rng.choice(list(BUILDERS))
    field = FULL.make(rng, schema_at("#/$defs/route")["properties"][name], ("routes", name))
    place = rng.choice(({}, {"pathType": "Regex", "path": f"/({texts.pattern(rng)})"}))
    return document_with(routes=[{"backend": "a", "host": "a.test", name: field} | place])


def one_policy(rng):
    policy = FULL.make(rng, schema_at("#/$defs/flowPolicy"))
    policy.pop("seatsPerEndpoint", None)
    return document_with(defaults={"flowPolicy": "p"}, flowPolicies={"p": {"seats": 9} | policy})


def checked(document):
    note(document)
    config, findings = build(document)
    errors = [it for it in findings if it.severity == "error"]
    assert (config is None) == bool(errors)
    assert [it for it in findings if not (it.message and it.message.isprintable())] == []
    return config, errors


def remove(document, path):
    """Or its nearest holder, if it is a field that is missing."""
    holder, step = None, None
    for inner in path:
        if inner not in (range(len(document)) if isinstance(document, list) else document):
            break
        holder, step, document = document, inner, document[inner]
        if not isinstance(document, dict | list):
            break
    if holder is not None:
        del holder[step]


def check_what_is_left(lua, document):
    """Drops what is refused until the rest is accepted, which keeps the odd values that pass."""
    for _ in range(5):
        config, errors = checked(document)
        if config:
            assert lua.faults_of(config) == ""
            return
        for path in reversed(list(dict.fromkeys(it.path for it in errors))):
            remove(document, path)


@fuzzed(400)
def test_a_proxy_compiles_every_filter_that_is_accepted(lua, rng):
    check_what_is_left(lua, one_filter(rng))


@fuzzed(100)
def test_a_proxy_compiles_every_configuration_that_is_accepted(lua, rng):
    check_what_is_left(lua, rng.choice((whole_document, one_policy))(rng))


@fuzzed(250)
def test_a_damaged_structure_is_served_or_refused_with_a_reason(lua, rng):
    document = rng.choice((whole_document, one_filter, one_filter, one_policy))(rng)
    config, _ = checked(mutated(rng, document))
    assert config is None or lua.faults_of(config) == ""


YAML_PIECES = (
    *("&a ", "*a", "<<: ", "!!int ", "!!binary ", "!x ", "? ", "- ", ": ", "|\n", ">9\n", "\n  "),
    *("---\n", "...\n", "%YAML 1.1\n---\n", "%YAML 9.9\n---\n", '"\\U99999999"', '"\\ud800"'),
    *("2001-13-45", "0o9", "0x_", "1_", ".inf", "=", "[" * 200),
)


@fuzzed(100)
def test_damaged_text_is_served_or_refused_at_one_of_its_lines(lua, rng):
    text = yaml.safe_dump(one_filter(rng), default_flow_style=rng.choice((False, None)))
    at = rng.choice([0, *(it.end() for it in re.finditer(r": |\n", text))])
    text = rng.choice((texts.damaged(rng, text), text[:at] + rng.choice(YAML_PIECES) + text[at:]))
    note(text)
    loaded = parse(text.encode(errors="surrogatepass"), "/nowhere/fuzz.yaml")
    assert (loaded.config is None) == any(it.severity == "error" for it in loaded.problems)
    assert all(1 <= (it.line or 1) <= len(text.splitlines()) + 1 for it in loaded.problems)
    assert loaded.config is None or lua.faults_of(loaded.config) == ""


@fuzzed(40)
def test_line_ends_a_byte_order_mark_and_json_change_nothing(rng):
    document = json.loads(json.dumps(one_filter(rng)).replace("\\ud", "\\u0"))  # no surrogates
    config, _ = checked(document)
    for spelt in (json.dumps(document), "\ufeff" + json.dumps(document, indent=2) + "\r\n\r\n"):
        for content in (spelt, spelt.replace("\n ", "\r\n ")):
            assert parse(content.encode(), "/nowhere/fuzz.yaml").config == config


@fuzzed(150)
def test_a_width_draws_a_warning_exactly_when_a_proxy_would_cap_it(lua, rng):
    levels = {
        name: {
            "exempt": name != "catch-all" and rng.random() < 0.2,
            "nominalConcurrencyShares": rng.choice((0, 1, 1, 5, 30)) + (name == "catch-all"),
            "lendablePercent": rng.choice((0, 0, 33, 50, 100)),
        }
        for name in LEVELS
    }
    for level in levels.values():
        if not level["exempt"]:
            level |= {"priority": rng.randrange(3), "borrowingLimitPercent": rng.randrange(200)}
    seats, chosen = rng.choice((rng.randint(1, 12), rng.randint(1, 1000))), rng.choice(LEVELS)

    def built(width):
        schema = {"name": "s", "priorityLevel": chosen, "width": width}
        policy = {"seats": seats, "priorityLevels": levels, "flowSchemas": [schema]}
        note(policy)
        config, findings = build(
            document_with(defaults={"flowPolicy": "p"}, flowPolicies={"p": policy})
        )
        assert config, findings
        return config, any(it.path[-1] == "width" for it in findings)

    config, _ = built(1)
    theirs = lua("divide", render(config).parts["admission"], "p", seats)
    widest = {name: it.pop("widest") for name, it in theirs.items()}[chosen]
    ours = divide(seats, config.flow_policies["p"].levels)
    assert theirs == {name: it._asdict() for name, it in ours.items()}
    assert [built(width)[1] for width in (widest, widest + 1)] == [False, True]
