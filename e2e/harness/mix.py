"""A random mix of traffic and faults."""

import asyncio
import contextlib
import random

import psutil

from e2e.harness.control import one_backend
from e2e.harness.waiting import until


class Mix:
    def __init__(self, proxy, echoes, seed):
        self.proxy, self.echoes, self.random = proxy, echoes, random.Random(seed)
        self.tasks = []
        self.changes = 0

    async def request(self):
        target = self.random.choice(
            ["/", "/?delay=0.05", "/?hold=x", "/?hold=x", "/?stream=2&hold=x", "/?drop=1"]
        )
        method = self.random.choice(["GET", "POST"])
        self.tasks += [self.proxy.begin(target, method=method) for _ in range(5)]

    async def websocket(self):
        async def stay():
            async with await self.proxy.websocket():
                await asyncio.Event().wait()

        self.tasks.append(self.proxy.spawn(stay()))

    async def hang_up(self):
        for task in self.random.sample(self.tasks, min(len(self.tasks), 4)):
            task.cancel()
            self.tasks.remove(task)

    async def answer(self):
        self.random.choice(self.echoes).release(count=2)

    async def crash_an_endpoint(self):
        echo = self.random.choice(self.echoes)
        await echo.close()
        await self.request()
        await asyncio.sleep(0.02)
        await echo.start()

    async def change_members(self, members=None):
        self.changes += 1
        members = members or self.random.sample(self.echoes, self.random.randint(1, 4))
        config = one_backend(members, timeouts={"read": f"{600 + self.changes}s"})
        self.proxy.control.write(config)

    async def reload(self):
        await until(self.has_all_workers)
        await self.proxy.reload()

    async def has_all_workers(self):
        return len(await self.proxy.worker_pids()) == 4

    async def kill_a_worker(self):
        # Draining ones too, though they may leave at any moment.
        workers = [each for each in self.proxy.process.family() if is_worker(each)]
        if workers:
            with contextlib.suppress(psutil.NoSuchProcess):
                self.random.choice(workers).kill()

    async def step(self):
        weights = {
            self.request: 40,
            self.websocket: 8,
            self.hang_up: 15,
            self.answer: 20,
            self.crash_an_endpoint: 2,
            self.change_members: 6,
            self.reload: 1,
            self.kill_a_worker: 2,
        }
        (action,) = self.random.choices(list(weights), list(weights.values()))
        await action()
        await asyncio.sleep(0.01)


def is_worker(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return "worker process" in " ".join(process.cmdline())
    return False
