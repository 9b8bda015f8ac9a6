from hashlib import md5

from fairkeel.model.config import Backend, Config, Endpoint, Retry, Route
from fairkeel.model.snapshot import digest_of, render

ROUTES = (Route(path="/é", backend="api"), Route(host="*.a.example", backend="web"))
ENDPOINTS = (Endpoint("db", 1, is_name=True), Endpoint("[::1]", 2, weight=0))
BACKENDS = {"api": Backend(ENDPOINTS), "web": Backend(retry=Retry(2, 10.0))}


def test_parts_are_compact_sorted_ascii_json_without_nulls() -> None:
    timeouts = '"timeouts":{"connect":5.0,"read":60.0,"send":60.0}}'
    start = (
        '{"algorithm":"least_connections",'
        '"ejection":{"base":2.0,"margin":0.2,"most":60.0,"streak":5},"endpoints":['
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
