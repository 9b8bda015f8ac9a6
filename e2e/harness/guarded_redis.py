"""Redis with TLS and the users of docs/redis.md, and a small fleet on it."""

import asyncio
import re
from pathlib import Path
from urllib.parse import quote

from e2e.harness.admission import one_level
from e2e.harness.budgets import sharing
from e2e.harness.redis_server import ConfiguredRedis
from e2e.harness.tls import AUTHORITY, issue

SECRET = "hunter2"  # in every password
ADMIN_PASSWORD = f"admin-{SECRET}"
PASSWORDS = {"control": f"c@/{SECRET}", "proxy": f"p:%,?{SECRET}"}
_PAGE = Path(__file__).parents[2] / "docs" / "redis.md"


def certificate(lab):
    """For localhost and 127.0.0.1, from an intermediate authority."""
    folder = lab.subfolder("certificates")
    AUTHORITY.cert_pem.write_to_path(folder / "ca.pem")
    return issue(folder, "redis", "localhost", "127.0.0.1") | {"ca": folder / "ca.pem"}


async def guarded_redis(lab, *lines, tls=None):
    folder = lab.subfolder("redis")
    server = await lab.keep(ConfiguredRedis(folder, *lines, password=ADMIN_PASSWORD, tls=tls)).up()
    commands = re.findall(r"^ACL SETUSER .*(?:\n  .*)*", _PAGE.read_text(), re.MULTILINE)
    for command, (user, password) in zip(commands, PASSWORDS.items(), strict=True):
        words = command.replace(f"{user.upper()}_PASSWORD", password).split()
        server.client.execute_command(*words)
    return server


def login(user):
    return f"fairkeel-{user}:{quote(PASSWORDS[user], safe='')}"


def limited(echo, spare):
    """/api has room for 6 requests; /pair goes to both echoes."""
    config = sharing(
        echo,
        {"wan": {"limit": 60}},
        {"shop": {"seats": 10, **one_level()}},
        api={"uses": {"wan": 10}, "flowPolicy": "shop"},
        pair={},
    )
    config["backends"]["pair"]["endpoints"].append(spare.address)
    return config


async def start_fleet(lab, config, url, *flags):
    """`url` has {} for the login."""
    control = lab.control(config, url.format(login("control")), *flags)
    starts = [
        lab.proxy(url.format(login("proxy")), *flags, workers=2, control=control) for _ in range(2)
    ]
    return control, await asyncio.gather(*starts)


async def drain(control, echo):
    """Takes it out of /pair, and waits until every proxy has."""
    weights = [{"backend": "pair", "endpoint": echo.address, "weight": 0}]
    body = {"weights": weights, "wait": "applied"}
    reply = await control.request("/v1/weights", method="POST", json=body)
    assert reply.echo["state"] == "applied", reply.body


async def who_answers(proxies):
    return {name for proxy in proxies for name in await proxy.tally(6, "/pair")}
