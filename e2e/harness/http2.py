import asyncio
from collections import defaultdict

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection

from e2e.harness.client import Reply
from e2e.harness.tls import client_context, connect


class Http2:
    """One connection, frame by frame. It never sends a Content-Length."""

    async def open(self, proxy):
        context = client_context(protocols=("h2", "http/1.1"))
        reader, self._writer = await connect(proxy, context=context)
        assert self._writer.get_extra_info("ssl_object").selected_alpn_protocol() == "h2"
        self._events = defaultdict(asyncio.Queue)
        self._h2 = H2Connection(H2Configuration(header_encoding="utf-8"))
        self._h2.initiate_connection()
        self._reading = asyncio.create_task(self._read(reader))
        return self

    def begin(self, target="/", method="GET", *, end=True, headers=()):
        stream = self._h2.get_next_available_stream_id()
        head = {":method": method, ":scheme": "https", ":authority": "shop.test", ":path": target}
        self._h2.send_headers(stream, [*head.items(), *headers], end_stream=end)
        self._flush()
        return stream

    def send(self, stream, data, *, end=True):
        self._h2.send_data(stream, data, end_stream=end)
        self._flush()

    def reset(self, stream):
        self._h2.reset_stream(stream)
        self._flush()

    async def reply(self, stream):
        headers, body = {}, b""
        while not isinstance(event := await self._events[stream].get(), events.StreamEnded):
            assert not isinstance(event, events.StreamReset)
            headers.update(getattr(event, "headers", ()))
            body += getattr(event, "data", b"")
        return Reply(int(headers[":status"]), headers, body)

    async def _read(self, reader):
        while data := await reader.read(65536):
            for event in self._h2.receive_data(data):
                self._events[getattr(event, "stream_id", 0)].put_nowait(event)
            self._flush()

    def _flush(self):
        self._writer.write(self._h2.data_to_send())

    async def close(self):
        self._reading.cancel()
        self._writer.transport.abort()
        await asyncio.gather(self._reading, return_exceptions=True)
        await asyncio.sleep(0)  # The socket closes at the loop's next turn.
