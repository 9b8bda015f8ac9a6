import asyncio
import contextlib
import json
from collections import Counter
from dataclasses import dataclass

import aiohttp
from multidict import CIMultiDictProxy
from yarl import URL


@dataclass
class Reply:
    status: int
    headers: CIMultiDictProxy
    body: bytes

    @property
    def name(self):
        """Which echo backend answered."""
        return self.headers.get("X-Echo-Name")

    @property
    def echo(self):
        return json.loads(self.body)


class Client:
    """Sends each request on a new connection, so that they spread over the workers."""

    def __init__(self, address):
        self.address = address
        self.session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(force_close=True, limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        # aiohttp would repeat a GET whose connection broke, and so hide the fault.
        self.session._retry_connection = False
        self._tasks = set()
        self._sockets = []

    def url(self, target):
        return URL(f"http://{self.address}{target}", encoded=True)

    async def request(self, target="/", *, method="GET", host=None, headers=None, **options):
        headers = (headers or {}) | ({"Host": host} if host else {})
        async with self.session.request(
            method, self.url(target), headers=headers, allow_redirects=False, **options
        ) as response:
            return Reply(response.status, response.headers, await response.read())

    async def tally(self, count, target="/", **options):
        """Sends requests one after another; counts who answered 200, and other statuses."""
        return tally([await self.request(target, **options) for _ in range(count)])

    def spawn(self, coroutine):
        task = asyncio.ensure_future(coroutine)
        self._tasks.add(task)
        return task

    def begin(self, target="/", **options):
        """Starts a request. Cancel the task to hang up."""
        return self.spawn(self.request(target, **options))

    async def websocket(self, target="/", host=None, headers=None):
        """Opens one; its `name` is that of the backend."""
        headers = (headers or {}) | ({"Host": host} if host else {})
        socket = await self.session.ws_connect(self.url(target), headers=headers)
        self._sockets.append(socket)
        socket.name = (await socket.receive_json())["name"]
        return socket

    async def raw(self, request):
        """For requests that a client library would not send as they are."""
        host, port = self.address.rsplit(":", 1)
        reader, writer = await asyncio.open_connection(host.strip("[]"), port)
        writer.write(request.encode())
        head, _, body = (await reader.read()).partition(b"\r\n\r\n")
        writer.close()
        return int(head.split()[1]), body

    @contextlib.asynccontextmanager
    async def load(self, clients, target="/", **options):
        """Keeps `clients` requests going during the block; yields the growing list of replies."""
        replies, done = [], asyncio.Event()

        async def keep_sending():
            for _ in range(100_000):
                if done.is_set():
                    break
                replies.append(await self.request(target, **options))

        tasks = [self.spawn(keep_sending()) for _ in range(clients)]
        yield replies
        done.set()
        await asyncio.gather(*tasks)

    async def close(self):
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.session.close()
        await asyncio.gather(*(socket.close() for socket in self._sockets), return_exceptions=True)


def tally(replies):
    return Counter(reply.name if reply.status == 200 else reply.status for reply in replies)
