"""What a long queue costs the scheduler, in time and in memory."""

from pathlib import Path
from statistics import median

from e2e.bench import cost
from e2e.bench.lab import output_of, program
from e2e.bench.report import Result, Table, Target

DRIVER = Path(__file__).parents[1] / "dispatch.lua"
LUA_ROOT = Path(__file__).parents[3] / "lua"
SHORT, LONG = (100, 50), (10_000, 5_000)  # waiters and flows
SEATS = 16
STEPS = 100_000


async def run(lab, quick):
    rounds = 3 if quick else 5
    readings = {SHORT: [], LONG: []}
    for _ in range(rounds):
        for queue, seen in readings.items():
            seen.append(await drive(*queue))
    costs_us = {queue: [reading[0] for reading in seen] for queue, seen in readings.items()}
    memory = {
        queue: [median(reading[index] for reading in seen) for index in (1, 2, 3)]
        for queue, seen in readings.items()
    }
    ratios = {queue: cost.ratios(costs, costs_us[SHORT]) for queue, costs in costs_us.items()}
    rows = [
        [
            "{:,} waiters in {:,} flows".format(*queue),
            cost.spread(costs_us[queue], 2, " µs"),
            f"{median(ratios[queue]):.2f}x",
            *(f"{size / 1000:,.0f} kB" for size in memory[queue]),
        ]
        for queue in readings
    ]
    full, _, idle = memory[LONG]
    columns = ["Queue", "Dispatch", "Ratio", "Memory, full", "No waiters", "Idle"]
    return Result(
        title="Long queues",
        method=(
            f"The scheduler alone, under `luajit`, with one level of {SEATS} seats and one flow "
            "key; the messages between workers are not included. A dispatch ends a request, "
            "grants its seat, and queues a new request in its flow. Median and range of the CPU "
            f"time in {rounds} interleaved processes, each with {STEPS:,} dispatches after a "
            "warm-up. Memory is the growth of Lua's heap after full collections: with the queue "
            "full, once it is empty but every seat is still held, and once all requests have "
            "ended. The ratio is to the short queue, since no peer has such a scheduler."
        ),
        tables=[Table(columns, rows)],
        targets=[
            Target("Dispatch from the long queue, over the short", median(ratios[LONG]), 2, "x"),
            Target("The long queue's memory that is left when idle", 100 * idle / full, 5, "%"),
        ],
    )


async def drive(waiters, flows):
    search = f"package.path = [[{LUA_ROOT}/?.lua]]"
    output = await output_of(
        [program("luajit"), "-e", search, DRIVER, waiters, flows, SEATS, STEPS]
    )
    return [float(word) for word in output.split()]
