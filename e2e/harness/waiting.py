import asyncio
import inspect
import time


async def _poll(probe, accept, timeout):
    deadline = time.monotonic() + timeout
    while True:
        value = probe()
        if inspect.isawaitable(value):
            value = await value
        if accept(value) or time.monotonic() > deadline:
            return value
        await asyncio.sleep(0.02)


async def until(probe, timeout=40):
    """Waits until `probe()` is true, and returns its value."""
    value = await _poll(probe, bool, timeout)
    assert value, f"still {value!r} after {timeout} s"
    return value


async def settles(probe, expected, timeout=40):
    """Waits until `probe()` equals `expected`."""
    value = await _poll(probe, lambda seen: seen == expected, timeout)
    assert value == expected, f"after {timeout} s: {value!r}, not {expected!r}"
