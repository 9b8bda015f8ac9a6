import asyncio
import hashlib
import resource
import sys

import aiohttp
import pytest
from yarl import URL

from fairkeel.demo.echo import Echo


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.005)


@pytest.fixture
async def echo():
    echo = Echo("a")
    await echo.start()
    yield echo
    await echo.close()


@pytest.fixture
async def client(echo):
    async with aiohttp.ClientSession(f"http://{echo.address}") as session:
        yield session


async def status(client, target):
    async with client.get(target) as response:
        await response.read()
        return response.status


async def send(echo, target):
    reader, writer = await asyncio.open_connection(echo.host, echo.port)
    writer.write(f"GET {target} HTTP/1.1\r\nHost: a\r\n\r\n".encode())
    return reader, writer


async def test_echoes_the_request_as_it_came(echo, client):
    body = b"x" * 3_000_000
    target = URL("/a%2Fb/../c?status=201", encoded=True)
    url = URL(f"http://{echo.address}{target}", encoded=True)
    headers = [("X-Twice", "1"), ("X-Twice", "2")]

    async def chunks():
        yield body

    async with client.put(url, data=chunks(), headers=headers) as response:
        answer = await response.json()
    assert (response.status, response.headers["X-Echo-Name"]) == (201, "a")
    assert (answer["method"], answer["target"]) == ("PUT", "/a%2Fb/../c?status=201")
    assert answer["headers"]["x-twice"] == "1, 2"
    assert answer["body_bytes"] == len(body)
    assert answer["body_sha256"] == hashlib.sha256(body).hexdigest()
    assert (echo.seen, echo.served, echo.active) == (1, 1, 0)


async def test_connections_have_ids(client):
    ids = []
    for connection in ("keep-alive", "close", "close"):
        async with client.get("/", headers={"Connection": connection}) as response:
            ids.append((await response.json())["connection"])
    assert ids[0] == ids[1] != ids[2]


async def test_slots_go_first_in_first_out_and_skip_those_who_left(echo):
    echo.slots = 1
    visits = []
    echo.on_request = visits.append
    writers = []
    for index in range(4):
        writers.append((await send(echo, f"/?hold={index}"))[1])
        await until(lambda: echo.active == len(writers))
    assert echo.stats()["held"] == {"0": 1}

    writers[1].close()
    await until(lambda: echo.active == 3)
    assert echo.release() == 1
    await until(echo.held)
    assert echo.stats()["held"] == {"2": 1}
    echo.slots = 2
    await until(lambda: echo.held("3"))

    assert [visit.started is not None for visit in visits] == [True, False, True, True]
    assert [visit.ended is not None for visit in visits] == [True, True, False, False]
    for writer in writers:
        writer.close()


async def test_a_hang_up_ends_a_delay_and_frees_its_slot(echo, client):
    echo.slots, echo.delay = 1, 3600
    _, writer = await send(echo, "/")
    await until(lambda: echo.active == 1)
    writer.close()
    assert await status(client, "/?delay=0.001") == 200
    assert (echo.active, echo.seen, echo.served) == (0, 2, 1)


async def test_holds_thousands_and_releases_by_tag_and_count(echo):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    writers = [(await send(echo, f"/?hold={index % 2}"))[1] for index in range(2000)]
    await until(lambda: echo.held() == 2000)
    assert echo.release("1", 10) == 10
    await until(lambda: echo.served == 10)
    assert (echo.held("0"), echo.held("1"), echo.peak) == (1000, 990, 2000)
    await echo.close()
    assert echo.active == 0
    for writer in writers:
        writer.close()


async def test_failures_and_health_skip_the_delay(echo, client):
    echo.delay, echo.fail_rate, echo.fail_status = 3600, 1.0, 502
    assert await status(client, "/") == 502
    assert await status(client, "/healthz") == 200
    echo.healthy = False
    assert await status(client, "/healthz") == 503
    assert echo.seen == 1


async def test_drop_answers_nothing(echo):
    reader, writer = await send(echo, "/?drop=1")
    assert await reader.read() == b""
    assert (echo.seen, echo.served, echo.active) == (1, 0, 0)
    writer.close()


async def test_a_stalled_request_stays_unanswered(echo, client):
    echo.stall = True
    reader, writer = await send(echo, "/")
    await until(lambda: echo.active == 1)
    echo.stall = False
    assert await status(client, "/") == 200
    await echo.close()
    assert await reader.read() == b""
    writer.close()


async def test_stop_listening_keeps_open_connections(echo, client):
    assert await status(client, "/") == 200
    await echo.stop_listening()
    with pytest.raises(ConnectionRefusedError):
        await send(echo, "/")
    assert await status(client, "/") == 200
    await echo.start()
    reader, writer = await send(echo, "/")
    assert await reader.readline() == b"HTTP/1.1 200 OK\r\n"
    writer.close()


async def test_a_held_stream_sends_its_first_event(echo, client):
    async with client.get("/?stream=3&hold=s") as response:
        assert b'"event": 0' in await response.content.readline()
        assert (echo.active, echo.release("s")) == (1, 1)
        assert (await response.read()).count(b"data: ") == 2


async def test_websocket(echo, client):
    async with client.ws_connect("/chat") as socket:
        assert (await socket.receive_json())["target"] == "/chat"
        await socket.send_str("hello")
        await socket.send_bytes(b"\x00")
        assert [(await socket.receive()).data for _ in range(2)] == ["hello", b"\x00"]
        assert echo.active == 1
    await until(lambda: echo.active == 0)


@pytest.mark.parametrize("body", [{"name": "b"}, {"delay": "1"}, {"delay": 1, "slots": -1}, [1]])
async def test_bad_settings_change_nothing(echo, client, body):
    before = echo.stats()
    async with client.post("/_echo", json=body) as response:
        assert response.status == 400
    assert echo.stats() == before


async def test_the_command_serves_separate_endpoints():
    flags = ["--listen", "127.0.0.1:0", "--listen", "[::1]:0", "--slots", "3"]
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "fairkeel.demo.echo", *flags, stdout=asyncio.subprocess.PIPE
    )
    try:
        first, second = [(await process.stdout.readline()).decode().strip() for _ in range(2)]
        assert second.startswith("[::1]:")
        async with aiohttp.ClientSession() as client:
            async with client.post(f"http://{first}/_echo", json={"fail_rate": 1}) as response:
                assert (await response.json())["slots"] == 3
            assert await status(client, f"http://{first}/") == 500
            assert await status(client, f"http://{second}/") == 200
    finally:
        process.terminate()
        await process.communicate()
    assert process.returncode == 0
