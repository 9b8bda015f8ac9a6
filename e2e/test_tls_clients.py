"""HTTP/2, and what admission can tell of a client behind TLS."""

import asyncio
import socket

import pytest

from e2e.harness.admission import Watch, one_level, policed, shows
from e2e.harness.control import one_backend
from e2e.harness.http2 import Http2
from e2e.harness.tls import client_context, connect, run_tls
from e2e.harness.waiting import settles


@pytest.fixture
async def one_seat(lab):
    echo = await lab.echo("A")
    config = policed([echo], {"seats": 1} | one_level())
    # One worker, so that a waiter finds an idle connection, on which it would be sent at once.
    return await run_tls(lab, config, workers=1), echo, Watch(echo)


async def test_the_streams_of_one_connection_are_balanced_and_released_one_by_one(lab):
    echoes = await lab.echoes("AB")
    proxy = await run_tls(lab, one_backend(echoes), "--max-body-size", "1k")
    client = lab.keep(await Http2().open(proxy))

    streams = [client.begin("/?hold=x") for _ in range(20)]
    await settles(lambda: [echo.held() for echo in echoes], [10, 10])
    for stream in streams[:10]:
        client.reset(stream)
    await settles(lambda: proxy.counts(echoes), [5, 5])
    for echo in echoes:
        echo.release()
    replies = [await client.reply(stream) for stream in streams[10:]]
    assert {reply.echo["headers"]["host"] for reply in replies} == {"shop.test"}

    fits, too_large = (client.begin(method="POST", end=False) for _ in range(2))
    client.send(fits, b"x" * 1000)
    client.send(too_large, b"x" * 2000)
    assert (await client.reply(fits)).echo["body_bytes"] == 1000
    assert (await client.reply(too_large)).status == 413
    await settles(lambda: proxy.counts(echoes), [0, 0])


async def test_an_upload_of_unannounced_length_holds_no_seat(lab, one_seat):
    proxy, _, watch = one_seat
    client = lab.keep(await Http2().open(proxy))

    upload = client.begin("/upload", "POST", end=False)
    client.send(upload, b"abc", end=False)
    assert (await client.reply(client.begin("/other"))).status == 200
    client.send(upload, b"def")

    assert (await client.reply(upload)).echo["body_bytes"] == 6
    assert watch.paths == ["/other", "/upload"]


async def test_a_waiting_stream_that_is_reset_leaves_at_once(lab, one_seat):
    proxy, echo, watch = one_seat
    client = lab.keep(await Http2().open(proxy))
    await proxy.hold(1, [echo], path="/first")
    get, post = client.begin("/get"), client.begin("/post", "POST", end=False)
    client.send(post, b"abc")
    stays = client.begin("/stays")
    await shows(proxy, waiting=3)

    client.reset(get)
    client.reset(post)
    await shows(proxy, waiting=1)
    echo.release()

    assert (await client.reply(stays)).status == 200
    assert watch.paths == ["/first", "/stays"]
    await shows(proxy, held=0, waiting=0)


def send_and_wait(proxy, request):
    host, port = proxy.tls_address.split(":")
    plain = socket.create_connection((host, port), timeout=20)
    secure = client_context().wrap_socket(plain, server_hostname="shop.test")
    secure.sendall(request)
    return secure


def say_goodbye(secure):
    """As most clients leave: a close_notify, then a close with no wait for the server's."""
    with secure:
        secure.setblocking(False)
        try:
            secure.unwrap()
        except OSError:
            secure.shutdown(socket.SHUT_WR)


@pytest.mark.parametrize("body", [b"", b"abc"])
async def test_an_http1_waiter_whose_client_left_is_dropped_at_its_turn(one_seat, body):
    proxy, echo, watch = one_seat
    await proxy.hold(1, [echo], path="/first")
    head = b"POST /%s HTTP/1.1\r\nHost: shop.test\r\nContent-Length: %d\r\n\r\n"
    leaver = await asyncio.to_thread(send_and_wait, proxy, head % (b"left", len(body)) + body)
    await shows(proxy, waiting=1)
    reader, writer = await connect(proxy)
    writer.write(head % (b"stays", len(body)) + body)
    await shows(proxy, waiting=2)

    say_goodbye(leaver)
    echo.release()

    status_line = await reader.readline()
    writer.transport.abort()
    assert status_line == b"HTTP/1.1 200 OK\r\n"
    assert watch.paths == ["/first", "/stays"]
    await shows(proxy, held=0, waiting=0)
