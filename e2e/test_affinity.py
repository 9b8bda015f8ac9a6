"""Cookie affinity, and hashing by variables."""

import asyncio
import re
from http.cookies import SimpleCookie

from aiohttp import web

from e2e.harness.admission import finish, holds, one_level, shows
from e2e.harness.client import tally
from e2e.harness.configs import routed
from e2e.harness.control import backend
from e2e.harness.ports import free_port
from e2e.harness.sessions import Session, sessions_on
from e2e.harness.waiting import settles

NO_EJECTION = {"outlierEjection": {"enabled": False}}


async def test_sessions_hold_across_a_fleet_and_new_ones_favour_a_new_endpoint(lab):
    a, b, c = echoes = await lab.echoes("ABC")

    def config(endpoints):
        by_value = {"algorithm": "consistent_hash", "hashBy": "$host/$arg_id"}
        return routed(
            {"api": backend(endpoints), "hashed": backend(echoes, **by_value)},
            kept={"affinity": True},
            spread={"affinity": {"mode": "balanced"}},
            hashed={"backend": "hashed"},
        )

    redis = await lab.redis()
    control = lab.control(config([a, b]), redis.url)
    one, two = await asyncio.gather(*(lab.proxy(redis.url, control=control) for _ in range(2)))
    kept = await sessions_on(one, "/kept", "AB")
    spread = [await Session("/spread").start(one) for _ in range(90)]
    for session in [*kept, *spread[:10]]:
        reply = await session.visit(two)
        assert (reply.name, reply.headers.get("Set-Cookie")) == (session.first, None)

    for session, count in zip(kept, (7, 5), strict=True):
        await one.hold(count, echoes, path="/kept", headers=session.headers)
    version = await two.version()
    await one.apply(config(echoes))
    await two.serves_past(version)

    await one.hold(1, echoes, path="/kept", headers=kept[0].headers)
    assert await one.counts(echoes) == [echo.held() for echo in echoes] == [8, 5, 0]
    for path in ("/kept", "/spread"):
        assert await one.tally(10, path) == {"C": 10}
    moved = 0
    for session in spread:
        twin = await two.request("/spread", headers=session.headers)
        names = {twin.name, (await session.visit(one)).name, (await session.visit(two)).name}
        assert names in ({session.first}, {"C"})
        moved += names == {"C"}
    assert 8 <= moved <= 55

    async def owners(host, key):
        asks = [it.request(f"/hashed/{it.address}?id={key}", host=host) for it in (one, two, one)]
        (name,) = tally(await asyncio.gather(*asks))
        return name

    assert len({await owners("a.test", key) for key in range(20)}) > 1
    assert len({await owners(f"{key}.test", 1) for key in range(20)}) > 1
    a.release()
    b.release()
    await settles(lambda: one.counts([a, b, c]), [0, 0, 0])


async def test_the_cookie_has_its_attributes_and_joins_the_backends_own(lab):
    async def answer(request):
        return web.Response(headers=[("Set-Cookie", "a=1"), ("Set-Cookie", "b=2; Path=/")])

    runner, port = web.ServerRunner(web.Server(answer)), free_port()
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", port).start()
        settings = {"cookie": "sid", "path": "/", "domain": "shop.test", "sameSite": "None"}
        settings |= {"maxAge": "1h", "expires": "2d", "secure": True}
        backends = {"api": backend([f"127.0.0.1:{port}"])}
        proxy = await lab.run(
            routed(backends, plain={"affinity": True}, all={"affinity": settings})
        )

        forged = {"Cookie": f"INGRESSCOOKIE=127.0.0.1:{port}"}
        *own, line = (await proxy.request("/plain/x", headers=forged)).headers.getall("Set-Cookie")
        assert own == ["a=1", "b=2; Path=/"]
        assert re.fullmatch(r"INGRESSCOOKIE=[0-9a-f]{24}; Path=/plain; HttpOnly", line)

        cookie = SimpleCookie((await proxy.request("/all")).headers.getall("Set-Cookie")[-1])["sid"]
        names = ("path", "domain", "samesite", "max-age", "secure")
        assert [cookie[name] for name in names] == ["/", "shop.test", "None", "3600", True]
        assert cookie["expires"].endswith(" GMT")
    finally:
        await runner.cleanup()


async def test_a_session_survives_its_endpoints_failure_and_waits_for_its_seats(lab):
    a, b, c, d = await lab.echoes("ABCD")
    moving = {"affinity": {"changeOnFailure": True}}
    config = routed(
        {
            "api": backend([a, b], **NO_EJECTION),
            "once": backend([a, b], retry={"attempts": 1}, **NO_EJECTION),
            "seated": backend([c, d], flowPolicy="shop"),
        },
        stay={"affinity": True},
        move=moving,
        once=moving | {"backend": "once"},
        seated={"affinity": True, "backend": "seated"},
    )
    policies = {"shop": {"seatsPerEndpoint": 2, **one_level()}}
    proxy = await lab.run(config | {"flowPolicies": policies})
    stay, move, once = [
        (await sessions_on(proxy, it, "A"))[0] for it in ("/stay", "/move", "/once")
    ]

    await a.close()
    assert [(await it.visit(proxy)).name for it in (stay, move)] == ["B", "B"]
    await settles(lambda: once.name_at(proxy), "B")
    a = await lab.echo("A", port=a.port)
    assert [await it.name_at(proxy) for it in (stay, move, once) * 3] == [*"ABB"] * 3
    await settles(lambda: proxy.counts([a, b]), [0, 0])

    (seated,) = await sessions_on(proxy, "/seated", "C")
    requests = [proxy.begin("/seated?hold=x", headers=seated.headers) for _ in range(3)]
    await shows(proxy, held=3)
    await holds(c, x=2)
    assert await proxy.tally(3, "/seated") == {"D": 3}
    assert await finish(requests, c, d) == {"C": 3}
    assert c.peak == 2
