"""The connections to an authentication service."""

import asyncio

from e2e.harness.auth import AuthService, ScriptedService, session
from e2e.harness.configs import guarded
from e2e.harness.ports import free_address
from e2e.harness.waiting import settles

OK = b"HTTP/1.1 200 OK\r\n"
REUSABLE = {
    "/length": OK + b"Content-Length: 30000\r\n\r\n" + b"x" * 30_000,
    "/chunked": OK + b"Transfer-Encoding: chunked\r\n\r\n2;a\r\nok\r\n0\r\nA: b\r\n\r\n",
    "/interim": b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n",
    "/head": OK + b"Content-Length: 10\r\n\r\n",
}
SPENT = {
    "/large": OK + b"Content-Length: 100000\r\n\r\n" + b"x" * 100_000,
    "/unfinished": OK + b"Content-Length: 10\r\n\r\nhalf",
    "/twice": (OK + b"Content-Length: 0\r\n\r\n") * 2,
}
BROKEN = {
    "/cut": (None, "closed"),
    "/silent": (OK, "timeout"),
    "/garbage": (b"SSH-2.0\r\n", "not HTTP"),
    "/wordy": (OK + b"A: b\r\n" * 20_000, "larger than"),
}


async def test_connections_are_reused_only_while_that_is_safe(lab):
    echo, dns = await lab.echo("A"), await lab.dns()
    answers = REUSABLE | SPENT | {path: answer for path, (answer, _) in BROKEN.items()}
    service = lab.keep(await ScriptedService(answers).start())
    secure = lab.keep(await AuthService().start(tls=True))
    # Nothing listens on the first address.
    dns.ttl, dns.records = 300, dict.fromkeys(("a.test", "b.test"), ("127.0.0.2", "127.0.0.1"))
    fields = {path[1:]: {"url": f"http://{service.address}{path}"} for path in answers}
    fields["head"]["method"], fields["silent"]["timeout"] = "HEAD", "100ms"
    fields |= {name: {"url": f"https://{name}.test:{secure.port}"} for name in ("a", "b", "nobody")}
    fields["down"] = {"url": f"http://{free_address()}/?token=secret"}
    proxy = await lab.run(guarded(echo, secure, **fields), "--resolver", dns.address, workers=1)

    async def connections_for(target):
        before = len(service.connections)
        assert await proxy.tally(3, target) == {"A": 3}, target
        return len(service.connections) - before

    assert [await connections_for(path) for path in REUSABLE] == [1, 0, 0, 0]
    assert [await connections_for(path) for path in SPENT] == [2, 3, 3]

    await asyncio.gather(*(proxy.request("/interim") for _ in range(8)))
    service.go_stale()
    calls = service.calls
    assert (await proxy.request("/length")).status == 200
    assert service.calls == calls + 2

    words = {path: why for path, (_, why) in BROKEN.items()}
    for path, why in (words | {"/down": "refused", "/nobody": "no such name"}).items():
        assert (await proxy.request(path)).status == 500
        assert why in await proxy.problem(f"externalAuth {path}")
    assert "secret" not in str(await proxy.status()) + proxy.process.output()
    await settles(lambda: proxy.counts([echo]), [0])

    crowd = await asyncio.gather(*(proxy.request("/a", headers=session("ann")) for _ in range(20)))
    assert [reply.status for reply in crowd] == [200] * 20
    assert dns.asked.count("a.test") == 1
    assert await proxy.tally(4, "/b", headers=session("ann")) == {"A": 4}
    assert [call.sni for call in secure.calls] == ["a.test"] * 20 + ["b.test"] * 4
    assert len({call.connection for call in secure.calls[20:]}) == 1
