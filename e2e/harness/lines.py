"""Bare connections, for choosing the worker and for writing a request byte by byte."""

import asyncio

import psutil
from multidict import CIMultiDict, CIMultiDictProxy

from e2e.harness.client import Reply
from e2e.harness.waiting import until


class Line:
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer
        self.port = writer.get_extra_info("sockname")[1]

    @classmethod
    async def open(cls, lab, address, source=None):
        host, port = address.rsplit(":", 1)
        local = source and (source, 0)
        streams = await asyncio.open_connection(host.strip("[]"), port, local_addr=local)
        return lab.keep(cls(*streams))

    def send(self, target="/", *headers, method="GET", body=b""):
        has_host = any(line.lower().startswith("host:") for line in headers)
        host = () if has_host else ("Host: localhost",)
        lines = (f"{method} {target} HTTP/1.1", *host, *headers, "Connection: close", "", "")
        self.writer.write("\r\n".join(lines).encode() + body)
        return self

    async def reply(self):
        """Without a body in the request, nginx has given back its seat by the time it closes."""
        head, _, body = (await self.reader.read()).partition(b"\r\n\r\n")
        await self.close()
        first, *lines = head.decode().split("\r\n")
        headers = CIMultiDict(line.split(": ", 1) for line in lines)
        return Reply(int(first.split()[1]), CIMultiDictProxy(headers), body)

    async def close(self):
        self.writer.close()


async def lines_to(lab, proxy, pids):
    """A connection to each of these workers, which may repeat."""
    found = {pid: [] for pid in pids}

    async def has_enough():
        lines = [await Line.open(lab, proxy.address) for _ in range(4 * len(pids) + 8)]
        by_port = {line.port: line for line in lines}
        for pid, kept in found.items():
            for it in psutil.Process(pid).net_connections("tcp4"):
                is_ours = it.raddr and it.raddr.port in by_port
                is_wanted = len(kept) < pids.count(pid)
                if is_ours and is_wanted and f"{it.laddr.ip}:{it.laddr.port}" == proxy.address:
                    kept.append(by_port.pop(it.raddr.port))
        # An unused one would keep its worker from leaving.
        for line in by_port.values():
            await line.close()
        return sum(map(len, found.values())) == len(pids)

    await until(has_enough)
    return [found[pid].pop() for pid in pids]


async def leader_first(proxy):
    """The workers' pids. The leader has the most Unix sockets: those to the private Redis."""

    async def ranked():
        sockets = {
            pid: len(psutil.Process(pid).net_connections("unix"))
            for pid in await proxy.worker_pids()
        }
        first, *rest = sorted(sockets, key=sockets.get, reverse=True)
        return sockets[first] > sockets[rest[0]] and [first, *rest]

    return await until(ranked)
