"""After any mix of traffic and faults, the counts are the backends' own."""

import asyncio

import aiohttp
import pytest

from e2e.harness.control import one_backend
from e2e.harness.mix import Mix
from e2e.harness.waiting import settles


@pytest.mark.parametrize("seed", [1, 2])
async def test_counts_equal_the_backends_own(lab, seed):
    echoes = await lab.echoes(5)
    proxy = await lab.run(one_backend(echoes))
    mix = Mix(proxy, echoes, seed)

    async def agree():
        endpoints = await proxy.endpoints()
        counts = [endpoints.get(echo.address, {}).get("active") for echo in echoes]
        return [(count, echo.active) for count, echo in zip(counts, echoes, strict=True)]

    async def disagreements():
        return [pair for pair in await agree() if pair[0] != pair[1]]

    for _ in range(2):
        for _ in range(250):
            await mix.step()
        await mix.change_members(echoes)
        await settles(disagreements, [])
        await proxy.hold(5, echoes, tag="last")
        await settles(disagreements, [])

    for task in mix.tasks:
        task.cancel()
    ends = await asyncio.gather(*mix.tasks, return_exceptions=True)
    assert not [end for end in ends if type(end) is aiohttp.ClientConnectorError]
    for echo in echoes:
        echo.release()
    await settles(agree, [(0, 0)] * 5)
