import asyncio
import socket
import ssl

import psutil
import pytest
import trustme

from fairkeel.demo.listener import Listener


def sockets_on(port):
    return [it for it in psutil.Process().net_connections("tcp") if it.laddr.port == port]


@pytest.mark.parametrize("has_tls", [False, True])
@pytest.mark.parametrize("turns", range(6))
async def test_abort_leaves_no_socket_however_far_a_connection_has_got(has_tls, turns):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("shop.test").configure_cert(context)
    listener = Listener(asyncio.sleep)
    port = await listener.listen("127.0.0.1", 0, context if has_tls else None)

    socket.create_connection(("127.0.0.1", port)).close()
    for _ in range(turns):
        await asyncio.sleep(0)
    await listener.abort()

    assert sockets_on(port) == []
