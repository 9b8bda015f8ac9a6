"""Measures CPU per request, under wrk."""

import os
import re
from dataclasses import dataclass
from statistics import median

from e2e.bench.lab import output_of, program

CONNECTIONS = 32
LOAD_CPU, PROXY_CPU = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))


@dataclass
class Meter:
    url: str
    servers: list  # whose CPU time is charged

    def cpu_s(self):
        times = [process.cpu_times() for server in self.servers for process in server.family()]
        return sum(time.user + time.system for time in times)

    async def cost_us(self, seconds):
        before_s = self.cpu_s()
        requests = await _wrk(self.url, seconds)
        return (self.cpu_s() - before_s) / requests * 1e6


def ratios(costs, baseline):
    """Round by round, since the machine's speed drifts."""
    return [cost / base for cost, base in zip(costs, baseline, strict=True)]


def spread(values, digits, unit):
    return (
        f"{median(values):.{digits}f}{unit} ({min(values):.{digits}f} to {max(values):.{digits}f})"
    )


async def _wrk(url, seconds):
    """Returns the number of requests answered, all of which must have succeeded."""
    command = [program("wrk"), "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", url]
    output = await output_of(command, cpu=LOAD_CPU)
    assert not re.search("Non-2xx|Socket errors", output), output
    return int(re.search(r"(\d+) requests in", output)[1])
