"""The Lua library in a hand-written nginx.conf: the one that the docs show."""

import asyncio

import pytest

from e2e.harness.control import backend, one_backend
from e2e.harness.extension import own_nginx, start
from e2e.harness.waiting import settles, until


async def test_the_documented_lines_balance_and_follow_changes(lab):
    a, b, _ = echoes = await lab.echoes("ABC")
    proxy = await start(lab, one_backend([a, b]))

    await proxy.hold(6, echoes)
    await proxy.apply(one_backend(echoes))
    assert {(await proxy.websocket()).name for _ in range(3)} == {"C"}
    assert await proxy.counts(echoes) == [echo.active for echo in echoes] == [3, 3, 3]

    await proxy.reload()
    a.release()
    await settles(lambda: proxy.counts(echoes), [0, 3, 3])


async def test_a_change_that_arrives_while_the_only_worker_is_blocked_is_served(lab):
    a, b = await lab.echoes("AB")
    # For longer than a leader keeps its place.
    blocking = """
        location /block { content_by_lua_block { os.execute("touch blocked; sleep 2") } }
        location / {"""
    edits = {"worker_processes 4;": "worker_processes 1;", "location / {": blocking}
    proxy = await start(lab, one_backend([b]), edits)
    # After a change, the wait for the next one starts afresh.
    await proxy.apply(one_backend([a]))

    blocked = proxy.begin("/block")
    await until(lambda: any(lab.folder.glob("*/blocked")))
    proxy.control.write(one_backend([b]))
    await blocked

    await settles(lambda: proxy.tally(1), {"B": 1})


async def test_error_pages_leak_no_count(lab):
    main, errors = echoes = await lab.echoes("ME")
    config = one_backend([main])
    config["routes"].append({"path": "/errors", "backend": "errors"})
    config["backends"]["errors"] = backend([errors])
    pages = """
        proxy_intercept_errors on;
        error_page 500 = @plain;
        error_page 503 /errors/503;
        location @plain { return 200 "sorry"; }
        location / {"""
    proxy = await start(lab, config, {"location / {": pages})

    async def counts():
        return await proxy.counts([main]) + await proxy.counts([errors], "errors")

    async def many(target):
        return await asyncio.gather(*(proxy.request(target) for _ in range(100)))

    assert {reply.body for reply in await many("/?status=500")} == {b"sorry"}
    assert {reply.echo["target"] for reply in await many("/./x?status=503")} == {"/errors/503"}
    await settles(counts, [0, 0])

    errors.stall = True
    stalled = proxy.begin("/?status=503")
    await until(lambda: errors.active)
    assert await counts() == [echo.active for echo in echoes] == [0, 1]
    await errors.close()
    assert (await stalled).status == 502
    await settles(counts, [0, 0])


async def test_an_error_in_neighbouring_lua_leaks_no_count(lab):
    echoes = await lab.echoes("A")
    lab.expects_faults = True
    edits = {"proxy_buffering off;": 'header_filter_by_lua_block { error("a bug") }'}
    proxy = await start(lab, one_backend(echoes), edits)

    await asyncio.gather(*(proxy.request() for _ in range(20)), return_exceptions=True)

    assert echoes[0].seen == 20
    assert "a bug" in proxy.process.output()
    await settles(lambda: proxy.counts(echoes), [0])


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"state_file": "statefile"}, "unknown option statefile"),
        ({"lua_shared_dict fairkeel_counts 16m;": ""}, "add `lua_shared_dict fairkeel_counts"),
        ({'redis = "redis': 'redis = "http'}, "option redis must be"),
    ],
)
async def test_a_mistake_in_the_set_up_stops_nginx_with_a_message(lab, edit, message):
    lab.expects_faults = True
    process = own_nginx(lab, "redis://127.0.0.1:1", edit).process.start()

    assert await process.exited() == 1
    assert message in process.output()
