"""Leaves asyncio tasks waiting, and one running."""

import asyncio


async def query():
    await asyncio.sleep(1000)


async def fetch():
    await query()


async def rows():
    yield await asyncio.Event().wait()


async def stream():
    async for _ in rows():
        pass


async def spin():
    print("ready", flush=True)
    while True:
        pass


async def main():
    tasks = [asyncio.create_task(fetch()) for _ in range(50)]
    tasks.append(asyncio.create_task(stream(), name="Task-streamer"))
    tasks.append(asyncio.tasks._PyTask(query(), name="in Python"))
    finished = asyncio.create_task(asyncio.sleep(0))
    await finished
    await asyncio.create_task(spin())


asyncio.run(main())
