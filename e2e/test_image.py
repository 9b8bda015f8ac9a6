"""The image, alone, under the compose file, and as the chart's pods."""

import asyncio
import contextlib
import gc
import json
import re
import warnings

import aiohttp
import docker
import pytest

from e2e.harness import chart
from e2e.harness.admission import shows
from e2e.harness.budgets import ask
from e2e.harness.client import Client, tally
from e2e.harness.containers import Compose, Containers, address_of, health
from e2e.harness.control import one_backend
from e2e.harness.image import ROOT, build_once, scenario_packages
from e2e.harness.proxy import Proxy
from e2e.harness.waiting import settles, until

pytestmark = pytest.mark.timeout(900)  # The first may have to make Debian and build on it.

CORE = [
    *("counting", "routing", "retries", "admission_order"),
    *("tls", "tls_backends", "tls_clients", "grpc"),
]


@pytest.fixture(scope="module")
def engine():
    with warnings.catch_warnings():
        # The docker package leaves its socket open when it cannot connect.
        warnings.simplefilter("ignore", ResourceWarning)
        try:
            engine = docker.from_env(timeout=300)
        except docker.errors.DockerException as error:
            engine, reason = None, str(error)
        gc.collect()
    if not engine:
        pytest.skip(f"no Docker engine answers: {reason}")
    yield engine
    engine.close()


@pytest.fixture(scope="module")
def image(engine, testrun_uid):
    return build_once(engine, testrun_uid)


@pytest.fixture
def containers(lab, engine, image):
    return lab.keep(Containers(engine, image))


def serving_echo(lab, containers):
    """Starts an echo, and returns the mount of a configuration that leads to it."""
    echo = containers.start(["--listen=0.0.0.0:9001"], entrypoint="python -m fairkeel.demo.echo")
    folder = lab.subfolder("config")
    file = folder / "fairkeel.yaml"
    file.write_text(json.dumps(one_backend([containers.address(echo, 9001)])))
    folder.chmod(0o755)
    file.chmod(0o644)
    return [f"{folder}:/etc/fairkeel:ro"]


async def first_answer(client):
    async def answer():
        with contextlib.suppress(aiohttp.ClientError):
            reply = await client.request()
            return reply.status == 200 and reply

    return await until(answer, timeout=60)


async def becomes_healthy(*containers):
    for container in containers:
        for _ in range(180):  # Each look costs the engine too much for the usual pace.
            if health(container) != "starting":
                break
            await asyncio.sleep(0.5)
        assert health(container) == "healthy", container.attrs["State"]["Health"]


async def test_it_serves_as_a_plain_user_and_drains_at_a_stop(lab, containers):
    environment = {"FAIRKEEL_SHUTDOWN_DELAY": "1h"}
    container = containers.start(volumes=serving_echo(lab, containers), environment=environment)
    await becomes_healthy(container)
    client = lab.keep(Client(containers.address(container, 8080)))
    await first_answer(client)

    owners = container.exec_run(["sh", "-c", "grep -hs ^Uid: /proc/[0-9]*/status"]).output
    assert set(re.findall(rb"\d+", owners)) == {b"10001"}
    tools = "for it in cc gcc make pip pip3 git; do command -v $it; done; python -c 'import pip'"
    assert container.exec_run(["sh", "-c", tools], stderr=False) == (1, b"")

    container.kill("SIGTERM")
    check = container.attrs["Config"]["Healthcheck"]["Test"][1:]
    await until(lambda: b"/readyz does not answer" in container.exec_run(check).output)
    assert (await client.request()).status == 200
    container.kill("SIGTERM")
    assert container.wait()["StatusCode"] == 0


def start_pod(containers, release, component, env, **options):
    pod, container = release.pod(component), release.container(component)
    context = pod["securityContext"]
    # Docker, unlike Kubernetes, opens the low ports unasked.
    sysctls = {"net.ipv4.ip_unprivileged_port_start": "1024"}
    return containers.start(
        container.get("args"),
        entrypoint=container.get("command"),
        environment=env,
        user=f"{context['runAsUser']}:{context['runAsGroup']}",
        sysctls=sysctls | {it["name"]: it["value"] for it in context.get("sysctls", ())},
        **options,
    )


