import json
from dataclasses import replace
from functools import reduce
from importlib.resources import files

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from e2e.harness.manifests import (
    budget,
    endpoint,
    endpoint_slice,
    external,
    flow_policy,
    ingress,
    service,
    terminating,
)
from fairkeel.model.build import build
from fairkeel.model.config import Origin
from fairkeel.model.snapshot import render
from fairkeel.sources.kubernetes.annotations.table import OUR_ROWS
from fairkeel.sources.kubernetes.settings import parse_defaults

WEB, ROUTE = service("web"), ingress("web", {"/": "web"})
A, B, SIX = "10.0.0.1", "10.0.0.2", "fd00::1"


@pytest.mark.parametrize(
    ("slices", "expected"),
    [
        ([[B, A], [A]], [A, B]),
        ([[endpoint(A, ready=False), endpoint(B, ready=True)]], [B]),
        ([[endpoint(A, ready=False, serving=True)]], []),
        ([[terminating(A)], [B]], [B]),
        ([[terminating(A), endpoint(B, ready=False)]], [A]),
        ([[endpoint(A, ready=False, serving=False, terminating=True)]], []),
        ([[endpoint(A, ready=True, terminating=True), B]], [B]),
        ([[endpoint(A, pod="p")], [endpoint(SIX, pod="p")]], [A]),
        ([[endpoint(A, pod="p")], [endpoint(SIX, pod="q")]], [A, f"[{SIX}]"]),
        ([[endpoint(A) | {"addresses": [A, B]}]], [A]),
        ([["010.0.0.1", B]], [B]),
    ],
)
def test_which_endpoints_are_used(world, slices, expected):
    slices = [endpoint_slice("web", it, name=f"s{index}") for index, it in enumerate(slices)]
    assert world(WEB, ROUTE, *slices).addresses() == [f"{host}:8080" for host in expected]


def test_a_dual_stack_pod_is_reached_by_the_services_first_family(world):
    slices = [endpoint_slice("web", [endpoint(it, pod="p")], name=it) for it in (A, SIX)]
    it = world(service("web", ipFamilies=["IPv6", "IPv4"]), ROUTE, *slices)
    assert it.addresses() == [f"[{SIX}]:8080"]


def test_an_unnamed_port_matches_and_a_udp_one_does_not(world):
    udp = {"name": "dns", "port": 80, "protocol": "UDP"}
    slices = endpoint_slice("web", [A], ports={"dns": 53, "": 8000})
    assert world(service("web", ports=[udp, {"port": 80}]), ROUTE, slices).addresses() == [
        f"{A}:8000"
    ]


def test_a_slice_that_moves_to_another_service_leaves_the_first(world):
    it = world(WEB, service("api"), ingress("web", {"/": "web", "/api": "api"}))
    it.apply(endpoint_slice("web", [A], name="s"), endpoint_slice("web", [B], "team-b"))
    it.apply(endpoint_slice("api", [A], name="s"))
    assert (it.addresses(), it.addresses("api.80")) == ([], [f"{A}:8080"])


@pytest.mark.parametrize(
    ("name", "port", "expected"),
    [
        ("db.example", "http", ["db.example:80"]),
        ("db.example.", "8443", ["db.example.:8443"]),
        (A, "80", [f"{A}:80"]),
        *(
            (local, "80", [])
            for local in ("localhost", "a.localhost.", "127.0.0.2", "127.1", "0.0.0.0", "::1")
        ),
    ],
)
def test_external_names(world, name, port, expected):
    it = world(
        external("web", name), ingress("web", {"/": f"web:{port}"}), endpoint_slice("web", [B])
    )
    assert it.addresses(it.routes()["/"]) == expected
    assert it.reasons() == ([] if expected else ["UnusableService"])


@pytest.mark.parametrize(
    ("app_protocol", "annotations", "expected"),
    [
        ("HTTPS", {}, "https"),
        ("kubernetes.io/h2c", {}, "grpc"),
        ("kubernetes.io/ws", {}, "http"),
        ("example.com/custom", {}, "grpcs"),
        ("https", {"backend_protocol": "HTTP"}, "http"),
    ],
)
def test_the_annotation_decides_the_protocol_then_the_port_then_the_defaults(
    world, app_protocol, annotations, expected
):
    web = service("web", ports=[{"port": 80, "appProtocol": app_protocol}])
    it = world(web, ingress("web", {"/": "web"}, **annotations), defaults={"protocol": "grpcs"})
    assert it.backend().protocol == expected


