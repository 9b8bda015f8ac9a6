import signal
from contextlib import asynccontextmanager

import pytest

from e2e.harness.redis_server import ConfiguredRedis
from fairkeel.store.connection import Connection
from fairkeel.store.errors import AccessDenied, StoreError
from fairkeel.store.url import parse_redis_url


@pytest.fixture
async def sentinel(redis, tmp_path):
    (folder := tmp_path / "sentinel").mkdir()
    line = f"sentinel monitor shop 127.0.0.1 {redis.port} 2"
    server = ConfiguredRedis(folder, line, password="sesame", sentinel=True)
    yield await server.up()
    await server.close()


@asynccontextmanager
async def through(sentinel, tail="shop?sentinel_password=sesame"):
    connection = Connection(parse_redis_url(f"redis+sentinel://{sentinel.address}/{tail}"))
    try:
        yield connection
    finally:
        await connection.close()


async def test_says_why_there_is_no_master(redis, sentinel):
    redis.client.execute_command("REPLICAOF", "127.0.0.1", sentinel.port)
    for tail, kind, words in (
        ("shop", AccessDenied, f"the Sentinel at {sentinel.address}: Authentication required"),
        ("typo?sentinel_password=sesame", StoreError, "knows no master named typo"),
        ("shop?sentinel_password=sesame", StoreError, f"{redis.port}: it is a replica"),
    ):
        async with through(sentinel, tail) as connection:
            with pytest.raises(kind, match=words):
                await connection.ping()


async def test_keeps_its_master_while_the_sentinels_are_frozen(sentinel):
    async with through(sentinel) as connection:
        await connection.ping()
        sentinel.send(signal.SIGSTOP)
        with pytest.raises(StoreError, match="unknown command"):
            await connection.call("NONSENSE")
        assert await connection.call("ECHO", "here", timeout_s=30) == "here"
