"""Which requests a canary gets."""

from e2e.harness.admission import finish, levels_of, one_level, shows
from e2e.harness.configs import routed
from e2e.harness.control import backend
from e2e.harness.sessions import sessions_on
from e2e.harness.waiting import settles

RULES = {"header": "X-Canary", "cookie": "beta"}


def canary(**settings):
    return {"canary": {"backend": "next"} | settings}


async def test_a_canary_is_chosen_by_session_header_cookie_and_weight_in_that_order(lab):
    a, b, x, y, q = await lab.echoes("ABXYQ")

    def config(endpoints):
        backends = {
            "api": backend([a, b]),
            "next": backend(endpoints),
            "drained": backend([{"address": x.address, "weight": 0}]),
            "policed": backend([q], flowPolicy="shop"),
        }
        return {"flowPolicies": {"shop": {"seats": 1, **one_level()}}} | routed(
            backends,
            none=canary(**RULES),
            all=canary(**RULES, weight=100),
            value=canary(**RULES, headerValue="on"),
            pattern=canary(**RULES, headerPattern="^v[0-9]+$"),
            quarter=canary(weight=250, weightTotal=1000),
            drained=canary(**RULES, backend="drained", weight=100),
            policed=canary(**RULES, backend="policed", weight=50),
            sticky=canary(**RULES, weight=50) | {"affinity": True},
            loose=canary(**RULES) | {"affinity": {"followCanary": False}},
        )

    proxy = await lab.run(config([x, y]))
    always, never = {"X-Canary": "always"}, {"X-Canary": "never"}

    for path, header, cookie, expected in [
        ("/none", None, None, "AB"),
        ("/none", "always", "never", "XY"),
        ("/none", "other", "always", "XY"),
        ("/all", "other", "other", "XY"),
        ("/all", "never", "always", "AB"),
        ("/all", None, "never", "AB"),
        ("/value", "on", "never", "XY"),
        ("/value", "always", None, "AB"),
        ("/value", "never", "always", "XY"),
        ("/pattern", "v12", "never", "XY"),
        ("/pattern", "v12x", None, "AB"),
        ("/pattern", "never", "always", "XY"),
        ("/drained", "always", None, "AB"),
    ]:
        headers = {"X-Canary": header, "Cookie": cookie and f"a=1; beta={cookie}"}
        served = await proxy.tally(3, path, headers={k: v for k, v in headers.items() if v})
        assert set(served) <= set(expected), (path, header, cookie)
    served = await proxy.tally(300, "/quarter")
    assert 35 <= served["X"] + served["Y"] <= 115

    on_a, on_x = await sessions_on(proxy, "/sticky", "AX")
    for headers in (None, always, never) * 3:
        assert [await it.name_at(proxy, headers) for it in (on_a, on_x)] == ["A", "X"]
    (loose,) = await sessions_on(proxy, "/loose", "A")
    for _ in range(4):
        assert await loose.name_at(proxy, always) in "XY"
        assert await loose.name_at(proxy) == "A"

    # The canary's own policy queues them, and a change to something else draws no lots again.
    requests = await proxy.hold(1, [q], path="/policed", headers=always)
    requests += [proxy.begin("/policed") for _ in range(40)]

    async def placed():
        level = (await levels_of(proxy))["catch-all"]
        return level["waiting"] + sum(it.done() for it in requests)

    await shows(proxy, held=1)
    await settles(placed, 40)
    waiting = sum(not it.done() for it in requests)
    assert await proxy.counts([q], "policed") == [1]
    changed = config([y])
    changed["routes"].append({"path": "/new", "backend": "api"})
    await proxy.apply(changed)
    assert (await finish(requests, q))["Q"] == waiting > 1
    assert q.peak == 1

    assert [await on_x.name_at(proxy, never) for _ in range(2)] == ["Y", "Y"]
