"""What a fleet of real proxies costs its Redis, and how large a fleet that allows."""

import asyncio
import math
import time

from e2e.bench import backends, contenders, figures, load
from e2e.bench.report import Result, Table

SIZES = (4, 40)
ENDPOINTS = (32, 320)
RATE_PER_PROXY = 20
SERVICE_S = 0.5
SETTLE_S = 1.5
CORE_SHARE = 0.5


async def run(lab, quick):
    window_s = 1 if quick else 3
    endpoints = await backends.slow(lab, max(ENDPOINTS), delay_s=SERVICE_S)
    redis = await lab.redis()
    config = {
        "version": 1,
        "routes": [{"path": f"/{count}", "backend": f"of-{count}"} for count in ENDPOINTS],
        "backends": {f"of-{count}": {"endpoints": endpoints[:count]} for count in ENDPOINTS},
    }
    proxies, rates = [await contenders.run_config(lab, config, redis, workers=1)], {}
    for size in SIZES:
        proxies += await contenders.join(lab, redis, size - len(proxies), workers=1)
        for count in (0, *ENDPOINTS):
            urls = [f"{proxy.url}/{count}" for proxy in proxies if count]
            rates[size, count] = await measure(redis, urls, window_s)

    rows = [
        [
            f"{size} proxies, " + (f"busy, {count} endpoints" if count else "idle"),
            f"{rate['reports']:,.0f}",
            f"{rate['commands']:,.0f}",
            f"{rate['bytes_in'] / 1000:,.1f} kB",
            f"{rate['bytes_out'] / 1000:,.1f} kB",
            f"{rate['cpu_s']:.1%}",
        ]
        for (size, count), rate in rates.items()
    ]
    return Result(
        title="Load on Redis",
        method=(
            "Real proxies with one worker each, and one control plane, share a Redis. A busy "
            f"proxy gets {RATE_PER_PROXY} requests a second that last {SERVICE_S * 1000:.0f} ms, "
            "which keeps it reporting at nearly its highest rate. The figures are per second, "
            f"from Redis's `INFO` over {window_s} s. Commands include those that the report "
            "script runs inside Redis. The peers share nothing, so there is no ratio, and there "
            f"is no target. The fleet sizes are extrapolated from {max(SIZES)} proxies. Each "
            "report handles the list of all proxies, so the truth lies between the two columns."
        ),
        tables=[
            Table(["Fleet", "Reports", "Commands", "In", "Out", "Of one core"], rows),
            fleet_sizes(rates),
        ],
    )


def fleet_sizes(rates):
    size, rows = max(SIZES), []
    for count in ENDPOINTS:
        room = CORE_SHARE / rates[size, count]["cpu_s"]
        sizes = (size * math.sqrt(room), size * room)
        rows.append([f"{count} endpoints", *(f"{round(each, -1):,.0f}" for each in sizes)])
    columns = ["If cost grows with the square", "If it grows linearly"]
    return Table([f"Busy proxies that take {CORE_SHARE:.0%} of a core", *columns], rows)


async def measure(redis, urls, window_s):
    """Redis's counters per second, while each of `urls` is kept busy."""

    async def watch():
        await asyncio.sleep(SETTLE_S)
        # Two readings in a row show what a reading itself costs.
        first, before = counters(redis), counters(redis)
        await asyncio.sleep(window_s)
        after = counters(redis)
        used = {name: after[name] - 2 * before[name] + first[name] for name in after}
        return {name: amount / used["s"] for name, amount in used.items()}

    schedule = load.poisson(RATE_PER_PROXY * len(urls), SETTLE_S + window_s, seed=1) if urls else []
    rates, outcomes = await load.together(watch(), load.play(schedule, urls))
    figures.require_success(outcomes)
    return rates


def counters(redis):
    info = redis.client.info("all")
    return {
        "s": time.monotonic(),
        "reports": info["cmdstat_evalsha"]["calls"],
        "commands": info["total_commands_processed"],
        "bytes_in": info["total_net_input_bytes"],
        "bytes_out": info["total_net_output_bytes"],
        "cpu_s": info["used_cpu_user"] + info["used_cpu_sys"],
    }
