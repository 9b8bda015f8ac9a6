"""Which faults happen, to whom and when. It follows from the seed alone."""

import random
from dataclasses import dataclass

from e2e.soak.site import CHURNING

# Memory can be judged only in what lives long. So the workers of the first proxy are left alone,
# and only the last is restarted. After the first laps, Redis and the control plane are spared too.
ELDER, RELOADED, RESTARTED = 0, 1, 2
DEADLY_LAPS = 3
_DEADLY = ("redis_killed", "redis_emptied", "control_plane_killed")
_ALWAYS = ("redis_frozen", "cut_off", "damage_in_redis", "damage_on_disk")


@dataclass(frozen=True)
class Fault:
    kind: str  # a method of Faults
    at_s: float = 0
    arguments: tuple = ()

    def __str__(self):
        return f"{self.kind}({', '.join(map(str, self.arguments))}) at {self.at_s} s"


def lap(seed, number):
    """About a minute of rounds. In each, one fault lasts, and smaller ones fall within it."""
    chance = random.Random(f"{seed} {number}")
    kinds = [*_ALWAYS, *(_DEADLY if number < DEADLY_LAPS else ["control_plane_frozen"])]
    chance.shuffle(kinds)
    return [_round(kind, chance) for kind in kinds]


def _round(kind, chance):
    # Past 3 s, leases and reports lapse.
    seconds = round(chance.uniform(2, 6), 1)

    def within(kind, *arguments):
        return Fault(kind, round(chance.uniform(0, seconds), 1), arguments)

    killed, reloaded = chance.sample([RELOADED, RESTARTED], 2)
    smaller = [within("endpoint_replaced", name, chance.randrange(100)) for name in CHURNING]
    victim = chance.choice(["leader", "busiest"])
    if kind == "damage_on_disk":
        arguments = (RESTARTED + 1, chance.choice(["truncated", "altered"]))
        smaller.append(within("worker_killed", RELOADED + 1, victim))
    else:
        arguments = (seconds, chance.randint(1, 3)) if kind == "cut_off" else (seconds,)
        smaller += [within("worker_killed", killed + 1, victim), within("reload", reloaded + 1)]
    return [Fault(kind, 0, arguments), *sorted(smaller, key=lambda fault: fault.at_s)]
