import asyncio


async def gather(coroutines):
    """Unlike asyncio's, it lets none run on after a failure, to start servers that nobody stops."""
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(coroutine) for coroutine in coroutines]
    return [task.result() for task in tasks]
