import pytest

from e2e.harness.redis_server import ConfiguredRedis
from fairkeel.runtime import shared_redis
from fairkeel.runtime.failure import Failure
from fairkeel.store.connection import Connection
from fairkeel.store.errors import AccessDenied, StoreError, Untrusted
from fairkeel.store.url import parse_redis_url


async def test_a_sentinel_is_not_taken_for_a_server(tmp_path):
    sentinel = await ConfiguredRedis(tmp_path, sentinel=True).up()
    try:
        with pytest.raises(Failure, match=r"is a Sentinel; write --redis as redis\+sentinel://"):
            await shared_redis.require_redis(parse_redis_url(sentinel.url))
    finally:
        await sentinel.close()


async def test_a_server_need_not_tell_its_role(redis):
    redis.client.execute_command("ACL", "SETUSER", "default", "-role")
    assert await shared_redis.require_redis(parse_redis_url(redis.url)) == ("127.0.0.1", redis.port)


@pytest.mark.parametrize(
    ("url", "error", "advice"),
    [
        ("redis://a", StoreError("connection refused"), "correct --redis$"),
        ("redis://a", StoreError("connection reset by peer"), "for TLS, it begins with rediss"),
        ("rediss://a", StoreError("no answer within 2 s"), "without TLS, it begins with redis "),
        ("redis+sentinel://a/m", AccessDenied("the Sentinel at a:1: no"), "sentinel_password"),
        ("redis+sentinel://a/m", AccessDenied("the master at b:1: no"), "the user and password"),
        ("rediss://a", Untrusted("IP address mismatch"), "--redis-ca"),
        ("rediss+sentinel://a/m", Untrusted("the master at b:1: IP address mismatch"), "announce"),
    ],
)
async def test_the_advice_fits_the_fault(monkeypatch, url, error, advice):
    async def fail(*_):
        raise error

    monkeypatch.setattr(Connection, "call", fail)
    monkeypatch.setattr(shared_redis, "PATIENCE_S", 0)
    with pytest.raises(Failure, match=advice):
        await shared_redis.require_redis(parse_redis_url(url))