def test_a_port_that_speaks_grpc_gets_no_health_check_that_it_would_fail(world):
    web = service("web", ports=[{"port": 80, "appProtocol": "grpc"}])
    it = world(web, ROUTE, defaults={"healthCheck": {"path": "/up"}})
    assert (it.backend().health_check.enabled, it.reasons()) == (False, ["NoHealthCheck"])


def test_names_are_unambiguous_and_fit_a_files_rule(world):
    long = "n" * 63
    places = [("a-b", "c"), ("a", "b-c"), (long, long), (long, long[:-1] + "m")]
    it = world(*(ingress(name, {f"/{ns}/{name}": f"{name}:8080"}, ns) for ns, name in places))
    backends = dict.fromkeys(it.config.backends, {"endpoints": []})  # noqa: RUF024
    assert len(backends) == 4
    assert build({"version": 1, "routes": [], "backends": backends})[0]


def test_ingresses_share_a_backend_exactly_if_their_settings_agree(world):
    oldest = ingress("one", {"/1": "web:http"}, read_timeout="2m")
    it = world(WEB, oldest, ingress("two", {"/2": "web"}), ingress("three", {"/3": "web"}))
    it.apply(ingress("four", {"/4": "web"}, read_timeout="120s"), endpoint_slice("web", [A]))
    assert it.routes() == {"/1": "web.80", "/2": "web.80.two", "/3": "web.80.two", "/4": "web.80"}
    assert [it.backend(name).timeouts.read_s for name in ("web.80", "web.80.two")] == [120, 60]
    assert it.addresses() == it.addresses("web.80.two") == [f"{A}:8080"]


TABLE = {it.name: it.field.partition(".")[2] for it in OUR_ROWS if it.field.startswith("backend")}
EVERYTHING = {
    "algorithm": "consistent_hash",
    "hashBy": "header:X-User",
    "loadBound": 1.5,
    "slowStart": "10s",
    "protocol": "https",
    "retry": {"attempts": 2, "timeout": "1m", "on5xx": True},
    "tls": {"verify": True, "serverName": "web.test"},
    "timeouts": {"connect": "1s", "read": "2s", "send": "3s"},
    "outlierEjection": {"enabled": False, "consecutiveFailures": 7, "failureRateMargin": 30}
    | {"baseTime": "4s", "maxTime": "5s"},
    "healthCheck": {"enabled": True, "path": "/up", "host": "h.test", "interval": "6s"}
    | {"timeout": "1s", "unhealthyAfter": 8, "healthyAfter": 9},
    "flowPolicy": "team-a.shop",
    "uses": {"wan": 0.5, "db": 2},
    "allocation": {"share": 2, "min": 1, "max": 4, "priority": -1},
}


def test_every_annotation_gives_what_the_same_field_gives_in_a_file(world):
    values = {name: reduce(dict.get, it.split("."), EVERYTHING) for name, it in TABLE.items()}
    values |= {"flow-policy": "shop", "uses": "wan=0.5, db: 2"}
    budgets = {name: {"limit": 10, "policy": "priority"} for name in ("wan", "db")}
    it = world(
        WEB,
        endpoint_slice("web", [A]),
        ingress("web", {"a.test/": "web"}, **{name: str(it) for name, it in values.items()}),
        flow_policy("shop", seats=3),
        *(budget(name, allowedNamespaces=["*"], **spec) for name, spec in budgets.items()),
    )
    document = {
        "version": 1,
        "defaults": {"hsts": True, "httpsRedirect": {"when": "certificate"}, "maxBodySize": "1m"},
        "routes": [{"host": "a.test", "backend": "team-a.web.80"}],
        "backends": {"team-a.web.80": {"endpoints": [f"{A}:8080"], **EVERYTHING}},
        "flowPolicies": {"team-a.shop": {"seats": 3}},
        "budgets": budgets,
    }
    routes = tuple(replace(route, origin=Origin()) for route in it.config.routes)
    assert ((replace(it.config, routes=routes), ()), it.notes()) == (build(document), [])


