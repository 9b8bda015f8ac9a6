"""The demo's endpoints, and the configuration that names them."""

import json
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

from fairkeel.demo.echo import Echo

Pools = Mapping[str, Sequence[Echo]]

# How many endpoints, the seconds that a request takes there, and how many each serves at once.
# Counts are by address, so the sides of a comparison have endpoints of their own.
_POOLS = {
    "round-robin": (4, 0.02, 1),
    "least-connections": (4, 0.02, 1),
    "no-ejection": (3, 0.3, 0),
    "ejection": (3, 0.3, 0),
    "first-come": (1, 0.2, 0),
    "fair": (1, 0.2, 0),
    "video": (1, 1.0, 0),
    "images": (1, 1.0, 0),
}

_CONFIG = """\
# Edits apply as you save. Try another algorithm, more seats or a lower limit; misspell a field.
version: 1
routes:
  - {path: /, backend: least-connections}
  - {path: /round-robin, backend: round-robin}
  - {path: /no-ejection, backend: no-ejection}
  - {path: /ejection, backend: ejection}
  - {path: /first-come, backend: first-come}
  - {path: /fair, backend: fair}
  - {path: /video, backend: video}
  - {path: /images, backend: images}
flowPolicies:
  first-come: {seats: 4}
  fair: {seats: 4, fairBy: "header:X-Tenant", showFlowKeys: true}
budgets:
  link: {limit: 100}
backends:
  round-robin:
    algorithm: round_robin
    endpoints: %(round-robin)s
  least-connections:
    endpoints: %(least-connections)s
  no-ejection:
    outlierEjection: {enabled: false}
    endpoints: %(no-ejection)s
  ejection:
    outlierEjection: {maxTime: 6s}  # so that the endpoint is back soon after it heals
    endpoints: %(ejection)s
  first-come:
    flowPolicy: first-come
    endpoints: %(first-come)s
  fair:
    flowPolicy: fair
    endpoints: %(fair)s
  video:
    uses: {link: 10}
    endpoints: %(video)s
  images:
    uses: {link: 5}
    endpoints: %(images)s
"""


@asynccontextmanager
async def echo_endpoints() -> AsyncIterator[Pools]:
    pools = {
        name: [Echo(f"{name}-{n + 1}", delay=delay, slots=slots) for n in range(count)]
        for name, (count, delay, slots) in _POOLS.items()
    }
    async with AsyncExitStack() as stack:
        for pool in pools.values():
            for echo in pool:
                stack.push_async_callback(echo.close)
                await echo.start()
        yield pools


def config_text(pools: Pools) -> str:
    return _CONFIG % {name: json.dumps([it.address for it in pool]) for name, pool in pools.items()}
