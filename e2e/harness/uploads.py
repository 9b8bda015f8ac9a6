"""An HTTP/1.1 connection whose requests are written piece by piece."""

import asyncio
from email.parser import BytesHeaderParser

from e2e.harness.client import Reply


class Upload:
    async def open(self, proxy):
        self._reader, self._writer = await asyncio.open_connection(*proxy.address.split(":"))
        return self

    def begin(self, target, *headers, method="POST", length=None):
        """Without a length, the body is chunked."""
        self._is_chunked = length is None
        framing = "Transfer-Encoding: chunked" if length is None else f"Content-Length: {length}"
        lines = [f"{method} {target} HTTP/1.1", "Host: shop.test", framing, *headers, "", ""]
        self._writer.write("\r\n".join(lines).encode())
        return self

    def send(self, size, *, end=True):
        data = b"x" * size
        if self._is_chunked:
            data = b"%x\r\n%b\r\n" % (size, data) + (b"0\r\n\r\n" if end else b"")
        self._writer.write(data)
        return self

    async def reply(self):
        async with asyncio.timeout(20):
            first, _, rest = (await self._reader.readuntil(b"\r\n\r\n")).partition(b"\r\n")
            headers = BytesHeaderParser().parsebytes(rest)
            body = await self._reader.readexactly(int(headers.get("Content-Length", 0)))
        return Reply(int(first.split()[1]), headers, body)

    async def close(self):
        self._writer.transport.abort()
        await asyncio.sleep(0)  # The socket closes at the loop's next turn.


async def upload(lab, proxy, target, *headers, **options):
    return lab.keep(await Upload().open(proxy)).begin(target, *headers, **options)
