"""gRPC from a real client, through the proxy, to real servers."""

import asyncio
import json

import grpc
import pytest
from grpc import StatusCode

from e2e.harness.admission import one_level, policed, shows
from e2e.harness.control import one_backend
from e2e.harness.ports import free_address
from e2e.harness.rpc import RpcBackend, RpcClient
from e2e.harness.tls import run_tls
from e2e.harness.waiting import settles, until

NO_EJECTION = {"enabled": False}


@pytest.fixture
async def servers(lab):
    return [lab.keep(await RpcBackend(name).start()) for name in "AB"]


async def start(lab, config, *flags):
    proxy = await run_tls(lab, config, *flags)
    return proxy, lab.keep(RpcClient(proxy))


async def say(call, message):
    await call.write(message)
    return await call.read()


@pytest.mark.parametrize("protocol", ["grpc", "grpcs"])
async def test_calls_and_streams_pass_with_no_limit_on_their_size(lab, tmp_path, protocol):
    server = lab.keep(await RpcBackend("A").start(tls=protocol == "grpcs"))
    log = tmp_path / "access.log"
    config = one_backend([server], protocol=protocol)
    proxy, client = await start(lab, config, "--max-body-size", "1k", "--access-log", log)

    call = client.call(b"x" * 1_000_000, metadata=[("x-forwarded-for", "10.0.0.1"), ("x-own", "1")])
    answer = json.loads(await call)
    assert answer["size"] == 1_000_000
    assert (await call.trailing_metadata())["x-trailer"] == "kept"
    expected = {
        "x-own": "1",
        "x-forwarded-for": "127.0.0.1",
        "x-forwarded-host": "shop.test",
        "x-forwarded-proto": "https",
    }
    assert expected.items() <= answer["metadata"].items()

    talk = client.talk()
    for message in (b"a", b"b" * 200_000, b"c"):
        assert await say(talk, message) == message
    assert await proxy.counts([server]) == [1]
    await talk.done_writing()
    assert await talk.code() == StatusCode.OK
    await settles(lambda: proxy.counts([server]), [0])
    await settles(lambda: log.read_text().count(f'[api] "{server.address}" "200"'), 2)
    assert b'"name": "A"' in await client.channel.unary_unary("/a/../test.Echo/Describe")(b"")


async def test_counts_return_to_zero_however_a_call_ends(lab, servers):
    settings = {"protocol": "grpc", "outlierEjection": NO_EJECTION}
    proxy, client = await start(lab, one_backend(servers, **settings))

    async def are(count):
        await settles(lambda: proxy.counts(servers), [count, count])

    await asyncio.gather(*(client.describe() for _ in range(50)))
    await are(0)

    for call in (talks := [client.talk() for _ in range(50)]):
        await say(call, b"hello")
    await are(25)
    for call in talks:
        call.cancel()
    await are(0)

    held = [client.hold(b"") for _ in range(50)]
    await settles(lambda: [server.active for server in servers], [25, 25])
    for call in held:
        call.cancel()
    await are(0)
    await settles(lambda: [server.active for server in servers], [0, 0])

    await proxy.apply(
        json.loads(proxy.control.path.read_text())
        | one_backend(servers, timeouts={"read": "100ms"}, **settings)
    )
    late = [client.hold(b"") for _ in range(50)]
    assert {await call.code() for call in late} == {StatusCode.UNAVAILABLE}
    assert all("504" in details for details in [await call.details() for call in late])
    await are(0)


async def test_a_refused_connection_is_retried_but_a_call_that_was_sent_is_not(lab, servers):
    config = one_backend([free_address(), *servers], protocol="grpc", outlierEjection=NO_EJECTION)
    proxy, client = await start(lab, config)

    for _ in range(12):
        assert (await client.describe(b"x" * 100_000))["size"] == 100_000
        talk = client.talk()
        assert [await say(talk, message) for message in (b"a", b"b")] == [b"a", b"b"]
        talk.cancel()
    assert "Connection refused" in proxy.process.output()

    call = client.hold(b"")
    (holder,) = await until(lambda: [server for server in servers if server.active])
    await holder.close()
    assert await call.code() != StatusCode.OK
    assert sum(server.seen for server in servers) == 25
    await settles(lambda: proxy.counts(servers), [0, 0])


async def test_only_codes_that_blame_the_server_eject_it(lab, servers):
    config = one_backend(servers, protocol="grpc", outlierEjection={"baseTime": "1h"})
    proxy, client = await start(lab, config)

    async def states_after(code):
        servers[0].code = code
        codes = {await client.call(b"").code() for _ in range(40)}
        assert codes == {code, StatusCode.OK}
        return await proxy.counts(servers, field="state")

    assert await states_after(StatusCode.NOT_FOUND) == ["ready", "ready"]
    assert await states_after(StatusCode.UNAVAILABLE) == ["ejected", "ready"]


async def test_a_call_is_admitted_on_its_headers_and_holds_its_seat_to_its_end(lab, servers):
    server = servers[0]
    config = policed([server], {"seats": 1} | one_level(queueLengthLimit=2), protocol="grpc")
    proxy, client = await start(lab, config)

    talk = client.talk()
    assert await say(talk, b"a") == b"a"
    leaves = client.call(b"")
    await shows(proxy, held=1, waiting=1)
    stays = client.call(b"x" * 1_000_000)
    await shows(proxy, held=1, waiting=2)
    assert await client.call(b"").code() == StatusCode.UNAVAILABLE
    leaves.cancel()
    await shows(proxy, held=1, waiting=1)
    await talk.done_writing()

    assert json.loads(await stays)["size"] == 1_000_000
    assert server.seen == 2
    await shows(proxy, held=0, waiting=0)
    await settles(lambda: proxy.counts([server]), [0])


async def test_a_call_with_no_endpoint_left_is_not_replayed_as_http(lab, servers):
    server, dead = servers[0], free_address()
    policy = {"seatsPerEndpoint": 1} | one_level()
    config = policed([server], policy, protocol="grpc", outlierEjection=NO_EJECTION)
    proxy, client = await start(lab, config)
    held = client.hold(b"")
    await until(lambda: server.active)
    config = json.loads(proxy.control.path.read_text())
    config["backends"]["api"]["endpoints"].append(dead)
    await proxy.apply(config)

    with pytest.raises(grpc.RpcError, match="502"):
        await client.describe(timeout=20)

    server.release.set()
    await held
    assert server.seen == 1
    await shows(proxy, held=0, waiting=0)
