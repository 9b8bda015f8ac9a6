"""Address lists and basic auth."""

import asyncio

import aiohttp

from e2e.harness.admission import Watch, one_level, policed, shows
from e2e.harness.control import one_backend
from e2e.harness.passwords import HASHES, PASSWORD, login
from e2e.harness.waiting import settles, until


def with_routes(config, **filters_by_path):
    routes = [{"path": f"/{path}", "backend": "api"} | it for path, it in filters_by_path.items()]
    return config | {"routes": routes}


async def test_lists_go_by_the_real_address_and_deny_wins(lab):
    echo = await lab.echo("A")
    config = with_routes(
        one_backend([echo]) | {"defaults": {"allow": ["127.0.0.2"]}},
        inherits={},
        open={"allow": False},
        nobody={"allow": []},
        ranges={"allow": ["127.0.0.0/30", "2001:db8::/32"], "deny": ["127.0.0.2"]},
        denies={"allow": False, "deny": ["127.0.0.1", "2001:db8::7"]},
    )
    proxy = await lab.run(config, "--trusted-proxy", "127.0.0.9", workers=2)
    watch = Watch(echo)

    async def served(source, forwarded):
        connector = aiohttp.TCPConnector(local_addr=(source, 0), force_close=True)
        headers, statuses = {"X-Forwarded-For": forwarded}, {}
        async with aiohttp.ClientSession(connector=connector, headers=headers) as session:
            for route in config["routes"]:
                async with session.get(proxy.url(route["path"])) as response:
                    statuses[route["path"]] = response.status
        assert set(statuses.values()) == {200, 403}
        paths = [path for path, status in statuses.items() if status == 200]
        assert watch.paths == paths
        watch.visits.clear()
        return paths

    assert await served("127.0.0.1", "127.0.0.2") == ["/open", "/ranges"]
    assert await served("127.0.0.2", "127.0.0.1") == ["/inherits", "/open", "/denies"]
    assert await served("127.0.0.4", "127.0.0.1") == ["/open", "/denies"]
    assert await served("127.0.0.9", "127.0.0.2") == ["/inherits", "/open", "/denies"]
    assert await served("127.0.0.9", "2001:db8::7") == ["/open", "/ranges"]


async def test_each_kind_of_hash_admits_its_password_alone_and_follows_its_file(lab, tmp_path):
    echo, users = await lab.echo("A"), tmp_path / "users"
    lines = [
        "\ufeff# staff",
        "",
        "plain:{PLAIN}open",
        *(f"{k}:{v}:note" for k, v in HASHES.items()),
    ]
    users.write_text("\r\n".join(lines))
    config = with_routes(
        one_backend([echo]),
        staff={"basicAuth": {"usersFile": str(users), "realm": 'Say "hi" \\ $host'}},
        one={"basicAuth": {"users": [f"ann:{HASHES['apr1']}"]}},
        open={},
    )
    proxy = await lab.run(config, workers=2)

    async def statuses(path, headers, times=6):
        return {(await proxy.request(path, headers=headers)).status for _ in range(times)}

    for headers in (*map(login, HASHES), login("plain", "open")):
        reply = await proxy.request("/staff", headers=headers)
        assert reply.status == 200, headers
        assert "authorization" not in reply.echo["headers"]
    token = login("apr1")["Authorization"].split()[1]
    assert await statuses("/staff", {"Authorization": f"bASIC   {token}"}) == {200}
    assert (await proxy.request("/open", headers=login("x"))).echo["headers"]["authorization"]

    seen = echo.seen
    for headers in (
        *(login(user, "x" + PASSWORD) for user in HASHES),
        *(login("apr1", wrong) for wrong in ("", PASSWORD + "\0x", "x" * 2000, HASHES["apr1"])),
        *map(login, ("APR1", "", "ann")),
        *({"Authorization": it} for it in ("", "Basic", "Basic !!!", "Basic YXByMQ==")),
        {"Authorization": f"Bearer {token}"},
        {},
    ):
        reply = await proxy.request("/staff", headers=headers)
        assert reply.status == 401, headers
        assert reply.headers["WWW-Authenticate"] == r'Basic realm="Say \"hi\" \\ $host"'
    # An unknown name is checked against Ann's hash, and the other route has remembered this one.
    assert await statuses("/one", login("apr1")) == {401}
    assert echo.seen == seen

    version = await proxy.version()
    users.write_text("apr1:{PLAIN}new\n")
    await proxy.serves_past(version)
    assert await statuses("/staff", login("apr1")) == {401}
    assert await statuses("/staff", login("apr1", "new")) == {200}

    users.write_text("")

    async def status_text():
        return str(await proxy.control.status()) + str(await proxy.status())

    async def is_reported():
        return "has no users" in await status_text()

    await until(is_reported)
    assert await statuses("/staff", {}) == {401}
    assert HASHES["apr1"][-22:] not in await status_text() + proxy.process.output()


async def test_the_name_still_reaches_the_log_and_the_flow_key(lab, tmp_path):
    echo, log = await lab.echo("A"), tmp_path / "access.log"
    schema = {"name": "all", "priorityLevel": "catch-all", "match": [{"pathPrefix": "/"}]}
    schema["fairBy"] = "user"
    policy = {"seats": 1, "flowSchemas": [schema]} | one_level()
    auth = {"basicAuth": {"users": [f"{name}:{HASHES['sha']}" for name in ("ann", "bob")]}}
    config = policed([echo], policy) | {"defaults": auth}
    proxy = await lab.run(config, "--access-log", log, workers=2)
    watch = Watch(echo)

    def begin(user):
        return proxy.begin(f"/{user}?delay=0.02", headers=login(user))

    requests = [proxy.begin("/first?hold=x", headers=login("ann"))]
    await watch.sees(1)
    requests += [begin("ann") for _ in range(6)]
    await shows(proxy, waiting=6)
    requests.append(begin("bob"))
    await shows(proxy, waiting=7)
    echo.release()

    replies = await asyncio.gather(*requests)
    assert not any("authorization" in reply.echo["headers"] for reply in replies)
    assert watch.paths.index("/bob") <= 3

    def names():
        return sorted(line.split()[2] for line in log.read_text().splitlines())

    await settles(names, ["ann"] * 7 + ["bob"])
