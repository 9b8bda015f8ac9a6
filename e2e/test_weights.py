"""Tracked weights steer a fleet, and outlive all that runs."""

import asyncio
import json

import aiohttp
import pytest

from e2e.harness.client import tally
from e2e.harness.control import one_backend
from e2e.harness.process import FAIRKEEL
from e2e.harness.waiting import settles, until


class Fleet:
    """Three proxies of two workers. A and B are blue and serve; C and D are green, at weight 0."""

    async def start(self, lab):
        self.echoes = await lab.echoes("ABCD")
        self.blue, self.green = self.echoes[:2], self.echoes[2:]
        idle = [{"address": echo.address, "weight": 0} for echo in self.green]
        self.config = one_backend([*self.blue, *idle])
        self.switch = dict.fromkeys(self.blue, 0) | dict.fromkeys(self.green, 1)
        self.redis = await lab.redis()
        self.control = lab.control(self.config, self.redis.url)
        starting = (lab.proxy(self.redis.url, workers=2, control=self.control) for _ in range(3))
        self.proxies = await asyncio.gather(*starting)
        await settles(lambda: count_proxies(self.control), 3)
        return self

    async def who_answers(self):
        return {name for proxy in self.proxies for name in await proxy.tally(12)}


@pytest.fixture
async def fleet(lab):
    return await Fleet().start(lab)


async def count_proxies(control):
    try:
        return len((await control.status())["fleet"]["proxies"])
    except aiohttp.ClientError:
        return None


async def set_weights(control, weights, **fields):
    items = [{"backend": "api", "endpoint": e.address, "weight": w} for e, w in weights.items()]
    reply = await control.request("/v1/weights", method="POST", json={"weights": items, **fields})
    return reply.echo


async def command(lab, control, *words):
    process = lab.process([*FAIRKEEL, *words, "--admin", control.address]).start()
    assert await process.exited(40) == 0, process.output()
    return process.output()


async def test_a_switch_under_load_fails_no_request_and_is_final_once_applied(fleet):
    one, two, three = fleet.proxies
    back = {echo: 1 - weight for echo, weight in fleet.switch.items()}

    async with one.load(2) as first, two.load(2) as second, three.load(2) as third:
        for weights, serving in [(fleet.switch, "CD"), (back, "AB")] * 2:
            answer = await set_weights(fleet.control, weights, wait="applied")
            assert answer["state"] == "applied", answer
            assert await fleet.who_answers() <= set(serving)

        assert (await set_weights(fleet.control, fleet.switch, wait="drained"))[
            "state"
        ] == "drained"
        seen = [echo.seen for echo in fleet.blue]
        await fleet.who_answers()

    assert [echo.seen for echo in fleet.blue] == seen
    assert set(tally(first + second + third)) == set("ABCD")


async def test_drained_waits_for_a_held_request(fleet):
    proxy = fleet.proxies[1]
    [held] = await proxy.hold(1, fleet.blue)
    [busy] = [echo for echo in fleet.blue if echo.held()]
    draining = proxy.spawn(set_weights(fleet.control, fleet.switch, wait="drained"))
    await set_weights(fleet.control, fleet.switch, wait="applied")

    late = await set_weights(fleet.control, fleet.switch, wait="drained", timeout="1s")
    [endpoint] = late["pending"]["endpoints"]
    [name] = endpoint["proxies"]
    assert (endpoint["endpoint"], endpoint["active"]) == (busy.address, 1)
    assert name.endswith(proxy.address)
    assert not draining.done()

    async def counts():
        status = await fleet.control.status()
        return status["backends"]["api"]["endpoints"][busy.address]["proxies"]

    await settles(counts, {name: 1})
    busy.release()
    assert (await held).status == 200
    assert (await draining)["state"] == "drained"


async def test_drained_waits_for_a_request_from_before_the_endpoint_left_and_returned(lab):
    a, _ = echoes = await lab.echoes("AB")
    proxy = await lab.run(one_backend([a]), workers=1)
    await proxy.hold(1, echoes)
    await proxy.apply(one_backend(echoes[1:]))
    await proxy.apply(one_backend(echoes))
    await set_weights(proxy.control, {a: 0}, wait="applied")

    late = await set_weights(proxy.control, {a: 0}, wait="drained", timeout="1s")
    assert late["state"] == "stored"
    assert [it["endpoint"] for it in late["pending"]["endpoints"]] == [a.address]

    a.release()
    assert (await set_weights(proxy.control, {a: 0}, wait="drained"))["state"] == "drained"


async def test_weights_outlive_file_changes_redis_and_the_publisher(lab, fleet):
    standby = lab.control(fleet.config, fleet.redis.url)
    await settles(lambda: count_proxies(standby), 3)
    assert (await standby.status())["role"] == "standby"
    assert (await set_weights(standby, fleet.switch, wait="applied"))["state"] == "applied"
    proxy = fleet.proxies[0]

    async def role():
        return (await standby.status())["role"]

    async with proxy.load(1) as replies:
        await proxy.apply(one_backend(fleet.green))
        await proxy.apply(fleet.config)

        fleet.redis.client.flushall()
        await until(lambda: fleet.redis.client.exists("fairkeel:snapshot"))
        fleet.redis.kill()
        await fleet.redis.up()
        await until(lambda: fleet.redis.client.exists("fairkeel:snapshot"))

        await fleet.control.process.stop()
        await settles(role, "publisher")
        answer = await set_weights(standby, {fleet.green[0]: 0}, wait="applied")

    assert answer["state"] == "applied", answer
    assert set(tally(replies)) == {"C", "D"}
    assert await fleet.who_answers() == {"D"}


async def test_the_commands_on_one_host_with_a_restart_and_an_expiry(lab):
    a, b = await lab.echoes("AB")
    proxy = await lab.run(one_backend([a, b]), workers=2)

    async def fairkeel(*words):
        return await command(lab, proxy.control, *words)

    assert "drained" in await fairkeel("weight", "set", f"api/{a.address}=0", "--wait", "drained")
    await proxy.process.stop()
    await proxy.up()
    assert await proxy.tally(12) == {"B": 12}
    [row] = json.loads(await fairkeel("weight", "list", "--json"))["weights"]
    assert (row["endpoint"], row["weight"]) == (a.address, 0)

    await settles(lambda: count_proxies(proxy.control), 1)
    status = await fairkeel("status")
    assert proxy.address in status
    assert "tracked weight, until cleared" in status

    await fairkeel("weight", "clear", "--all", "--wait", "applied")
    assert set(await proxy.tally(24)) == {"A", "B"}

    async def who_answers():
        return set(await proxy.tally(12))

    await set_weights(proxy.control, {b: 0}, ttl="3s")
    await settles(who_answers, {"A"})
    await settles(who_answers, {"A", "B"})
