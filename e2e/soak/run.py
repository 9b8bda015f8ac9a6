"""One soak, from its start to its report. Whatever does not hold raises AssertionError."""

import itertools
import time
from dataclasses import dataclass

from e2e.soak import schedule
from e2e.soak.faults import Faults
from e2e.soak.lua_heap import Scales
from e2e.soak.memory import KIB, Memory, measure
from e2e.soak.rest import comes_to_rest
from e2e.soak.site import Site
from e2e.soak.traffic import Traffic

_LONGEST_S = 30 * 60


@dataclass(frozen=True)
class Goal:
    """Laps go on until it is met. With no seconds there is one, too short to judge memory."""

    seconds: int = 0
    requests: int = 0
    pause_s: float = 0.005  # between a client's requests, on the routes without a limit


class Soak:
    def __init__(self, lab, seed, goal):
        self.lab, self.seed, self.goal = lab, seed, goal
        self.site = Site(lab)
        self.faults = Faults(self.site)
        self.memory, self.lua_heaps = Memory(fewest_samples=12), Memory(fewest_samples=2)
        self.peaks = dict.fromkeys(self.site.meters, 0)
        self.excesses = {name: [] for name in self.site.meters}

    async def run(self):
        print(f"Seed {self.seed}", flush=True)
        await self.site.start()
        self.scales = Scales(self.site.proxies[schedule.ELDER])
        await self.scales.install()
        self.traffic = self.lab.keep(Traffic(self.site.doors, self.seed, self.goal.pause_s))
        self.started = time.monotonic()
        await self.traffic.advances()
        for number in itertools.count():
            if number == schedule.DEADLY_LAPS - 1:
                await self._weigh()
            for faults in schedule.lap(self.seed, number):
                await self._round(faults)
                if number >= schedule.DEADLY_LAPS:
                    self.memory.note(await measure(self.site))
            if self._elapsed() >= self.goal.seconds and self._answered() >= self.goal.requests:
                break
            assert self._elapsed() < _LONGEST_S, f"only {self._answered():,} requests were answered"
        await self._weigh()
        await self.traffic.finish()
        seconds = self._elapsed()
        self._judge(dict.fromkeys(self.site.meters, 0))
        self._report(seconds, await comes_to_rest(self.site))

        for name, meter in self.site.meters.items():
            assert self.peaks[name] >= 0.75 * meter.limit, (
                f"the traffic never pressed on the {name}"
            )
        if self.goal.seconds:
            complaints = self.memory.complaints() + self.lua_heaps.complaints()
            assert not complaints, "; ".join(complaints)

    async def _weigh(self):
        sizes = await self.scales.weigh()
        self.lua_heaps.note({f"Lua heap of worker {pid}": size for pid, size in sizes.items()})

    def _elapsed(self):
        return time.monotonic() - self.started

    def _answered(self):
        return self.traffic.answered.total()

    async def _round(self, faults):
        print(f"{self._elapsed():4.0f} s, {self._answered():,} requests:", flush=True)
        print(*(f"    {fault}" for fault in faults), sep="\n", flush=True)
        self._judge(await self.faults.play(faults))
        await self.traffic.advances()

    def _judge(self, leeway):
        failures = self.traffic.failures
        assert not failures, "\n".join([f"{len(failures)} requests failed:", *failures[:10]])
        for name, meter in self.site.meters.items():
            peak, bound = meter.take_peak(), meter.limit + leeway[name]
            assert peak <= bound, f"the endpoints saw {peak} of the {name}; the bound is {bound}"
            if leeway[name]:
                self.excesses[name].append(f"{peak} of {bound}")
            else:
                self.peaks[name] = max(self.peaks[name], peak)

    def _report(self, seconds, zeros):
        traffic, total = self.traffic, self._answered()
        rows = [
            ("Seed", self.seed),
            ("Answered", f"{total:,} in {seconds:.0f} s, {total / seconds:,.0f} a second"),
            ("By route", _listed(traffic.answered)),
            ("Messages", f"{traffic.messages:,} over WebSockets"),
            ("Faults", _listed(self.faults.done)),
            ("Lost", f"{traffic.killed} in killed workers, {len(traffic.failures)} elsewhere"),
            ("Unread", f"{traffic.repeated} crossed the close of an idle connection"),
        ]
        for name, meter in self.site.meters.items():
            cut = ", ".join(self.excesses[name]) or "the same"
            figures = f"at most {self.peaks[name]} of {meter.limit}; with a proxy cut off, {cut}"
            rows.append((name.capitalize(), figures))
        rows.append(("At rest", f"all {zeros} counts are 0"))
        for name, (early, late) in (self.lua_heaps.trends() | self.memory.trends()).items():
            rows.append(("Memory", f"{name}: {early / KIB:,.0f} KiB, then {late / KIB:,.0f}"))
        print("", *(f"{name:9} {value}" for name, value in rows), sep="\n", flush=True)


def _listed(counter):
    return ", ".join(f"{name} {count:,}" for name, count in sorted(counter.items()))
