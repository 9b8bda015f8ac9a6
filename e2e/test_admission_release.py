"""Whatever becomes of a request, its seats are given back exactly once."""

import asyncio

import pytest

from e2e.harness.admission import (
    by_path,
    finish,
    holds,
    is_at_rest,
    level,
    one_level,
    policed,
    shows,
)
from e2e.harness.control import backend
from e2e.harness.extension import documented_edits, start
from e2e.harness.mix import Mix
from e2e.harness.ports import free_address
from e2e.harness.waiting import settles, until

TWO_SEATS = {"seatsPerEndpoint": 2, **one_level()}


async def has_exactly_two_seats(proxy, echo):
    await shows(proxy, held=0, waiting=0)
    requests = [proxy.begin("/?hold=proof") for _ in range(3)]
    await shows(proxy, held=2, waiting=1)
    await holds(echo, proof=2)
    assert await finish(requests, echo) == {echo.name: 3}


async def test_error_pages_and_lua_errors_release_once(lab):
    lab.expects_faults = True
    main, errors = await lab.echoes("ME")
    config = policed([main], TWO_SEATS)
    config["routes"] += [{"path": f"/{name}", "backend": name} for name in ("slow", "errors")]
    config["backends"] |= {
        "slow": backend([main], flowPolicy="shop", timeouts={"read": "100ms"}),
        "errors": backend([errors]),
    }
    access = 'require("fairkeel").access()'

    def location(name, line, lua=""):
        return f"""location /{name} {{
            access_by_lua_block {{ {access} {lua} }}
            proxy_pass http://fairkeel$fairkeel_uri;
            {line}
        }}"""

    locations = [
        location("slow/plain", "error_page 504 = @plain;"),
        location("slow/routed", "error_page 504 /errors/504;"),
        location("slow/policed", "error_page 504 /sorry;"),
        location("bug", "", 'error("a bug")'),
        'location @plain { return 200 "sorry"; }',
        "location / {",
    ]
    proxy = await start(lab, config, {"location / {": "\n".join(locations)})

    for target, outcome in [
        ("/slow/plain?hold=x", (200, None)),
        ("/slow/routed?hold=x", (504, "E")),
        ("/slow/policed?hold=x", (504, "M")),
        ("/bug", (500, None)),
    ]:
        replies = await asyncio.gather(*(proxy.request(target) for _ in range(5)))
        assert {(reply.status, reply.name) for reply in replies} == {outcome}
        await has_exactly_two_seats(proxy, main)
    assert "a bug" in proxy.process.output()


async def test_the_documented_lines_let_a_retry_wait_for_room(lab):
    echo = await lab.echo("A")
    config = policed([echo, free_address()], TWO_SEATS, outlierEjection={"enabled": False})
    edits = {old: new for old, new in documented_edits().items() if "bad_gateway" in new}
    proxy = await start(lab, config, edits)
    await proxy.hold(2, [echo])

    retried = proxy.begin(method="POST", data=b"x")
    await until(lambda: "no live upstreams" in proxy.process.output())
    echo.release()

    assert ((await retried).echo["body_bytes"], echo.peak) == (1, 2)
    await shows(proxy, held=0)


class PolicedMix(Mix):
    async def request(self):
        path = self.random.choice(["/web", "/web", "/batch", "/wide", "/ops"])
        query = self.random.choice(["", "delay=0.05", "hold=x", "stream=2&hold=x", "drop=1"])
        options = self.random.choice([{}, {"method": "POST", "data": b"x"}])
        target = f"{path}?user={self.random.randrange(5)}&{query}"
        self.tasks += [self.proxy.begin(target, **options) for _ in range(3)]

    async def change_members(self, members=None):
        members = members or self.random.sample(self.echoes, self.random.randint(1, 3))
        levels = by_path(
            web=level(60, lendablePercent=50, queueLengthLimit=self.random.randint(0, 9)),
            batch=level(20, borrowingLimitPercent=100, maxSeatsPerFlow=2, queueTimeout="200ms"),
            wide=level(20, maxWaiters=5),
            ops={"exempt": True},
        )
        levels["flowSchemas"][2]["width"] = 3
        policy = self.random.choice([{"seats": 7}, {"seatsPerEndpoint": 3}]) | {
            "fairBy": self.random.choice([["query:user"], ["path", "query:user"]]),
            "streams": self.random.choice(["hold", "release"]),
            "dryRun": self.random.random() < 0.1,
        }
        self.proxy.control.write(policed(members, policy | levels))


@pytest.mark.parametrize("seed", [1, 2])
async def test_all_seats_are_free_after_a_random_mix(lab, seed):
    echoes = await lab.echoes(3)
    proxy = await lab.run(policed(echoes, TWO_SEATS))
    mix = PolicedMix(proxy, echoes, seed)

    for _ in range(300):
        await mix.step()
    # A change or a kill makes everything be counted anew, which would hide a leak. So none is last.
    levels = by_path(web=level(1), ops={"exempt": True})
    policy = {"seatsPerEndpoint": 2, **levels}
    proxy.control.write(policed(echoes, policy, outlierEjection={"enabled": False}))
    await shows(proxy, "web", nominal=6, reserved=0)
    for _ in range(150):
        await mix.random.choice([mix.request, mix.request, mix.hang_up, mix.answer])()
        await asyncio.sleep(0.005)
    for task in mix.tasks:
        task.cancel()
    await asyncio.gather(*mix.tasks, return_exceptions=True)

    await until(lambda: is_at_rest(proxy))
    await settles(lambda: [echo.active for echo in echoes], [0, 0, 0])
    for _ in range(9):
        proxy.begin("/web?hold=proof")
    await settles(lambda: [echo.held("proof") for echo in echoes], [2, 2, 2])
    await shows(proxy, "web", held=6, waiting=3)
