"""Which certificate a client gets, and how certificates change."""

import asyncio
import os
import re
import ssl
import stat
from dataclasses import replace
from pathlib import Path

import pytest
import trustme

from e2e.harness.control import one_backend
from e2e.harness.ports import free_address
from e2e.harness.process import FAIRKEEL
from e2e.harness.tls import PLACEHOLDER, client_context, issue, presented, run_tls
from e2e.harness.waiting import settles, until
from fairkeel.model.certificates import parse_certificate
from fairkeel.model.config import Config
from fairkeel.model.snapshot import FORMAT, render
from fairkeel.store.snapshots import HASH_KEY, Head

CACHE_SIZE = 1000


async def everywhere(proxy, name):
    """What the workers present: each new connection goes to one of them by chance."""
    return {await presented(proxy, name) for _ in range(12)}


async def warnings(proxy):
    problems = (await proxy.control.status())["config"]["problems"]
    return "\n".join(problem["message"] for problem in problems)


async def test_the_exact_name_wins_then_the_wildcard_then_the_default(lab, tmp_path):
    config = one_backend(await lab.echoes("A"))
    named = [
        issue(tmp_path, "wild", "*.shop.test"),
        issue(tmp_path, "exact", "www.shop.test", key_type=trustme.KeyType.RSA),
        issue(tmp_path, "narrowed", "a.test", "b.test") | {"hosts": ["a.test"]},
    ]
    default = issue(tmp_path, "default", "default.test") | {"default": True}
    proxy = await run_tls(lab, config, certificates=[*named, default])
    expected = {
        "www.shop.test": "exact",
        "WWW.Shop.test.": "exact",
        "api.shop.test": "wild",
        "a.test": "narrowed",
    }
    strangers = ["shop.test", "a.api.shop.test", "b.test", "test", ""]

    async def choices():
        return {name: await presented(proxy, name) for name in [*expected, *strangers]}

    assert await choices() == expected | dict.fromkeys(strangers, "default")
    await proxy.apply(config | {"certificates": named})
    assert await choices() == expected | dict.fromkeys(strangers, PLACEHOLDER)

    for version in (ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3):
        context = client_context()
        context.minimum_version = context.maximum_version = version
        assert await presented(proxy, "www.shop.test", context) == "exact"
        assert await presented(proxy, "api.shop.test", context) == "wild"


async def test_certificates_come_change_and_go_while_a_websocket_stays_open(lab, tmp_path):
    config = one_backend(await lab.echoes("A"))
    shop = issue(tmp_path, "shop", "shop.test")
    proxy = await run_tls(lab, config, certificates=[shop])
    pids = await proxy.worker_pids()
    url, trust = f"wss://{proxy.tls_address}/", client_context()

    async with proxy.session.ws_connect(url, ssl=trust, server_hostname="shop.test") as socket:
        headers = (await socket.receive_json())["headers"]
        assert headers["x-forwarded-proto"] == "https"
        assert headers["x-forwarded-port"] == proxy.tls_address.split(":")[1]

        blog = issue(tmp_path, "blog", "blog.test")
        await proxy.apply(config | {"certificates": [shop, blog]})
        assert await everywhere(proxy, "blog.test") == {"blog"}

        for entry, host in ((blog, "blog.test"), (shop, "shop.test")):
            for kind, path in issue(tmp_path, "renewed", host).items():
                Path(entry[kind]).write_bytes(Path(path).read_bytes())
            await settles(lambda host=host: everywhere(proxy, host), {"renewed"})

        await proxy.apply(config)
        assert await everywhere(proxy, "blog.test") == {PLACEHOLDER}
        await socket.send_str("still here")
        assert await socket.receive_str() == "still here"
    assert await proxy.worker_pids() == pids


async def test_a_first_issuance_and_a_renewal_as_certbot_makes_them(lab, tmp_path):
    archive, live = tmp_path / "archive", tmp_path / "live"
    files = {"cert": "fullchain.pem", "key": "privkey.pem"}

    def point(kind, entry):
        (live / files[kind]).unlink(missing_ok=True)
        (live / files[kind]).symlink_to(os.path.relpath(entry[kind], live))

    relative = {kind: f"../live/{name}" for kind, name in files.items()}
    proxy = await run_tls(lab, one_backend(await lab.echoes("A")), certificates=[relative])
    assert "fullchain.pem: No such file or directory; it is not served" in await warnings(proxy)
    assert (await proxy.request("/.well-known/acme-challenge/x")).status == 200
    assert await presented(proxy, "shop.test") == PLACEHOLDER

    archive.mkdir()
    live.mkdir()
    first, second = (issue(archive, label, "shop.test") for label in ("first", "second"))
    point("key", first)
    point("cert", first)
    await settles(lambda: everywhere(proxy, "shop.test"), {"first"})
    assert await warnings(proxy) == ""

    point("key", second)
    kept = "the key does not belong to the certificate; the last good certificate is kept"
    await settles(lambda: warnings(proxy), kept)
    assert await everywhere(proxy, "shop.test") == {"first"}
    point("cert", second)
    await settles(lambda: everywhere(proxy, "shop.test"), {"second"})
    assert await warnings(proxy) == ""


