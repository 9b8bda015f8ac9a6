import asyncio

import pytest

from e2e.harness.redis_server import ConfiguredRedis
from fairkeel.store.connection import Connection
from fairkeel.store.errors import AccessDenied, StoreError
from fairkeel.store.url import parse_redis_url


async def test_fails_while_redis_is_down_and_then_recovers(redis, connection):
    redis.kill()
    with pytest.raises(StoreError, match=r"^connection refused$"):
        await connection.ping()
    await redis.up()
    await connection.ping()


async def test_says_the_same_when_it_finds_an_idle_connection_closed(redis, connection):
    await connection.ping()
    redis.kill()
    await asyncio.sleep(0.01)  # A turn of the loop, which reads the end of the connection.
    with pytest.raises(StoreError, match=r"^connection refused$"):
        await connection.ping()


async def test_a_call_past_its_deadline_leaves_no_answer_for_the_next(connection):
    with pytest.raises(StoreError, match="no answer within"):
        await connection.call("BLPOP", "nothing", 0, timeout_s=0.05)
    assert await connection.call("ECHO", "mine") == "mine"


async def test_a_missing_password_is_told_apart(redis, connection):
    redis.client.config_set("requirepass", "secret")
    with pytest.raises(AccessDenied):
        await connection.ping()


async def test_a_crowd_of_calls_takes_turns(connection):
    calls = [connection.call("ECHO", number, timeout_s=60) for number in range(300)]
    assert await asyncio.gather(*calls) == [str(number) for number in range(300)]


async def test_a_refusal_by_the_acl_is_told_apart_also_inside_a_script(redis, connection):
    redis.client.execute_command("ACL", "SETUSER", "default", "-get")
    for command in (("GET", "a"), ("EVAL", "return redis.call('GET', 'a')", 0)):
        with pytest.raises(AccessDenied, match=r"^its ACL forbids a command"):
            await connection.call(*command)


async def test_a_password_that_redis_repeats_is_left_out(tmp_path):
    server = await ConfiguredRedis(tmp_path, 'rename-command AUTH ""').up()
    connection = Connection(parse_redis_url(f"redis://:hunter2@{server.address}"))
    try:
        with pytest.raises(StoreError, match=r"^unknown command 'AUTH'$"):
            await connection.ping()
    finally:
        await connection.close()
        await server.close()
