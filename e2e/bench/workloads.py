"""The workload of uneven requests, which several scenarios play at different sizes."""

from dataclasses import dataclass

from e2e.bench import backends, load

SLOW_SHARE = 0.1
SLOW_FACTOR = 11


@dataclass(frozen=True)
class Uneven:
    endpoints: int
    mean_s: float
    busy: float = 0.8

    @property
    def fast_s(self):
        return self.mean_s / (1 - SLOW_SHARE + SLOW_SHARE * SLOW_FACTOR)

    @property
    def rate_per_s(self):
        return self.busy * self.endpoints / self.mean_s

    async def start(self, lab):
        return await backends.slow(lab, self.endpoints, slots=1)

    def draw_target(self, rng):
        return f"/?delay={self.fast_s * (SLOW_FACTOR if rng.random() < SLOW_SHARE else 1):.4f}"

    def schedule(self, duration_s):
        return load.poisson(self.rate_per_s, duration_s, seed=1, target=self.draw_target)

    def __str__(self):
        return (
            f"{self.endpoints} endpoints serve one request at a time each, at {self.busy:.0%} "
            f"load. A request takes {self.fast_s * 1000:,.0f} ms, or, for {SLOW_SHARE:.0%} of "
            f"them, {self.fast_s * SLOW_FACTOR * 1000:,.0f} ms."
        )


TAIL = Uneven(endpoints=16, mean_s=0.040)
