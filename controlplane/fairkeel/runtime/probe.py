"""Asks a status or admin port, without the cost of loading an HTTP client."""

import asyncio
from contextlib import closing

from fairkeel.model.address import Address
from fairkeel.runtime.ports import reachable

TIMEOUT_S = 2.0


async def passes(address: Address, path: str) -> bool:
    host = reachable(address).host.strip("[]")
    try:
        async with asyncio.timeout(TIMEOUT_S):
            reader, writer = await asyncio.open_connection(host, address.port)
            with closing(writer):
                writer.write(f"GET {path} HTTP/1.0\r\n\r\n".encode())
                return (await reader.read()).startswith((b"HTTP/1.0 200 ", b"HTTP/1.1 200 "))
    except OSError:
        return False
