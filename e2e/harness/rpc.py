"""A gRPC backend and client whose messages are plain bytes."""

import asyncio
import json

import grpc
import trustme

from e2e.harness.ports import free_address
from e2e.harness.tls import AUTHORITY


class RpcBackend:
    """Describe answers once, Talk returns each message, and Hold waits for `release`."""

    def __init__(self, name):
        self.name = name
        self.code = None  # with which Describe fails
        self.seen = self.active = 0
        self.release = asyncio.Event()

    async def start(self, *, tls=False, issuer=None):
        methods = {
            "Describe": grpc.unary_unary_rpc_method_handler(self._describe),
            "Hold": grpc.unary_unary_rpc_method_handler(self._hold),
            "Talk": grpc.stream_stream_rpc_method_handler(self._talk),
        }
        self._server = grpc.aio.server(
            handlers=[grpc.method_handlers_generic_handler("test.Echo", methods)]
        )
        self.address = free_address()
        if tls:
            leaf = (issuer or trustme.CA()).issue_cert("stranger.test")
            pair = leaf.private_key_pem.bytes(), leaf.cert_chain_pems[0].bytes()
            self._server.add_secure_port(self.address, grpc.ssl_server_credentials([pair]))
        else:
            self._server.add_insecure_port(self.address)
        await self._server.start()
        return self

    async def _describe(self, message, context):
        self.seen += 1
        if self.code:
            await context.abort(self.code, "as asked")
        context.set_trailing_metadata([("x-trailer", "kept")])
        metadata = dict(context.invocation_metadata())
        return json.dumps({"name": self.name, "size": len(message), "metadata": metadata}).encode()

    async def _hold(self, message, _):
        self.seen, self.active = self.seen + 1, self.active + 1
        try:
            await self.release.wait()
        finally:
            self.active -= 1
        return message

    async def _talk(self, messages, _):
        self.seen += 1
        async for message in messages:
            yield message

    async def close(self):
        await self._server.stop(None)


class RpcClient:
    def __init__(self, proxy):
        options = {
            "grpc.default_authority": "shop.test",
            "grpc.ssl_target_name_override": "shop.test",
            "grpc.enable_http_proxy": 0,
            "grpc.enable_retries": 0,
        }
        self.channel = grpc.aio.secure_channel(
            f"ipv4:{proxy.tls_address}",
            grpc.ssl_channel_credentials(AUTHORITY.cert_pem.bytes()),
            list(options.items()),
        )
        self.call = self.channel.unary_unary("/test.Echo/Describe")
        self.hold = self.channel.unary_unary("/test.Echo/Hold")
        self.talk = self.channel.stream_stream("/test.Echo/Talk")

    async def describe(self, message=b"", **options):
        return json.loads(await self.call(message, **options))

    async def close(self):
        await self.channel.close()
