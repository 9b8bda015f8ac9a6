"""Whether the memory of what lived long has stayed flat."""

from collections import defaultdict
from statistics import median

import psutil

from e2e.soak.schedule import ELDER, RELOADED

KIB = 1024
# In KiB, from the first third of the samples to the last. A whole worker also has its compiled
# code, which may grow to the size that docs/operations.md gives.
_ALLOWED = {
    "Lua": 256,
    "nginx": 1024,
    "worker": 40 * KIB,
    "control": 2048,
    "dict": 64,
    "Redis": 256,
}


class Memory:
    def __init__(self, fewest_samples):
        self._fewest_samples = fewest_samples
        # A name holds its process's id, so a replaced process cannot pass for a flat one.
        self._series = defaultdict(list)
        self._samples = 0

    def note(self, sizes):
        self._samples += 1
        for name, size in sizes.items():
            self._series[name].append(size)

    def trends(self):
        """By name, the typical size early and late."""
        third = max(self._samples // 3, 1)
        return {
            name: (median(it[:third]), median(it[-third:])) for name, it in self._series.items()
        }

    def complaints(self):
        if self._samples < self._fewest_samples:
            return [f"{self._samples} samples of memory are too few to judge"]
        found = []
        for name, (early, late) in self.trends().items():
            if len(self._series[name]) < self._samples:
                found.append(f"{name} did not live through the measurement")
            elif late - early > _ALLOWED[name.split()[0]] * KIB:
                found.append(f"{name} grew by {(late - early) / KIB:,.0f} KiB")
        return found


async def measure(site):
    control = site.control.process.pid
    sizes = {}
    for pid in await site.proxies[ELDER].worker_pids():
        sizes[f"worker {pid}"] = _private(pid)
        sizes[f"nginx heap of worker {pid}"] = _heap(pid)
    sizes[f"control plane {control}"] = _private(control)
    sizes[f"Redis {site.redis.pid}"] = site.redis.client.info("memory")["used_memory"]
    # The second proxy's dicts outlive its killed and reloaded workers.
    for index in (ELDER, RELOADED):
        proxy = site.proxies[index]
        for name, it in (await proxy.status(backends=False))["memory"].items():
            sizes[f"dict {name} of {proxy.process.pid}"] = it["capacity"] - it["free"]
    return sizes


def _private(pid):
    memory = psutil.Process(pid).memory_info()
    return memory.rss - memory.shared


def _heap(pid):
    """That of malloc, which LuaJIT does not use."""
    (heap,) = (it for it in psutil.Process(pid).memory_maps() if it.path == "[heap]")
    return heap.rss
