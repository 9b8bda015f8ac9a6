"""A slow backend that echoes each request as JSON, and reports what it really holds.

A request steers its own answer through its query:

    delay=SECONDS        service time, spent in a slot
    status=N             the answer's status
    hold=TAG             stay in the slot until `release`
    drop=1               read the request, then cut the connection with no answer
    stream=N&interval=S  an event stream; with `hold`, it waits after the first event

A WebSocket gets that JSON as its first message, then its own messages back. `/healthz` and
`/_echo` (GET: figures, POST: settings) answer at once and are not counted.
"""

import asyncio
import hashlib
import json
import random
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from aiohttp import WSMsgType, web

from fairkeel.demo.listener import Listener
from fairkeel.demo.waiting import Holds, Slots

SETTINGS: dict[str, tuple[type, ...]] = {
    "delay": (int, float),
    "slots": (int,),
    "fail_rate": (int, float),
    "fail_status": (int,),
    "stall": (bool,),
    "healthy": (bool,),
}


@dataclass(slots=True)
class Visit:
    """One request. Times are `time.monotonic()`, and None until they have happened."""

    method: str
    target: str
    headers: dict[str, str]  # names in lower case; repeated ones joined by ", "
    arrived: float
    started: float | None = None
    ended: float | None = None


class Echo:
    def __init__(
        self,
        name: str,
        *,
        delay: float = 0.0,
        slots: int = 0,
        fail_rate: float = 0.0,
        fail_status: int = 500,
    ) -> None:
        self.name = name
        self.delay = delay
        self.fail_rate = fail_rate
        self.fail_status = fail_status
        self.stall = False
        self.healthy = True
        # Called on arrival, with a record that is filled in as the request goes on.
        self.on_request: Callable[[Visit], object] | None = None
        self.host = "127.0.0.1"
        self.port = 0
        self.active = 0  # open now, waiting or in service
        self.peak = 0
        self.seen = 0  # arrivals
        self.served = 0  # answered to the end, with any status
        self._slots = Slots(slots)
        self._holds = Holds()
        self._random = random.Random(name)
        self._listener: Listener | None = None

    @property
    def slots(self) -> int:
        return self._slots.size

    @slots.setter
    def slots(self, size: int) -> None:
        self._slots.resize(size)

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    async def start(self, host: str | None = None, port: int = 0) -> None:
        """Listen: by default where it did before, or else on a free port of 127.0.0.1."""
        self._listener = self._listener or Listener(self._handle)
        self.host = host or self.host
        self.port = await self._listener.listen(self.host, port or self.port)

    async def start_on(self, bound: socket.socket) -> None:
        """Listen on a socket that was made elsewhere, as in another network namespace."""
        self._listener = Listener(self._handle)
        self.host, self.port = bound.getsockname()[:2]
        await self._listener.listen_on(bound)

    async def stop_listening(self) -> None:
        """Refuse new connections, and keep the open ones."""
        if self._listener:
            await self._listener.stop_listening()

    async def close(self) -> None:
        """Cut every connection, as a crash would."""
        if self._listener:
            await self._listener.abort()

    def held(self, tag: str | None = None) -> int:
        counts = self._holds.counts()
        return sum(counts.values()) if tag is None else counts.get(tag, 0)

    def release(self, tag: str | None = None, count: int | None = None) -> int:
        """Let held requests go on, oldest first; return how many there were."""
        return self._holds.release(tag, count)

    def stats(self) -> dict[str, Any]:
        names = ("name", "active", "peak", "seen", "served", *SETTINGS)
        return {name: getattr(self, name) for name in names} | {"held": self._holds.counts()}

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.path == "/healthz":
            return self._json({"healthy": self.healthy}, 200 if self.healthy else 503)
        if request.path == "/_echo":
            return await self._control(request)

        visit = Visit(request.method, request.raw_path, _headers(request), time.monotonic())
        self.seen += 1
        self.active += 1
        self.peak = max(self.peak, self.active)
        try:
            if self.on_request:
                self.on_request(visit)
            response = await self._answer(request, visit)
            self.served += 1
            return response
        except ConnectionError:
            if request.transport:
                request.transport.abort()
            return web.Response()  # nobody is left to read it
        finally:
            self.active -= 1
            visit.ended = time.monotonic()

    async def _answer(self, request: web.BaseRequest, visit: Visit) -> web.StreamResponse:
        query = request.query
        try:
            delay = float(query.get("delay", self.delay))
            status = int(query.get("status", 200))
            events = int(query.get("stream", 0))
            interval = float(query.get("interval", 0))
        except ValueError as error:
            return self._json({"error": str(error)}, 400)

        stalled = self.stall
        echo = await self._read(request, visit)
        if stalled:
            await asyncio.Event().wait()
        if query.get("drop") == "1":
            raise ConnectionAbortedError
        if self._random.random() < self.fail_rate:
            return self._json(echo, self.fail_status)

        await self._work(visit, delay, None if events else query.get("hold"))
        if request.headers.get("Upgrade", "").lower() == "websocket":
            return await self._converse(request, echo)
        if events:
            return await self._stream(request, events, interval, status)
        return self._json(echo, status)

    async def _read(self, request: web.BaseRequest, visit: Visit) -> dict[str, Any]:
        assert self._listener
        connection = self._listener.connection_id(request)
        digest, size = hashlib.sha256(), 0
        if request.body_exists:
            async for chunk in request.content.iter_any():
                digest.update(chunk)
                size += len(chunk)
        return {
            "name": self.name,
            "method": visit.method,
            "target": visit.target,
            "headers": visit.headers,
            "body_bytes": size,
            "body_sha256": digest.hexdigest(),
            "connection": connection,
        }

    async def _work(self, visit: Visit, delay: float, hold: str | None) -> None:
        # Timers fire up to a millisecond late. A slot passes on from the time at which its work
        # was due to end, so that lateness does not add up in a queue and eat capacity.
        due = await self._slots.take() + delay
        visit.started = time.monotonic()
        try:
            if hold is not None:
                await self._holds.wait(hold)
                due = time.monotonic() + delay
            if delay > 0:
                await asyncio.sleep(due - time.monotonic())
        finally:
            self._slots.give_back(min(due, time.monotonic()))

    async def _stream(
        self, request: web.BaseRequest, events: int, interval: float, status: int
    ) -> web.StreamResponse:
        headers = {"Content-Type": "text/event-stream", "X-Echo-Name": self.name}
        response = web.StreamResponse(status=status, headers=headers)
        await response.prepare(request)
        for index in range(events):
            if index:
                await asyncio.sleep(interval)
            event = json.dumps({"name": self.name, "event": index})
            await response.write(f"data: {event}\n\n".encode())
            if index == 0 and "hold" in request.query:
                await self._holds.wait(request.query["hold"])
        return response

    async def _converse(self, request: web.BaseRequest, echo: object) -> web.StreamResponse:
        socket = web.WebSocketResponse(max_msg_size=0)
        socket.headers["X-Echo-Name"] = self.name
        await socket.prepare(request)
        await socket.send_json(echo)
        async for message in socket:
            if message.type is WSMsgType.TEXT:
                await socket.send_str(message.data)
            elif message.type is WSMsgType.BINARY:
                await socket.send_bytes(message.data)
        return socket

    async def _control(self, request: web.BaseRequest) -> web.Response:
        if request.method == "POST":
            try:
                changes = await request.json()
            except ValueError:
                changes = None
            if not isinstance(changes, dict):
                return self._json({"error": "send a JSON object"}, 400)
            tag = changes.pop("release", None)  # a tag, or true for all
            for name, value in changes.items():
                if type(value) not in SETTINGS.get(name, ()) or value < 0:
                    return self._json({"error": f"cannot set {name} to {value!r}"}, 400)
            for name, value in changes.items():
                setattr(self, name, value)
            if tag:
                self.release(None if tag is True else str(tag))
        return self._json(self.stats(), 200)

    def _json(self, body: object, status: int) -> web.Response:
        return web.json_response(body, status=status, headers={"X-Echo-Name": self.name})


def _headers(request: web.BaseRequest) -> dict[str, str]:
    headers: dict[str, str] = {}
    for name, value in request.headers.items():
        key = name.lower()
        headers[key] = f"{headers[key]}, {value}" if key in headers else value
    return headers


if __name__ == "__main__":
    from fairkeel.demo.echo_command import main

    main()
