"""The demo's endpoints, and the configuration that names them."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

from fairkeel.demo.echo import Echo

# Each endpoint's name, and the seconds that a cheap request takes there.
SPEEDS = {"fast": 0.05, "medium": 0.15, "slow": 0.4, "crawling": 1.0}

_HEAD = """\
# Edits apply as you save. Try a weight of 5, or of 0; remove an endpoint; misspell a field.
version: 1
routes:
  - {path: /, backend: demo}
backends:
  demo:
    endpoints:
"""


@asynccontextmanager
async def echo_endpoints() -> AsyncIterator[list[Echo]]:
    echoes = [Echo(name, delay=delay) for name, delay in SPEEDS.items()]
    async with AsyncExitStack() as stack:
        for echo in echoes:
            stack.push_async_callback(echo.close)
            await echo.start()
        yield echoes


def config_text(echoes: Sequence[Echo]) -> str:
    return _HEAD + "".join(
        f'      - {{address: "{echo.address}", weight: 1}}  # {echo.name}\n' for echo in echoes
    )
