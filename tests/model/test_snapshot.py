import json
from datetime import datetime
from hashlib import md5

from hypothesis import given, settings
from hypothesis import strategies as st

from fairkeel.model.certificates import Certificate
from fairkeel.model.config import Backend, Config, Endpoint, FlowPolicy, Retry, Route
from fairkeel.model.snapshot import Renderer, digest_of, render

ROUTES = (Route(path="/é", backend="api"), Route(host="*.a.example", backend="web"))
ENDPOINTS = (Endpoint("db", 1, is_name=True), Endpoint("[::1]", 2, weight=0))
BACKENDS = {"api": Backend(ENDPOINTS), "web": Backend(retry=Retry(2, 10.0))}


def test_parts_are_compact_sorted_ascii_json_without_nulls() -> None:
    timeouts = '"timeouts":{"connect":5.0,"read":60.0,"send":60.0}}'
    start = (
        '{"algorithm":"least_connections",'
        '"ejection":{"base":3.0,"margin":0.2,"most":60.0,"streak":4},"endpoints":['
    )
    assert render(Config(ROUTES, BACKENDS)).parts == {
        "routes": '{"routes":[{"backend":"api","host":"","path":"/\\u00e9","type":"Prefix"},'
        '{"backend":"web","host":"*.a.example","path":"/","type":"Prefix"}]}',
        "backend/api": start
        + '{"host":"[::1]","port":2,"weight":0},{"dns":true,"host":"db","port":1,"weight":1}],'
        '"retry":{"attempts":3},' + timeouts,
        "backend/web": start + '],"retry":{"attempts":2,"timeout":10.0},' + timeouts,
    }


def test_order_makes_no_difference() -> None:
    backends = {"web": BACKENDS["web"], "api": Backend(ENDPOINTS[::-1])}
    assert render(Config(ROUTES[::-1], backends)) == render(Config(ROUTES, BACKENDS))


def test_an_endpoint_change_touches_only_its_backend_and_the_digest() -> None:
    before = render(Config(ROUTES, BACKENDS))
    after = render(Config(ROUTES, BACKENDS | {"api": Backend(ENDPOINTS[:1])}))
    changed = [name for name, text in after.parts.items() if text != before.parts[name]]
    assert changed == ["backend/api"]
    assert after.digest != before.digest


def test_the_digest_covers_sorted_names_and_hashes() -> None:
    lines = f"a {md5(b'1').hexdigest()}\nb {md5(b'2').hexdigest()}\n"
    assert digest_of({"b": "2", "a": "1"}) == md5(lines.encode()).hexdigest()


MANY = tuple(Route(host=f"h{n // 2}.example", path=f"/{n}", backend="a") for n in range(300))
NAMES = st.sampled_from("abc")
LIMITED = (Backend(flow_policy="p"), Backend(ENDPOINTS, flow_policy="p"), Backend(uses={"wan": 1}))
CERTIFICATES = st.sampled_from([Certificate(it, it, (), datetime.max) for it in "xyz"])
CONFIGS = st.builds(
    Config,
    routes=st.sampled_from([(), ROUTES, ROUTES[:1], MANY, MANY[1:] + ROUTES]),
    backends=st.dictionaries(NAMES, st.sampled_from([*BACKENDS.values(), *LIMITED])),
    flow_policies=st.sampled_from(
        [{"p": FlowPolicy(seats=seats, levels={}, schemas=())} for seats in (1, 2)]
    ),
    certificates=st.dictionaries(NAMES, CERTIFICATES),
    default_certificate=st.none() | CERTIFICATES,
)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(CONFIGS, min_size=2, max_size=6))
def test_a_renderer_gives_the_same_snapshots_whatever_it_rendered_before(configs) -> None:
    renderer = Renderer()
    snapshots = [renderer.render(config) for config in configs]
    assert snapshots == [render(config) for config in configs]
    assert all(each.digest == digest_of(each.parts) for each in snapshots)


def test_a_renderer_does_not_encode_again_what_has_not_changed() -> None:
    renderer = Renderer()
    before = renderer.render(Config(ROUTES, BACKENDS)).parts
    after = renderer.render(Config(ROUTES, BACKENDS | {"api": Backend()})).parts
    assert [name for name in after if after[name] is not before[name]] == ["backend/api"]


def test_many_routes_are_split_by_host_so_that_a_change_touches_few() -> None:
    before, after = (render(Config(routes, {})).parts for routes in (MANY, MANY[1:]))
    parts = [json.loads(text)["routes"] for text in before.values()]
    assert sum(len(part) for part in parts) == len(MANY)
    assert sum(len({route["host"] for route in part}) for part in parts) == len(MANY) // 2
    (changed,) = [name for name in before if before[name] != after[name]]
    assert len(json.loads(after[changed])["routes"]) < 20
