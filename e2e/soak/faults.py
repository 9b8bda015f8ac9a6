"""Each fault is done, shown to have struck, and undone. Proxies are numbered from 1."""

import asyncio
import contextlib
import json
import signal
import time
from collections import Counter

import psutil

from e2e.harness.budgets import budgets_of
from e2e.harness.waiting import settles, until
from e2e.soak.sockets import connections_on, sockets_of

_SNAPSHOT = "fairkeel:snapshot"
_NO_ROUTES = '{"routes":[]}'


class Faults:
    def __init__(self, site):
        self.site = site
        self.done = Counter()
        self._leeway = {}

    async def play(self, faults):
        """Returns by how much each limit may have been passed, once it no longer may."""
        self._leeway = dict.fromkeys(self.site.meters, 0)
        async with asyncio.TaskGroup() as group:
            for fault in faults:
                group.create_task(self._strike(fault))
        await self.site.is_whole()
        return self._leeway

    async def _strike(self, fault):
        await asyncio.sleep(fault.at_s)
        await getattr(self, fault.kind)(*fault.arguments)
        self.done[fault.kind] += 1

    async def redis_killed(self, seconds):
        self.site.redis.kill()
        await asyncio.sleep(seconds)
        await self.site.redis.up()

    async def redis_emptied(self, seconds):
        # The second time, it may be half refilled.
        self.site.redis.client.flushall()
        await asyncio.sleep(seconds)
        self.site.redis.client.flushall()

    async def redis_frozen(self, seconds):
        with _frozen(self.site.redis):
            await asyncio.sleep(seconds)

    async def control_plane_killed(self, seconds):
        control = self.site.control
        control.process.kill()
        await asyncio.sleep(seconds)
        control.process.start()
        await until(lambda: budgets_of(control))

    async def control_plane_frozen(self, seconds):
        with _frozen(self.site.control.process):
            await asyncio.sleep(seconds)

    async def cut_off(self, seconds, number):
        """The one case in which docs/operations.md lets a limit be passed: by its grant."""
        site, index = self.site, number - 1
        with _frozen(site.relays[index].process):
            await settles(site.holders, 2)
            await asyncio.sleep(seconds / 2)
            epoch, self._leeway = site.grant(index)
        await until(lambda: site.grant(index)[0] > epoch)
        await site.is_whole()
        # What it admitted under the old grant is not interrupted.
        for meter in site.meters.values():
            running = set(meter.visits)
            await until(lambda meter=meter, running=running: running.isdisjoint(meter.visits))

    async def damage_in_redis(self, seconds):
        redis = self.site.redis.client

        async def is_refused():
            # Not just once: a write of the control plane's may have been under way.
            head, routes = redis.hmget(_SNAPSHOT, "head", "routes")
            if routes != _NO_ROUTES or json.loads(head) not in forged:
                forged.append(json.loads(head) | {"version": json.loads(head)["version"] + 1})
                redis.hset(
                    _SNAPSHOT, mapping={"head": json.dumps(forged[-1]), "routes": _NO_ROUTES}
                )
            return all([await proxy.problem("snapshot") for proxy in self.site.proxies])

        forged = []
        # Or it would mend the damage before a proxy had read it.
        with _frozen(self.site.control.process):
            await asyncio.gather(until(is_refused), asyncio.sleep(seconds))

    async def damage_on_disk(self, number, how):
        site, index = self.site, number - 1
        proxy, door, saved = site.proxies[index], site.doors[index], site.saved(index)
        # As a load balancer would. Requests that are open then are the proxy's to finish.
        door.is_open = False
        await until(lambda: all(it.answers for it in door.connections.values()))
        door.reloads_begun += 1
        assert await proxy.process.stop() == 0
        door.reloads_ended += 1

        text = saved.read_text()
        altered = text.replace("127.0.0.1", "127.0.0.9")
        saved.write_text(text[: len(text) // 2] if how == "truncated" else altered)
        before = proxy.process.output().count("ignoring ")
        await proxy.up()
        door.is_open = True
        assert proxy.process.output().count("ignoring ") > before, "the damage went unnoticed"

    async def endpoint_replaced(self, name, place):
        await self.site.replace_an_endpoint(name, place)

    async def reload(self, number):
        door = self.site.doors[number - 1]
        door.reloads_begun += 1
        await self.site.proxies[number - 1].reload()
        door.reloads_ended += 1

    async def worker_killed(self, number, which):
        site, index = self.site, number - 1
        proxy, door = site.proxies[index], site.doors[index]
        # Only the leader talks to Redis. While none can, any worker will do.
        port = site.relays[index].port if which == "leader" else door.port
        pids, known = await proxy.worker_pids(), connections_on(port)
        pid = max(pids, key=lambda it: len(known.keys() & sockets_of(it)))

        # Stopped, it can accept no more, so its sockets are exactly those that die with it.
        # Nothing is awaited meanwhile: a long stop would be another fault.
        proxy.signal_worker(pid, signal.SIGSTOP)
        _wait_until_stopped(pid)
        # The kernel's list can skip a line while other connections come and go.
        clients = connections_on(door.port) | connections_on(door.port)
        for name in clients.keys() & sockets_of(pid):
            if connection := door.connections.get(clients[name]):
                connection.was_in_killed_worker = True
        proxy.signal_worker(pid)

        async def is_forgotten():
            listed = (await proxy.status(backends=False))["workers"]
            return pid not in [it["pid"] for it in listed]

        await until(is_forgotten)


def _wait_until_stopped(pid):
    process, deadline = psutil.Process(pid), time.monotonic() + 10
    while process.status() != psutil.STATUS_STOPPED:
        assert time.monotonic() < deadline, f"worker {pid} does not stop"
        time.sleep(0.001)


@contextlib.contextmanager
def _frozen(process):
    process.send(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send(signal.SIGCONT)