async def test_more_certificates_than_a_worker_keeps_parsed(lab, tmp_path):
    labels = [f"c{number}" for number in range(CACHE_SIZE + 50)]
    entries = [issue(tmp_path, label, f"{label}.test") for label in labels]
    proxy = await run_tls(lab, one_backend([]), certificates=entries, workers=1)

    for start in [*range(0, len(labels), 50), 0, 50]:
        asked = labels[start : start + 50]
        assert await asyncio.gather(*(presented(proxy, f"{it}.test") for it in asked)) == asked


async def test_certificates_that_do_not_fit_are_refused_and_the_old_ones_stay(lab, tmp_path):
    config = one_backend([])
    proxy = await run_tls(lab, config, "--dict-size", "64k")

    entries = [issue(tmp_path, f"c{number}", f"c{number}.test") for number in range(50)]
    proxy.control.write(config | {"certificates": entries})

    assert "raise --dict-size" in await until(lambda: proxy.problem("snapshot"))
    assert await everywhere(proxy, "shop.test") == {"shop"}


async def test_a_restart_without_redis_serves_the_saved_certificates(lab, tmp_path):
    redis, address = await lab.redis(), free_address()
    config = one_backend([]) | {"certificates": [issue(tmp_path, "shop", "shop.test")]}
    control = lab.control(config, redis.url)
    proxy = await lab.proxy(redis.url, "--listen-tls", address, workers=2)
    proxy.tls_address = address
    control.process.kill()
    redis.kill()

    assert await proxy.process.stop() == 0
    await proxy.up()

    assert await presented(proxy, "shop.test", client_context()) == "shop"


async def test_a_certificate_that_openssl_refuses_fails_only_its_own_hosts(lab, tmp_path):
    good, other = (
        parse_certificate(*(Path(it).read_bytes() for it in issue(tmp_path, name, name).values()))
        for name in ("good.test", "other.test")
    )
    certificates = {"good.test": good, "bad.test": replace(good, key=other.key)}
    snapshot = render(Config((), {}, certificates=certificates))
    redis, address = await lab.redis(), free_address()
    head = Head(FORMAT, 1, snapshot.digest, "test").encode()
    redis.client.hset(HASH_KEY, mapping={"head": head, **snapshot.parts})
    proxy = await lab.proxy(redis.url, "--listen-tls", address, workers=1)
    proxy.tls_address = address

    with pytest.raises((ssl.SSLError, ConnectionError)):
        await presented(proxy, "bad.test")

    assert "for bad.test cannot be used" in await proxy.problem("certificate")
    assert await presented(proxy, "good.test") == "good.test"


@pytest.fixture
def open_umask():
    before = os.umask(0)
    yield
    os.umask(before)


@pytest.mark.usefixtures("open_umask")
async def test_keys_are_only_in_private_files_and_status_shows_the_rest(lab, tmp_path):
    shop, other = (issue(tmp_path, label, f"{label}.test") for label in ("shop", "other"))
    wrong = [shop | {"key": other["key"]}, shop | {"cert": other["key"]}]
    proxy = await run_tls(lab, one_backend([]), certificates=[shop, *wrong])
    await until(lambda: list(proxy.state.rglob("snapshot.json")))

    argv = [*FAIRKEEL, "status", "--admin", proxy.control.address]
    command = lab.process(argv).start()
    assert await command.exited() == 0
    assert re.search(r"shop.test +3000-01-01 .* its names", command.output())
    status = await proxy.control.status()
    (listed,) = status["certificates"]
    assert (listed["hosts"], listed["expires"]) == (["shop.test"], "3000-01-01T00:00:00Z")
    shown = f"{status} {await proxy.status()} {command.output()} {proxy.process.output()}"
    assert "PRIVATE KEY" not in shown
    assert Path(other["key"]).read_text().splitlines()[1] not in shown

    files = [path for path in proxy.state.rglob("*") if path.is_file()]
    holders = [path for path in files if b"PRIVATE KEY" in path.read_bytes()]
    assert {path.suffix for path in holders} == {".aof", ".json", ".pem"}
    assert {stat.S_IMODE(path.stat().st_mode) for path in holders} == {0o600}
    for folder in (proxy.state / "proxy", proxy.state / "redis"):
        assert (stat.S_IMODE(folder.stat().st_mode), folder.stat().st_uid) == (0o700, os.geteuid())
