import asyncio
import ipaddress
import struct

from e2e.harness.ports import free_port

SERVER_FAILURE, NO_SUCH_NAME = 2, 3


class DnsServer(asyncio.DatagramProtocol):
    """Answers A and AAAA questions from `records`, a list of addresses for each name."""

    def __init__(self):
        self.records = {}
        self.ttl = 1
        self.failing = False
        self.asked = []

    async def start(self):
        port = free_port()
        self.address = f"127.0.0.1:{port}"
        loop = asyncio.get_running_loop()
        self.transport, _ = await loop.create_datagram_endpoint(lambda: self, ("127.0.0.1", port))
        return self

    def datagram_received(self, query, sender):
        labels, at = [], 12
        while query[at]:
            labels.append(query[at + 1 : at + 1 + query[at]].decode())
            at += 1 + query[at]
        name, (kind,) = ".".join(labels), struct.unpack_from("!H", query, at + 1)
        self.asked.append(name)
        code = SERVER_FAILURE if self.failing else 0 if name in self.records else NO_SUCH_NAME
        packed = [ipaddress.ip_address(each).packed for each in self.records.get(name, [])]
        answers = [
            struct.pack("!HHHIH", 0xC00C, kind, 1, self.ttl, len(data)) + data
            for data in packed
            if code == 0 and len(data) == {1: 4, 28: 16}[kind]
        ]
        head = query[:2] + struct.pack("!HHHHH", 0x8180 | code, 1, len(answers), 0, 0)
        self.transport.sendto(head + query[12 : at + 5] + b"".join(answers), sender)

    async def close(self):
        self.transport.close()
