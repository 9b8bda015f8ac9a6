"""Background work that ends with a block."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from typing import Any

Job = Coroutine[Any, Any, object]


@asynccontextmanager
async def alongside(*jobs: Job) -> AsyncIterator[None]:
    """Runs the jobs while the block does. If one fails, the block ends with its error."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(job) for job in jobs]
            yield
            for task in tasks:
                task.cancel()
    except ExceptionGroup as errors:
        raise errors.exceptions[0]  # noqa: B904 - it keeps its own cause


async def first_of(*jobs: Job) -> None:
    """Runs the jobs until one of them ends, and cancels the others."""
    ended = asyncio.Event()

    async def finish(job: Job) -> None:
        await job
        ended.set()

    async with alongside(*map(finish, jobs)):
        await ended.wait()
