"""What one request costs the proxy, with few endpoints and with many."""

import asyncio
import os
import re
from statistics import median

from e2e.bench import backends, contenders
from e2e.bench.lab import pinned, program
from e2e.bench.report import Result, Table, Target, new_plot

MOST_RATIO = {16: 1.6, 1000: 1.0}  # by number of endpoints
CONNECTIONS = 32


async def run(lab, quick):
    rounds, round_s = (1, 1) if quick else (5, 2)
    cpus = sorted(os.sched_getaffinity(0))
    assert len(cpus) > 1, "this scenario needs two cores"
    load_cpu, proxy_cpu = cpus[0], cpus[-1]
    endpoints = await backends.instant(lab, max(MOST_RATIO), cpu=load_cpu)

    costs_us = {}
    for size in MOST_RATIO:
        proxies = {
            contender: await contender.start(lab, endpoints[:size], workers=1, cpu=proxy_cpu)
            for contender in contenders.ALL
        }
        for proxy in proxies.values():
            await wrk(proxy.url, 1, load_cpu)  # fills the pools, and lets LuaJIT compile
        # Interleaved, so that a slow spell of the machine falls on everyone.
        for _ in range(rounds):
            for contender, proxy in proxies.items():
                before_s = proxy.cpu_s()
                requests = await wrk(proxy.url, round_s, load_cpu)
                cost_us = (proxy.cpu_s() - before_s) / requests * 1e6
                costs_us.setdefault((contender, size), []).append(cost_us)
        for proxy in proxies.values():
            await proxy.stop()

    def ratio(contender, size):
        baseline = costs_us[contenders.NGINX_LEAST_CONN, size]
        return median(costs_us[contender, size]) / median(baseline)

    def cells(contender, size):
        costs = costs_us[contender, size]
        cost = f"{median(costs):.1f} µs ({min(costs):.1f} to {max(costs):.1f})"
        return [cost, f"{ratio(contender, size):.2f}x"]

    columns = [cell for size in MOST_RATIO for cell in (f"{size:,} endpoints", "Ratio")]
    rows = [
        [contender.name, *(cell for size in MOST_RATIO for cell in cells(contender, size))]
        for contender in contenders.ALL
    ]
    return Result(
        title="CPU per request",
        method=(
            "User and system time of all the proxy's processes (for Fairkeel, also its control "
            "plane and Redis), over the requests answered. The proxy has one worker, pinned to "
            f"one core. wrk, with {CONNECTIONS} connections, and an nginx backend that answers at "
            f"once share another. Median and range of {rounds} interleaved rounds of {round_s} s; "
            "ratios are to nginx least_conn."
        ),
        tables=[Table(["Proxy", *columns], rows)],
        targets=[
            Target(f"Ratio at {size:,} endpoints", ratio(contenders.FAIRKEEL, size), most, "x")
            for size, most in MOST_RATIO.items()
        ],
        plot=plot(costs_us),
    )


async def wrk(url, seconds, cpu):
    """Returns the number of requests answered, all of which must have succeeded."""
    command = [program("wrk"), "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", url]
    process = await asyncio.create_subprocess_exec(
        *pinned(command, cpu), stdout=asyncio.subprocess.PIPE
    )
    output = (await process.communicate())[0].decode()
    assert process.returncode == 0, output
    assert not re.search("Non-2xx|Socket errors", output), output
    return int(re.search(r"(\d+) requests in", output)[1])


def plot(costs_us):
    figure, axes = new_plot("", "CPU per request (µs)")
    width = 0.8 / len(contenders.ALL)
    for index, contender in enumerate(contenders.ALL):
        bars = axes.bar(
            [group - 0.4 + (index + 0.5) * width for group in range(len(MOST_RATIO))],
            [median(costs_us[contender, size]) for size in MOST_RATIO],
            width * 0.9,
            label=contender.name,
            color=contender.colour,
        )
        axes.bar_label(bars, fmt="%.1f")
    axes.set_xticks(range(len(MOST_RATIO)), [f"{size:,} endpoints" for size in MOST_RATIO])
    figure.legend(loc="outside upper center", ncols=len(contenders.ALL), frameon=False)
    return figure
