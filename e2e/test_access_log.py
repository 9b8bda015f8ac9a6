"""The access log's formats."""

import asyncio
import json
import re

from e2e.harness.admission import finish, shows
from e2e.harness.configs import ONE_SEAT, site
from e2e.harness.control import backend
from e2e.harness.ports import free_address
from e2e.harness.waiting import until

INGRESS_NGINX = re.compile(
    r'127\.0\.0\.1 - - \[[^]]+\] "GET (\S+) HTTP/1\.1" (\d+) \d+ "-" "[^"]+" \d+ [\d.]+ '
    r"\[(\S*)\] \[(\S*)\] (\S+) (?:\d+|-) (?:[\d.]+|-) (\d+|-) ([0-9a-f]{32})"
)


async def lines_of(log, count):
    await until(lambda: log.read_bytes().count(b"\n") >= count)
    return log.read_bytes().splitlines()


async def send(proxy, request):
    reader, writer = await asyncio.open_connection(*proxy.address.split(":"))
    writer.write(request)
    await reader.read()
    writer.close()


async def test_json_lines_tell_each_request_whatever_bytes_it_has(lab, tmp_path):
    a, q = await lab.echoes("AQ")
    pages = await lab.echo("P", fail_rate=1, fail_status=429)
    dead, log = free_address(), tmp_path / "access.log"
    backends = {
        "api": backend([a]),
        "dead": backend([dead, free_address()]),
        "queue": backend([q], flowPolicy="shop"),
        "pages": backend([pages]),
    }
    schema = {"name": "keyed", "priorityLevel": "catch-all", "fairBy": ["header:X-Key"]}
    paged = {"errorPages": {"statuses": [429], "backend": "pages"}}
    config = site(backends, api={}, dead={}, queue=paged)
    config["flowPolicies"] = {"shop": ONE_SEAT | {"flowSchemas": [schema]}}
    proxy = await lab.run(config, "--access-log", log, "--access-log-format", "JSON", workers=2)

    def named(name):
        return {"headers": {"X-Request-ID": name, "X-Key": "private"}}

    agent = b'"\\\t\x01\xff\xc3' + "é€".encode()
    head = b"GET /api?%s HTTP/1.0\r\nX-Request-ID: odd\r\nUser-Agent: %s\r\nReferer: %s\r\n\r\n"
    await send(proxy, head % (b"\xfe" * 5000, agent, "€".encode() * 5000))
    await send(proxy, b"\x16\x03\xff not HTTP\r\n\r\n")
    await proxy.request("/dead", **named("dead"))
    held = await proxy.hold(1, [q], path="/queue", **named("held"))
    held.append(proxy.begin("/queue", **named("waiter")))
    await shows(proxy, waiting=1)
    await proxy.request("/queue", **named("refused"))
    await finish(held, q)

    lines = await lines_of(log, 6)
    assert max(map(len, lines)) < 4096
    assert b"private" not in log.read_bytes()
    entries = {it["request_id"]: it for it in (json.loads(line.decode()) for line in lines)}

    def fields(name, names):
        entry = entries[name]
        return [entry[it] for it in names.split()]

    assert fields("odd", "user_agent route backend") == ['"\\\t\x01ÿÃé€', "/api", "api"]
    assert fields("odd", "level queue_time attempts") == [None, None, 1]
    assert re.fullmatch(r"€+\.\.\.", entries["odd"]["referer"])
    assert fields("dead", "status attempts") == [502, 2]
    assert {it["address"]: it["status"] for it in entries["dead"]["upstreams"]}[dead] == 502
    assert fields("waiter", "status policy schema level") == [200, "shop", "keyed", "catch-all"]
    assert entries["waiter"]["queue_time"] > 0
    assert [it["address"] for it in entries["waiter"]["upstreams"]] == [q.address]
    assert fields("refused", "status backend refusal attempts") == [429, "queue", "queue-full", 0]
    assert [it["status"] for it in entries.values() if it["route"] is None] == [400]


async def test_the_format_of_ingress_nginx_has_its_fields(lab, tmp_path):
    a, n = await lab.echoes("AN")
    log, canary = tmp_path / "access.log", {"backend": "next", "header": "X-Canary"}
    config = site({"api": backend([a]), "next": backend([n])}, api={"canary": canary})
    flags = ("--access-log", log, "--access-log-format", "ingress-nginx")
    proxy = await lab.run(config, *flags, workers=2)

    main = await proxy.request("/api/main")
    await proxy.request("/api/next", headers={"X-Canary": "always"})
    await proxy.request("/nowhere")

    found = (INGRESS_NGINX.fullmatch(line.decode()) for line in await lines_of(log, 3))
    main_line, next_line, lost_line = sorted(it.groups() for it in found)
    request_id = main.echo["headers"]["x-request-id"]
    assert main_line == ("/api/main", "200", "api", "", a.address, "200", request_id)
    assert next_line[1:6] == ("200", "api", "next", n.address, "200")
    assert lost_line[1:6] == ("404", "upstream-default-backend", "", "-", "-")
