"""One lap of `make soak`, and the parts of its verdict that one lap does not reach."""

import pytest

from e2e.soak.memory import KIB, Memory
from e2e.soak.run import Goal, Soak


@pytest.mark.timeout(400)
async def test_every_fault_spares_requests_limits_and_counts(lab):
    # With less traffic, which leaves the cores to the scenarios beside it.
    soak = Soak(lab, seed=1, goal=Goal(pause_s=0.1))

    await soak.run()

    assert set(soak.faults.done) == {
        "redis_killed",
        "redis_emptied",
        "redis_frozen",
        "control_plane_killed",
        "worker_killed",
        "reload",
        "cut_off",
        "endpoint_replaced",
        "damage_in_redis",
        "damage_on_disk",
    }
    assert soak.traffic.killed > 0


def test_memory_is_flat_only_if_it_lived_long_and_did_not_grow():
    memory = Memory(fewest_samples=12)
    assert memory.complaints() == ["0 samples of memory are too few to judge"]

    for step in range(30):
        spike = 9000 * KIB if step == 29 else 0
        replaced = "nginx 3" if step < 15 else "nginx 4"
        memory.note({"nginx 1": spike, "nginx 2": step * 100 * KIB, replaced: 0})

    assert memory.complaints() == [
        "nginx 2 grew by 2,000 KiB",
        "nginx 3 did not live through the measurement",
        "nginx 4 did not live through the measurement",
    ]
