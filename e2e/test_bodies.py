"""A route's limit on bodies, and its buffering."""

from e2e.harness.admission import Watch, one_level, shows
from e2e.harness.configs import STREAMED, routes
from e2e.harness.control import backend
from e2e.harness.http2 import Http2
from e2e.harness.tls import run_tls
from e2e.harness.uploads import upload
from e2e.harness.waiting import settles, until

FLAG = 4096


async def test_each_route_holds_bodies_to_its_own_limit_however_they_are_sent(lab):
    echo = await lab.echo("A")
    sizes = {"small": 1500, "large": 10_000, "none": 0}
    fields = {name: {"maxBodySize": size} for name, size in sizes.items()} | {"plain": {}}
    fields |= {f"{name}-streamed": it | STREAMED for name, it in fields.items()}
    config = {"version": 1, "routes": routes(**fields), "backends": {"api": backend([echo])}}
    proxy = await run_tls(lab, config, "--max-body-size", FLAG)

    async def announced(path, size, end=True):
        return await (await upload(lab, proxy, path, length=size)).send(size).reply()

    async def chunked(path, size, end=True):
        return await (await upload(lab, proxy, path)).send(size, end=end).reply()

    async def http2(path, size, end=True, method="POST"):
        client = lab.keep(await Http2().open(proxy))
        stream = client.begin(path, method, end=False)
        for left in range(size, 0, -16_000):
            client.send(stream, b"x" * min(left, 16_000), end=end and left <= 16_000)
        return await client.reply(stream)

    for name, field in fields.items():
        limit = field.get("maxBodySize", FLAG)
        for send in (announced, chunked, http2):
            fits, case = limit or 50_000, (name, send.__name__)
            assert (await send(f"/{name}", fits)).echo["body_bytes"] == fits, case
            served = echo.served
            if limit:
                assert (await send(f"/{name}", limit + 1)).status == 413, case
                assert (await send(f"/{name}", 2 * limit, end=False)).status == 413, case
            assert echo.served == served, case

    assert (await http2("/small", 1500, method="GET")).echo["body_bytes"] == 1500
    assert (await http2("/small", 1501, method="GET")).status == 413
    assert (await http2("/large", 10_000, method="GET")).echo["body_bytes"] == 10_000
    client = lab.keep(await Http2().open(proxy))
    for name in fields:
        assert (await client.reply(client.begin(f"/{name}"))).echo["body_bytes"] == 0

    assert (await announced("/x/../large/a%2Fb?c", 9000)).echo["target"] == "/large/a%2Fb?c"
    assert (await chunked("/x/../large/a%2Fb?c", 9000)).echo["target"] == "/large/a%2Fb?c"
    for path, first in (("/large", 100), ("/small", 413), ("/plain", 413)):
        asking = await upload(lab, proxy, path, "Expect: 100-continue", length=9000)
        assert (await asking.reply()).status == first
    await settles(lambda: proxy.counts([echo]), [0])


async def test_bodies_are_passed_on_as_they_come_or_taken_whole_as_the_route_says(lab):
    echo = await lab.echo("A")
    watch = Watch(echo)
    config = {
        "version": 1,
        "routes": routes(
            whole={},
            streamed=STREAMED,
            unlimited=STREAMED | {"maxBodySize": 0},
            limited=STREAMED | {"maxBodySize": "1g"},
            spooled={"buffering": {"response": True}},
        ),
        "backends": {"api": backend([echo], flowPolicy="shop")},
        "flowPolicies": {"shop": {"seats": 5} | one_level()},
    }
    proxy = await lab.run(config, workers=2)

    uploads = [
        (await upload(lab, proxy, path, length=length)).send(10, end=False)
        for path, length in (
            ("/whole", None),
            ("/limited", None),
            ("/streamed", None),
            ("/unlimited", None),
            ("/limited/announced", 20),
        )
    ]
    await watch.sees(3)
    await shows(proxy, held=3)
    assert sorted(watch.paths) == ["/limited/announced", "/streamed", "/unlimited"]
    assert [(await it.send(10).reply()).echo["body_bytes"] for it in uploads] == [20] * 5

    # More than the sockets between them can hold, and the client reads none of it.
    served, echo.name = echo.served, "x" * 30_000
    slow = await upload(lab, proxy, "/spooled?stream=1000", length=0)
    await until(lambda: echo.served > served)
    await shows(proxy, held=1)
    await slow.close()
    await shows(proxy, held=0)
    await settles(lambda: proxy.counts([echo]), [0])