def test_every_backend_setting_has_an_annotation():
    schema = json.loads((files("fairkeel") / "conf" / "config.schema.json").read_text())
    fields = set()
    for name, it in schema["$defs"]["backend"]["properties"].items():
        parts = schema["$defs"].get(it.get("$ref", "").rpartition("/")[2], it).get("properties")
        fields |= {f"{name}.{part}" for part in parts} if parts else {name}
    assert set(TABLE.values()) == fields - {"endpoints"}


@pytest.mark.parametrize(
    ("annotations", "start"),
    [
        ({"load_balance": "ewna"}, 'load-balance: unknown value "ewna"; did you mean "ewma"?'),
        ({"algorithm": "ewma"}, 'algorithm: unknown annotation; did you mean "fairkeel.io/load-b'),
        ({"load_balance": "consistent_hash"}, "hash-by: consistent_hash needs a key"),
        ({"retry_attempts": "11"}, "retry-attempts: must be a whole number from 1 to 10"),
        ({"retry_attempts": "many"}, 'retry-attempts: "many" is not a number'),
        ({"read_timeout": "60"}, "read-timeout: "),
        ({"health_check": "yes"}, 'health-check: must be "true" or "false"'),
        ({"flow_policy": "team-b/shop"}, 'flow-policy: "team-b/shop" is not an object'),
        ({"flow_policy": ""}, "flow-policy: "),
        ({"uses": "wan"}, 'uses: "wan" is not a list of costs'),
        ({"uses": "wan=1,wan=2"}, 'uses: "wan" is listed twice'),
        ({"uses": "wan=0"}, "uses: must be a number from"),
        ({"allocation_max": "1"}, 'allocation-max: needs "fairkeel.io/uses"'),
        ({"health_check_path": "/" * 3000}, "health-check-path: is longer than"),
    ],
)
def test_a_bad_annotation_is_named_and_closes_a_new_ingress(world, annotations, start):
    it = world(WEB, ingress("web", {"/": "web"}, **annotations))
    assert it.routes() == {"/": "closed"}
    (note,) = [note for note in it.notes() if note.reason != "Closed"]
    assert str(note).startswith(f"fairkeel.io/{start}")


TEXT = st.text("019.-=:, \n\"';{}$/%aehms\x00é", max_size=8) | st.text(max_size=8)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(annotations=st.dictionaries(st.sampled_from(list(TABLE)), TEXT, max_size=2), path=TEXT)
def test_any_text_is_served_or_refused_and_leaves_others_alone(world, annotations, path):
    it = world(WEB, ROUTE, ingress("odd", {f"odd.test/{path}": "web"}, **annotations))
    assert it.routes()["/"] == "web.80"
    assert len(it.routes()) == 2 or "InvalidPath" in it.reasons("odd")
    assert all(str(each).isprintable() for each in it.translation.notebook.problems())
    assert all(text.isascii() for text in render(it.config).parts.values())


@pytest.mark.parametrize(
    ("text", "expected", "problem"),
    [
        ("version: 1\ndefaults: {algorithm: ewma}", {"algorithm": "ewma"}, ""),
        ('{"defaults": {}}', {}, ""),
        ("slowStart: 1s", {"slowStart": "1s"}, ""),
        ("defaults:\n  retry:\n    attempts: 0", None, "d.yaml:3: error: retry.attempts: must be"),
        ("flowPolicy: shop", None, "d.yaml:1: error: flowPolicy: cannot be a default"),
        ("algorithm: consistent_hash", None, "d.yaml:1: error: hashBy: consistent_hash needs"),
        ("hsts: false", {"hsts": False}, ""),
        ("allow: [nobody]", None, "d.yaml:1: error: allow[0]: "),
        ("errorPages: {backend: b, statuses: [404]}", None, "d.yaml:1: error: errorPages.backend"),
        ("[]", None, "d.yaml:1: error: must be a mapping"),
    ],
)
def test_defaults(text, expected, problem):
    defaults, problems = parse_defaults(text, "d.yaml")
    assert (defaults, len(problems)) == (expected, bool(problem))
    assert "".join(map(str, problems)).startswith(problem)
