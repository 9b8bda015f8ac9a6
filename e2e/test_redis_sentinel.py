"""A fleet follows its Sentinels through failovers that lose writes."""

import asyncio
import json
import signal

import redis

from e2e.harness.admission import holds
from e2e.harness.budgets import all_advance, ask, finish, statuses
from e2e.harness.guarded_redis import (
    ADMIN_PASSWORD,
    SECRET,
    certificate,
    drain,
    guarded_redis,
    limited,
    start_fleet,
    who_answers,
)
from e2e.harness.ports import free_port
from e2e.harness.redis_server import ConfiguredRedis
from e2e.harness.waiting import settles, until

SENTINEL_PASSWORD = f"sentinel-{SECRET}"
REPLICATION = (f"masterauth {ADMIN_PASSWORD}", "replica-announce-ip localhost")


async def sentinel_of(lab, master, tls):
    """It fails over only when told to, so that a slow machine cannot cause that."""
    lines = ["resolve-hostnames yes", "announce-hostnames yes"]
    lines += [f"monitor shop localhost {master.port} 2", f"auth-pass shop {ADMIN_PASSWORD}"]
    lines = [f"sentinel {line}" for line in lines]
    lines.append(f"user asker on >{SENTINEL_PASSWORD} +sentinel|get-master-addr-by-name")
    options = {"password": ADMIN_PASSWORD, "tls": tls, "sentinel": True}
    return await lab.keep(ConfiguredRedis(lab.subfolder("sentinel"), *lines, **options)).up()


def reporting(server):
    return len(json.loads(server.client.hget("fairkeel:fleet:1", "alive") or "{}"))


def fail_over(sentinel):
    try:
        return sentinel.client.execute_command("SENTINEL", "FAILOVER", "shop")
    except redis.ResponseError:  # It has not yet seen a good replica.
        return False


def is_promoted(server):
    try:
        return server.client.role()[0] == "master"
    except redis.ConnectionError:  # A Sentinel drops the clients of a server that it promotes.
        return False


async def test_the_fleet_leaves_a_replaced_master_and_then_a_frozen_one(lab):
    (echo, spare), tls = await lab.echoes("AB"), certificate(lab)
    first = await guarded_redis(lab, *REPLICATION, tls=tls)
    follows = (*REPLICATION, f"replicaof localhost {first.port}")
    second = await guarded_redis(lab, *follows, tls=tls)
    # Behind `second`, so that the Sentinel does not see it and bring it up to date.
    third = await guarded_redis(lab, *REPLICATION, f"replicaof localhost {second.port}", tls=tls)
    await settles(lambda: second.client.info()["master_link_status"], "up")
    # The first is down, and the second names a replica.
    misled, sentinel = await sentinel_of(lab, third, tls), await sentinel_of(lab, first, tls)
    url = f"rediss+sentinel://{{}}@localhost:{free_port()},{misled.address},{sentinel.address}/shop"
    url += f"?sentinel_user=asker&sentinel_password={SENTINEL_PASSWORD}"
    config = limited(echo, spare)
    control, proxies = await start_fleet(lab, config, url, "--redis-ca", tls["ca"])
    await misled.close()

    async def recovered_on(server, version):
        await settles(lambda: server.head().get("version", 0) >= version, True)
        config["routes"].append({"path": f"/{version}", "backend": "pair"})
        control.write(config)
        await asyncio.gather(*(proxy.serves_past(version) for proxy in proxies))
        await settles(lambda: reporting(server), 2)
        assert server.client.exists("fairkeel:overrides")
        assert server.client.get("fairkeel:publisher") == server.head()["publisher"]
        assert await who_answers(proxies) == {"B"}
        await all_advance(replies)

    load = (6, "/api?delay=0.05")
    async with proxies[0].load(*load) as one, proxies[1].load(*load) as two:
        await all_advance(replies := [one, two])
        await until(lambda: third.client.exists("fairkeel:grants:1"))
        # From here on, `third` misses every write.
        third.client.execute_command("REPLICAOF", "NO", "ONE")
        await drain(control, echo)

        # The old master stays up, and takes writes.
        await until(lambda: fail_over(sentinel))
        await until(lambda: is_promoted(second))
        await recovered_on(second, first.head()["version"])

        version = second.head()["version"]
        assert version > third.head()["version"]
        assert not third.client.exists("fairkeel:overrides")
        second.send(signal.SIGSTOP)
        sentinel.client.execute_command("SENTINEL", "REMOVE", "shop")
        sentinel.client.execute_command("SENTINEL", "MONITOR", "shop", "localhost", third.port, 2)
        sentinel.client.execute_command("SENTINEL", "SET", "shop", "auth-pass", ADMIN_PASSWORD)
        await recovered_on(third, version)

    assert statuses(replies) == {200}
    tasks = ask(proxies[0], "/api", 8)
    await holds(echo, api=6)
    assert (await finish(echo, tasks), echo.peak) == ({200}, 6)
    assert [it for it in third.client.acl_log() if it["username"] != "default"] == []
    for each in (control, *proxies):
        assert SECRET not in each.process.output() + str(await each.status())
