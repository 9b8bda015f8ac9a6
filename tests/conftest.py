"""A real Redis, and control planes on it that run inside the test."""

import contextlib
import json
import socket

import pytest

from e2e.harness.client import Client
from e2e.harness.ports import release_ports
from e2e.harness.redis_server import RedisServer
from fairkeel.api.server import make_app, serving
from fairkeel.model.build import build
from fairkeel.reconcile.desired import Desired
from fairkeel.reconcile.plane import Plane
from fairkeel.store.connection import Connection
from fairkeel.store.url import parse_redis_url


class Redis(RedisServer):
    def now_ms(self):
        seconds, microseconds = self.client.time()
        return seconds * 1000 + microseconds // 1000

    def head(self):
        return json.loads(self.client.hget("fairkeel:snapshot", "head") or "null")

    def weights(self, backend="api"):
        """The published ones, in the order of the addresses."""
        return _weights(self.client.hget("fairkeel:snapshot", f"backend/{backend}"))

    def history(self, backend="api"):
        """The weights of each change to the backend that proxies were told of."""
        changes = [fields for _, fields in self.client.xrange("fairkeel:changes")]
        return [_weights(it[f"backend/{backend}"]) for it in changes if f"backend/{backend}" in it]

    def report(self, age_ms=10_000, **proxies):
        """Writes what proxies would, each named by its keyword."""
        now = self.now_ms()
        fields = {f"about:{id}": json.dumps({"name": id, **it}) for id, it in proxies.items()}
        fields |= {"since": now - age_ms, "alive": json.dumps(dict.fromkeys(proxies, now + 10**6))}
        self.client.hset("fairkeel:fleet:1", mapping=fields)


def _weights(part):
    return [endpoint["weight"] for endpoint in json.loads(part)["endpoints"]]


@pytest.fixture
async def redis(tmp_path):
    server = await Redis(tmp_path).up()
    yield server
    server.kill()
    release_ports()


@pytest.fixture
async def connection(redis):
    connection = Connection(parse_redis_url(redis.url))
    yield connection
    await connection.close()


@pytest.fixture
def config_of():
    def config_of(**backends):
        config, problems = build(
            {
                "version": 1,
                "routes": [{"path": f"/{name}", "backend": name} for name in backends],
                "backends": {name: {"endpoints": each} for name, each in backends.items()},
            }
        )
        assert config, problems
        return config

    return config_of


@pytest.fixture
async def new_plane(redis, config_of):
    """Makes control planes whose rounds the test runs itself."""
    async with contextlib.AsyncExitStack() as stack:

        def new_plane(config=None, **backends):
            backends = backends or {"api": ["127.0.0.1:9001", "127.0.0.1:9002"]}
            config = config or config_of(**backends)
            plane = Plane(Desired("test.yaml", config), Connection(parse_redis_url(redis.url)))
            stack.push_async_callback(plane.aclose)
            return plane

        yield new_plane


@pytest.fixture
async def new_admin(new_plane):
    """Starts control planes, and returns a client of each one's admin API."""
    async with contextlib.AsyncExitStack() as stack:

        async def new_admin(token=None, **backends):
            plane = new_plane(**backends)
            await plane.publisher.start()
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            client = Client(f"127.0.0.1:{listener.getsockname()[1]}")
            await stack.enter_async_context(serving(make_app(plane, token=token), listener))
            stack.push_async_callback(client.close)
            client.plane, client.rounds = plane, client.spawn(plane.publisher.run())
            return client

        yield new_admin
