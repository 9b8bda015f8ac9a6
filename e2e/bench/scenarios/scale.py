"""How soon an endpoint change serves, and what a worker weighs, in a large configuration."""

import asyncio
import random
import time
from statistics import median

import aiohttp
import psutil
from redis.asyncio import Redis

from e2e.bench import backends
from e2e.bench.report import Result, Table, Target
from fairkeel.store.snapshots import HASH_KEY, STREAM_KEY

WORKERS = 4
PER_BACKEND = 10
POLL_S = 0.002
DEADLINE_S = 60


async def run(lab, quick):
    count, changes = (100, 3) if quick else (1000, 20)
    addresses = await backends.instant(lab, (count + changes) * PER_BACKEND)
    groups = [addresses[i : i + PER_BACKEND] for i in range(0, len(addresses), PER_BACKEND)]
    endpoints = {f"app-{index}": group for index, group in enumerate(groups[:count])}
    file = lab.folder() / "fairkeel.yaml"
    save(file, endpoints)
    url = (await lab.redis()).url
    proxy = await lab.fairkeel("run", "-c", file, "--redis", url, workers=WORKERS)

    publish_ms, serve_ms, shipped = [], [], []
    async with Redis.from_url(url, protocol=2) as redis, aiohttp.ClientSession() as session:
        # Memory is only worth reading once every backend has been used.
        for name, group in endpoints.items():
            await confirm(session, proxy, name, group)
        whole = size(await redis.hgetall(HASH_KEY))
        [(entry_id, _)] = await redis.xrevrange(STREAM_KEY, count=1)
        names = random.Random(1).sample(list(endpoints), changes)
        for name, group in zip(names, groups[count:], strict=True):
            endpoints[name] = group
            old = set((await versions(session, proxy)).values())
            save(file, endpoints)
            saved_ms = time.time() * 1000
            async with asyncio.timeout(DEADLINE_S):
                while not (news := await redis.xread({STREAM_KEY: entry_id}, block=1000)):
                    pass
                [(_, [(entry_id, entry)])] = news
                while old & set((workers := await versions(session, proxy)).values()):
                    await asyncio.sleep(POLL_S)
            written_ms = int(entry_id.split(b"-")[0])  # Redis's clock, which is also ours
            serve_ms.append(time.time() * 1000 - written_ms)
            publish_ms.append(written_ms - saved_ms)
            # An entry with no base makes the proxy fetch everything.
            shipped.append(size(entry) + (0 if entry[b"base"] else whole))
            await confirm(session, proxy, name, group)
    resident_mb = [psutil.Process(pid).memory_info().rss / 1e6 for pid in workers]

    def row(label, values, unit):
        return [label, f"{median(values):,.0f} {unit}", f"{max(values):,.0f} {unit}"]

    rows = [
        row("From saving the file to the write to Redis", publish_ms, "ms"),
        row("From that write until every worker serves it", serve_ms, "ms"),
        row(f"Shipped per change, of a {whole:,} B snapshot", shipped, "B"),
        row("A worker's resident memory, shared pages included", resident_mb, "MB"),
    ]
    return Result(
        title="Changes at scale",
        method=(
            f"{count:,} hosts and backends, {count * PER_BACKEND:,} endpoints and {WORKERS} "
            f"workers. After traffic to every backend, each of {changes} edits of the file "
            f"replaces one backend's endpoints. `/status` is polled every {POLL_S * 1000:.0f} ms "
            "for each worker's version, and requests then confirm that the new endpoints answer."
        ),
        tables=[Table(["", "Median", "Most"], rows)],
        targets=[
            Target("Slowest change, from Redis to every worker", max(serve_ms), 100, " ms"),
            Target("Largest worker", max(resident_mb), 100, " MB"),
        ],
    )


def save(file, endpoints):
    lines = ["version: 1", "routes:"]
    lines += [f"  - {{host: {name}.test, path: /, backend: {name}}}" for name in endpoints]
    lines.append("backends:")
    for name, group in endpoints.items():
        lines += [f"  {name}:", "    endpoints:", *(f"      - {address}" for address in group)]
    draft = file.with_suffix(".draft")
    draft.write_text("\n".join(lines) + "\n")
    draft.replace(file)


def size(fields):
    return sum(len(name) + len(value) for name, value in fields.items())


async def versions(session, proxy):
    async with session.get(f"{proxy.status_url}/status?backends=0") as response:
        workers = (await response.json())["workers"]
    assert len(workers) == WORKERS, workers
    return {worker["pid"]: worker["version"] for worker in workers}


async def confirm(session, proxy, name, group):
    # New connections, so that they spread over the workers.
    headers = {"Host": f"{name}.test", "Connection": "close"}
    for _ in range(WORKERS):
        async with session.get(proxy.url, headers=headers) as response:
            answer = await response.text()
        assert answer in group, f"{name} answered {response.status}: {answer}"
