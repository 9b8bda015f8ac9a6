"""What a release stored opens whole. A sample is never edited: a new format gets a new folder."""

import json
import shutil
from pathlib import Path

import pytest

from e2e.harness.budgets import figures
from e2e.harness.ports import free_address
from e2e.harness.waiting import settles

SAMPLES = sorted((Path(__file__).parent / "stored").iterdir())
pytestmark = pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)


async def serves_the_sample(proxy):
    async def limits():
        policies = (await proxy.status())["policies"]
        video = policies.get("uses/video", {}).get("backends", {}).get("video", {})
        return policies.get("shop", {}).get("seats"), video.get("granted")

    await settles(limits, (40, 5))
    weights = {address: it["weight"] for address, it in (await proxy.endpoints()).items()}
    assert weights == {"127.0.0.1:1": 7, "127.0.0.1:2": 2}
    reply = await proxy.request("/export", host="shop.example.com")
    assert reply.headers["X-Fairkeel-Priority-Level"] == "batch"


async def test_a_proxy_starts_from_its_state_folder_without_redis(lab, sample):
    proxy = lab.new_proxy("proxy", "--redis", f"redis://{free_address()}", workers=1)
    saved = proxy.state / "proxy" / "work" / "saved"
    saved.mkdir(parents=True)
    (proxy.state / "format").write_text(f"{sample.name}\n")
    for path in sample.glob("snapshot.json*"):
        shutil.copy(path, saved)

    await serves_the_sample(await proxy.up())


async def test_a_fleet_starts_from_redis_with_what_was_set_at_run_time(lab, sample):
    redis = await lab.redis()
    for key, value in json.loads((sample / "redis.json").read_text()).items():
        if isinstance(value, dict):
            redis.client.hset(key, mapping=value)
        else:
            redis.client.set(key, value)

    control = lab.control((sample / "fairkeel.yaml").read_text(), redis.url)

    await serves_the_sample(await lab.proxy(redis.url, workers=1))
    await figures(control, "budgets", "wan", limit=50)
