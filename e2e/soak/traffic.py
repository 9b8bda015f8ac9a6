"""Clients of every route, and what became of each of their requests."""

import asyncio
import random
from collections import Counter

from e2e.harness.waiting import until
from e2e.soak.connection import UPGRADE, Lost

# Those of the limited routes want about three times what there is.
CLIENTS = {"plain": 18, "filtered": 6, "seated": 30, "video": 14, "images": 24, "sockets": 12}


class Wrong(Exception):
    pass


class Traffic:
    def __init__(self, doors, seed, pause_s):
        self.answered = Counter()
        self.messages = self.killed = self.repeated = 0
        self.failures = []
        self._doors, self._pause_s = doors, pause_s
        self._is_stopping = False
        self._clients = [
            asyncio.create_task(self._client(route, random.Random(f"{seed} {route} {number}")))
            for route, count in CLIENTS.items()
            for number in range(count)
        ]

    async def advances(self):
        """Waits until every route has answered again."""
        before = self.answered.copy()
        await until(lambda: all(self.answered[route] > before[route] for route in CLIENTS))

    async def finish(self):
        self._is_stopping = True
        _, stuck = await asyncio.wait(self._clients, timeout=40)
        assert not stuck, f"{len(stuck)} requests were never answered"
        await asyncio.gather(*self._clients)

    async def close(self):
        for client in self._clients:
            client.cancel()
        await asyncio.gather(*self._clients, return_exceptions=True)

    async def _client(self, route, chance):
        visit = self._talk if route == "sockets" else self._ask
        while not self._is_stopping:
            # Each connection goes to any proxy, so that demand moves and grants have to follow.
            door = chance.choice([door for door in self._doors if door.is_open])
            try:
                async with door.connect() as connection:
                    await visit(connection, route, chance)
            except (Lost, Wrong, OSError) as error:
                self._judge(error, route, door)
                await asyncio.sleep(0.05)

    def _judge(self, error, route, door):
        connection = error.connection if isinstance(error, Lost) else None
        if connection and connection.was_in_killed_worker:
            self.killed += 1
        elif connection and route != "sockets" and connection.was_closed_idle_by_a_reload:
            self.repeated += 1
        else:
            self.failures.append(f"/{route} on proxy {self._doors.index(door) + 1}: {error}")

    async def _ask(self, connection, route, chance):
        is_bulk = route in ("plain", "filtered")
        name = route.encode()
        headers = b"Origin: http://app.test\r\nX-Tenant: %d\r\n" % chance.randrange(1000)
        for _ in range(chance.randint(1, 400 if is_bulk else 12)):
            # A few are slow, so that some run right through a change of leader or of grant.
            milliseconds = 1500 if chance.random() < 0.02 else chance.randint(10, 80)
            path = b"/%s/%d/%d" % (name, chance.getrandbits(32), milliseconds)
            head, body = await connection.get(path, headers)
            is_right = head.startswith(b"HTTP/1.1 200 ")
            if route == "filtered":
                path = b"/inner" + path
                is_right = is_right and b"\r\nX-Filtered: yes\r\n" in head
            if not is_right or body != b"%s %s" % (name, path):
                raise Wrong(f"got {head + body!r}")
            self.answered[route] += 1
            if is_bulk:
                await asyncio.sleep(self._pause_s)
            if connection.is_over or self._is_stopping or not connection.door.is_open:
                return

    async def _talk(self, connection, route, chance):
        head, _ = await connection.get(b"/sockets", UPGRADE)
        if not head.startswith(b"HTTP/1.1 101 "):
            raise Wrong(f"got {head!r}")
        self.answered[route] += 1
        for _ in range(chance.randint(1, 80)):
            await asyncio.sleep(0.1)
            message = chance.randbytes(32)
            if (echoed := await connection.echo(message)) != message:
                raise Wrong(f"sent {message!r}, and got {echoed!r}")
            self.messages += 1
            if self._is_stopping or not connection.door.is_open:
                return
