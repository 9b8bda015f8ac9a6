"""Clients that keep an affinity cookie."""


class Session:
    def __init__(self, path):
        self.path = path
        self.headers = {}
        self.first = None

    async def visit(self, proxy, headers=None):
        reply = await proxy.request(self.path, headers=self.headers | (headers or {}))
        if line := reply.headers.get("Set-Cookie"):
            self.headers = {"Cookie": line.partition(";")[0]}
        return reply

    async def name_at(self, proxy, headers=None):
        return (await self.visit(proxy, headers)).name

    async def start(self, proxy):
        self.first = await self.name_at(proxy)
        return self


async def sessions_on(proxy, path, names):
    """One on each of the named echoes."""
    found = {}
    for _ in range(200):
        session = await Session(path).start(proxy)
        found[session.first] = session
        if found.keys() >= set(names):
            break
    return [found[name] for name in names]