async def test_the_charts_proxy_and_redis_run_on_it(lab, containers):
    release = chart.render()
    env = chart.environment(release.container("proxy"), release.all("Secret"))
    password = env["REDISCLI_AUTH"]
    name = f"{release.one('Service', 'redis')['metadata']['name']}.edge.svc.cluster.local"
    redis = start_pod(containers, release, "redis", {"REDISCLI_AUTH": password}, alias=name)
    is_ready = release.container("redis")["readinessProbe"]["exec"]["command"]
    await until(lambda: redis.exec_run(is_ready).exit_code == 0)
    assert b"NOAUTH" in redis.exec_run(["env", "-u", "REDISCLI_AUTH", *is_ready]).output

    command = ["control", "--config=/etc/fairkeel/fairkeel.yaml"]
    containers.start(command, environment=env, volumes=serving_echo(lab, containers))
    proxy = start_pod(containers, release, "proxy", env)
    reply = await first_answer(lab.keep(Client(containers.address(proxy, 80))))
    assert reply.echo["headers"]["x-forwarded-port"] == "80"
    probes = lab.keep(Client(containers.address(proxy, 10254)))
    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        path = release.container("proxy")[probe]["httpGet"]["path"]

        async def status(path=path):
            return (await probes.request(path)).status

        await settles(status, 200)
    assert password not in json.dumps([redis.top(), proxy.top()])

    redis.exec_run(["redis-cli", "set", "kept", "yes"])
    redis.restart()
    await settles(lambda: redis.exec_run(["redis-cli", "get", "kept"]).output, b"yes\n")

    refused = start_pod(containers, release, "redis", {"REDISCLI_AUTH": "two words"})
    assert refused.wait()["StatusCode"] == 1
    assert b"use only letters" in refused.logs()


async def test_compose_balances_and_a_proxy_cut_off_from_redis_keeps_its_grant(lab, engine, image):
    first, second = proxies = [lab.keep(Proxy()) for _ in range(2)]
    ports = [proxy.address.split(":")[1] for proxy in proxies]
    compose = lab.keep(Compose(engine, image, lab.folder, ports))
    compose.run("up", "--detach", "--no-build")
    parts, traffic, state = (
        compose.containers(),
        compose.network("traffic"),
        compose.network("state"),
    )
    await becomes_healthy(*parts.values())
    for number, proxy in enumerate(proxies, 1):
        proxy.status_address = f"{address_of(parts[f'proxy-{number}'], traffic)}:10254"
        await first_answer(proxy)
    host = address_of(parts["backends"], traffic)
    echoes = [lab.keep(Client(f"{host}:{port}")) for port in (9001, 9002, 9003)]

    async def held():
        return sum([(await echo.request("/_echo")).echo["active"] for echo in echoes])

    async def grants():
        return [(await it.status())["policies"]["api"]["seats"] for it in proxies]

    async def finish(tasks):
        async def are_done():
            for echo in echoes:
                await echo.request("/_echo", method="POST", json={"release": True})
            return all(task.done() for task in tasks)

        await until(are_done)
        return tally(task.result() for task in tasks)

    tasks = ask(first, "/a", 6) + ask(second, "/a", 6)
    await settles(held, 12)
    # Grants move until the control plane has heard of all the demand.
    await until(lambda: b"12 of 12 seats" in parts["control"].exec_run("fairkeel status").output)
    await settles(grants, [6, 6])

    state.disconnect(parts["proxy-1"])
    await until(lambda: first.problem("redis"), timeout=60)
    names = {"echo-0", "echo-1", "echo-2"}
    assert (await finish(tasks)).keys() == names
    tasks = ask(first, "/a", 9)
    await shows(first, policy="api", held=6, waiting=3)
    await settles(held, 6)
    assert (await finish(tasks)).keys() == names

    state.connect(parts["proxy-1"])
    await settles(lambda: first.problem("redis"), "", timeout=60)
    tasks = ask(first, "/a", 9)
    await settles(held, 9)
    assert (await finish(tasks)).keys() == names


async def test_the_core_scenarios_pass_on_it(containers):
    """Only the tests are mounted, so Fairkeel, Python, nginx and Redis are the image's."""
    asked = containers.start(["--version"], entrypoint="python")
    asked.wait()
    packages = scenario_packages(re.search(r"3\.\d+", asked.logs().decode())[0])
    mounts = [f"{ROOT / it}:/suite/{it}:ro" for it in ("e2e", "conftest.py", "pyproject.toml")]
    container = containers.start(
        ["-q", "--tb=short", "-p", "no:cacheprovider", *(f"e2e/test_{name}.py" for name in CORE)],
        entrypoint="python -m pytest",
        working_dir="/suite",
        volumes=[*mounts, f"{packages}:/packages:ro"],
        tmpfs={"/tmp": ""},
        environment={"PYTHONPATH": "/packages", "CI": "true", "FAIRKEEL_LISTEN": ""},
        healthcheck={"test": ["NONE"]},
        sysctls={"net.ipv6.conf.all.disable_ipv6": "0"},  # for ::1
        init=True,
    )
    assert container.wait(timeout=800)["StatusCode"] == 0, container.logs().decode()[-20000:]
