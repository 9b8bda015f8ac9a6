"""Redis behind TLS and an ACL."""

import asyncio
import os

import pytest
import redis
import trustme

from e2e.harness.admission import holds
from e2e.harness.budgets import ask, figures, finish
from e2e.harness.guarded_redis import (
    PASSWORDS,
    SECRET,
    certificate,
    drain,
    guarded_redis,
    limited,
    login,
    start_fleet,
    who_answers,
)
from e2e.harness.process import FAIRKEEL
from e2e.harness.redis_server import ConfiguredRedis
from e2e.harness.tls import SecureBackend, issue
from e2e.harness.waiting import until

PROTECTED = ("snapshot", "changes", "overrides", "publisher", "grants:1", "allocator", "bell")


def assert_a_proxy_cannot_write(server):
    user = {"username": "fairkeel-proxy", "password": PASSWORDS["proxy"], "db": 2}
    with redis.Redis("127.0.0.1", server.port, ssl=True, ssl_cert_reqs="none", **user) as client:
        script = client.script_load("return redis.call(unpack(ARGV))")
        keys = (2, "fairkeel:fleet:1", "fairkeel:grants:1")
        assert client.evalsha(script, *keys, "EXISTS", "fairkeel:grants:1") == 1
        for key in (f"fairkeel:{name}" for name in PROTECTED):
            for name, *rest in (
                ("HSET", "head", "x"),
                ("HDEL", "head"),
                ("SET", "x"),
                ("XADD", "*", "head", "x"),
                ("RPUSH", "x"),
                ("PEXPIRE", 1),
                ("DEL",),
            ):
                with pytest.raises(redis.exceptions.NoPermissionError):
                    client.execute_command(name, key, *rest)
                with pytest.raises(redis.ResponseError, match=r"executing the script|ACL failure"):
                    client.evalsha(script, *keys, name, key, *rest)


async def test_a_fleet_works_over_tls_with_the_documented_rights_and_no_more(lab):
    (echo, spare), tls = await lab.echoes("AB"), certificate(lab)
    server, config = await guarded_redis(lab, tls=tls), limited(echo, spare)
    # Redis's authority must not start to count for health checks.
    stranger = lab.keep(await SecureBackend().start())
    checked = {"protocol": "https", "healthCheck": {"path": "/healthz"}}
    config["backends"]["stranger"] = {"endpoints": [stranger.address], **checked}
    config["routes"].append({"path": "/stranger", "backend": "stranger"})
    url = f"rediss://{{}}@{server.address}/2"
    control, proxies = await start_fleet(lab, config, url, "--redis-ca", tls["ca"])

    tasks = [task for proxy in proxies for task in ask(proxy, "/api", 5)]
    await holds(echo, api=6)
    await figures(control, "budgets", "wan", use=60)
    assert (await finish(echo, tasks), echo.peak) == ({200}, 6)
    await drain(control, echo)
    assert await who_answers(proxies) == {"B"}
    question = {"method": "GET", "url": "http://shop.test/api"}
    told = await control.request("/v1/explain", method="POST", json=question)
    assert told.echo["admission"]["policy"] == "shop"
    job = ["budget", "run", "--admin", control.address, "--uses", "wan=10", "--", "true"]
    assert await lab.process([*FAIRKEEL, *job]).start().exited() == 0
    await until(lambda: stranger.probed_as)
    assert server.client.acl_log() == []

    assert_a_proxy_cannot_write(server)

    server.client.execute_command("ACL", "SETUSER", "fairkeel-proxy", "-time")
    server.client.execute_command("ACL", "SETUSER", "fairkeel-control", "-eval")
    await says(proxies[0], "fleet", "its ACL forbids a command")
    await until(lambda: "its ACL forbids a command" in control.process.output())

    other = issue(lab.subfolder("certificates"), "other", "other.test")
    server.client.execute_command(
        "CONFIG", "SET", "tls-cert-file", other["cert"], "tls-key-file", other["key"]
    )
    server.client.client_kill_filter(user="fairkeel-proxy")
    await says(proxies[0], "redis", "its certificate is not trusted: certificate host mismatch")
    tls["ca"].write_text("half a file")
    await proxies[1].reload()
    assert "(no PEM certificates); keeping the last" in proxies[1].process.output()
    trustme.CA().cert_pem.write_to_path(tls["ca"])
    await proxies[0].reload()
    await says(proxies[0], "redis", "unable to get local issuer certificate")

    assert await who_answers(proxies) == {"B"}
    for each in (control, *proxies):
        assert SECRET not in each.process.output() + str(await each.status())


async def says(proxy, subject, words):
    async def has_said():
        return words in await proxy.problem(subject)

    await until(has_said)


async def test_a_command_that_cannot_get_in_says_why_in_one_line(lab):
    (echo, spare), tls = await lab.echoes("AB"), certificate(lab)
    server, ca = await guarded_redis(lab, tls=tls), ("--redis-ca", tls["ca"])
    other = issue(lab.subfolder("certificates"), "other", "other.test") | {"ca": tls["ca"]}
    misnamed = await lab.keep(ConfiguredRedis(lab.subfolder("redis"), tls=other)).up()
    trustme.CA().cert_pem.write_to_path(stranger := lab.folder / "stranger.pem")
    url = f"rediss://{login('proxy')}@{server.address}"

    def proxy(*flags):
        process = lab.new_proxy("proxy", "--redis", *flags).process
        process.options["env"] = os.environ | {"SSL_CERT_FILE": str(tls["ca"])}
        return process.start()

    refusals = {
        # Although the system's bundle would vouch for it.
        "unable to get local issuer": proxy(url, "--redis-ca", stranger),
        "not valid for 'localhost'": proxy(f"rediss://{misnamed.address}", *ca),
        "cannot match the IP address": proxy(url.replace("localhost", "127.0.0.1"), *ca),
        # It gets this far on the system's bundle.
        "invalid username-password": proxy(url.replace(SECRET, SECRET * 2)),
        "its ACL forbids a command": lab.control(limited(echo, spare), url, *ca).process,
    }
    assert set(await asyncio.gather(*(it.exited(40) for it in refusals.values()))) == {1}
    for words, process in refusals.items():
        [line] = process.output().splitlines()
        assert (words in line, SECRET in line) == (True, False), line
