import os
import signal

import aiohttp
import psutil

from e2e.harness.client import Client
from e2e.harness.ports import free_address
from e2e.harness.waiting import until


class Proxy(Client):
    """A client of one proxy, which also sees its status and its processes."""

    def __init__(self):
        super().__init__(free_address())
        self.status_address = free_address()
        self.process = None
        self.control = None

    async def page(self, target):
        async with self.session.get(f"http://{self.status_address}{target}") as response:
            return response.status, await response.text()

    async def is_ready(self):
        assert self.process.running, self.process.output()
        try:
            return (await self.page("/readyz"))[0] == 200
        except aiohttp.ClientError:
            return False

    async def up(self):
        self.process.start()
        await until(self.is_ready, timeout=40)
        return self

    async def status(self, backends=True):
        # A worker that a test has just killed may have accepted the connection.
        for tries_left in (2, 1, 0):
            try:
                url = f"http://{self.status_address}/status?backends={int(backends)}"
                async with self.session.get(url) as response:
                    return await response.json()
            except aiohttp.ClientError:
                if not tries_left:
                    raise

    async def problem(self, subject):
        return (await self.status(backends=False))["problems"].get(subject, "")

    async def endpoints(self, backend="api"):
        return (await self.status())["backends"][backend]["endpoints"]

    async def counts(self, echoes, backend="api", field="active"):
        endpoints = await self.endpoints(backend)
        return [endpoints[echo.address][field] for echo in echoes]

    async def version(self):
        """The oldest snapshot that any worker serves."""
        return min(worker["version"] for worker in (await self.status(backends=False))["workers"])

    async def serves_past(self, version):
        async def newer():
            return await self.version() > version

        await until(newer)

    async def apply(self, config):
        """Changes the file, and waits until every worker serves the change."""
        # Not the oldest: a worker that is just starting has none.
        before = (await self.status(backends=False)).get("snapshot", {}).get("version", 0)
        self.control.write(config)
        await self.serves_past(before)

    async def hold(self, count, echoes, tag="held", path="/", **options):
        """Opens held requests one by one, each once the last has reached a backend."""
        tasks = []
        for _ in range(count):
            before = sum(echo.held(tag) for echo in echoes)
            tasks.append(self.begin(f"{path}?hold={tag}", **options))
            await until(lambda before=before: sum(echo.held(tag) for echo in echoes) > before)
        return tasks

    async def worker_pids(self):
        workers = (await self.status(backends=False))["workers"]
        return sorted(
            worker["pid"]
            for worker in workers
            if not worker["draining"] and psutil.pid_exists(worker["pid"])
        )

    def connections_of(self, pid, echoes):
        ports = {echo.port for echo in echoes}
        connections = psutil.Process(pid).net_connections("tcp")
        return sum(1 for each in connections if each.raddr and each.raddr.port in ports)

    def signal_worker(self, pid, number=signal.SIGKILL):
        assert pid in {process.pid for process in self.process.family()}
        os.kill(pid, number)

    async def reload(self):
        """Waits until new workers have taken over from all the old ones."""
        old = set(await self.worker_pids())
        self.process.send(signal.SIGHUP)

        async def replaced():
            new = await self.worker_pids()
            return len(new) >= len(old) and old.isdisjoint(new)

        await until(replaced)
