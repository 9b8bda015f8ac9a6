"""How the Kubernetes controller starts, and how soon a change serves, in a large cluster."""

import asyncio
import itertools
import re
import time
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from statistics import median

from e2e.bench.report import Result, Table, Target
from e2e.bench.tasks import gather
from e2e.harness import manifests, tls
from e2e.harness.client import Client
from e2e.harness.cluster import Cluster, path_of
from e2e.harness.pods import ADDRESSES, PodNetwork
from e2e.harness.ports import free_address
from e2e.harness.process import FAIRKEEL
from e2e.harness.stage import answer

WORKERS = 2
PER_NAMESPACE = 50
PER_SERVICE = 3
TLS_EVERY = 5
CHURN_PER_S = 200
WRITERS = 16
# On new connections, so that every worker has had one.
ANSWERS_IN_A_ROW = 8
POLL_S = 0.005
DEADLINE_S = 30


async def run(lab, quick):
    sizes, changes = ((100, 200), 3) if quick else ((500, 5000), 10)
    async with AsyncExitStack() as stack:

        def keep(closable):
            stack.push_async_callback(closable.close)
            return closable

        cluster, network = await keep(Cluster(lab.folder())).up(), keep(PodNetwork(lab.folder()))
        api, pods = keep(cluster.api()), [keep(await network.pod(name)) for name in "ab"]
        apps = Apps(api, network, lab.folder())
        columns = []
        for size in sizes:
            await apps.grow_to(size)
            async with lab.part() as part:
                columns.append(await measure(part, cluster, apps, pods, changes))

    start_s, peak_mb, quiet, endpoints, routes = zip(*columns, strict=True)

    def latencies(label, runs):
        return [label, *(f"{median(ms):.0f} ms, {max(ms):.0f} ms" for ms, _ in runs)]

    def rates(runs):
        return ["... changes a second, as achieved", *(f"{rate:.0f}" for _, rate in runs)]

    rows = [
        ["From the start until the proxy is ready", *(f"{it:.1f} s" for it in start_s)],
        ["The control plane's peak memory", *(f"{it:.0f} MB" for it in peak_mb)],
        latencies("An EndpointSlice change serves (median, most)", quiet),
        latencies("While another namespace changes EndpointSlices", endpoints),
        rates(endpoints),
        latencies("While another namespace changes Ingresses", routes),
        rates(routes),
    ]
    growth, large = sizes[1] / sizes[0], f"{sizes[1]:,} Ingresses"
    return Result(
        title="Kubernetes at scale",
        method=(
            f"A real API server on the same machine, one control plane, and a proxy with {WORKERS} "
            f"workers. Each Ingress has its own host, Service and {PER_SERVICE} endpoints, and one "
            f"in {TLS_EVERY} its own certificate. Each of {changes} changes replaces a Service's "
            "pod, and is timed from the API server's answer until requests reach only the new pod. "
            f"The other namespace aims at {CHURN_PER_S} changes a second."
        ),
        tables=[Table(["Ingresses", *(f"{size:,}" for size in sizes)], rows)],
        targets=[
            Target(f"Start, at {large}", start_s[1], 30, " s"),
            Target(f"Memory, at {large}", peak_mb[1], 400, " MB"),
            Target("Growth of the start", start_s[1] / start_s[0], growth, "x"),
            Target("Growth of the memory", peak_mb[1] / peak_mb[0], growth, "x"),
            Target("Slowest change", max(quiet[1][0]), 250, " ms"),
            Target("Slowest change, amid others", max(endpoints[1][0] + routes[1][0]), 250, " ms"),
        ],
    )


async def measure(lab, cluster, apps, pods, changes):
    url, admin = (await lab.redis()).url, free_address()
    command = ["env", f"KUBECONFIG={cluster.kubeconfig()}", *FAIRKEEL, "control", "--kubernetes"]
    started = time.monotonic()
    control, proxy = await gather(
        [
            lab.serve([*command, f"--redis={url}", f"--admin={admin}"], admin),
            lab.fairkeel("proxy", "--redis", url, workers=WORKERS),
        ]
    )
    start_s, runs = time.monotonic() - started, []
    client = Client(proxy.url.removeprefix("http://"))
    async with client.session:
        for churn in (None, apps.slice_of, apps.ingress_of):
            async with churning(apps.api, churn) as rate:
                took = [await replace_pod(apps, client, pods, i) for i in range(changes)]
                runs.append((took, rate()))
    peak_kb = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{control.pid}/status").read_text())[1]
    return start_s, int(peak_kb) * 1024 / 1e6, *runs


class Apps:
    """Numbered. Those of the first namespace churn, and those of the second are timed."""

    def __init__(self, api, network, folder):
        self.api, self._network, self._folder = api, network, folder
        self._count = 0

    def place(self, index):
        return f"app-{index}", f"team-{index // PER_NAMESPACE}"

    def slice_of(self, index, revision=0):
        name, ns = self.place(index)
        hosts = [self._network.host(2 + (index + i) % ADDRESSES) for i in range(PER_SERVICE)]
        return manifests.endpoint_slice(name, hosts, ns, ports={"http": 10000 + index + revision})

    def ingress_of(self, index, revision=0):
        name, ns = self.place(index)
        secrets = {} if index % TLS_EVERY else {name: [f"{name}.test"]}
        routes = {f"{name}.test/{revision or ''}": name}
        plain = manifests.nginx(ssl_redirect="false")  # It is timed over http.
        return manifests.ingress(name, routes, ns, tls=secrets, annotations=plain)

    async def grow_to(self, count):
        indexes, self._count = range(self._count, count), count
        await self._create(map(manifests.namespace, {self.place(it)[1] for it in indexes}))
        await self._create(each for index in indexes for each in self._objects(index))

    def _objects(self, index):
        name, ns = self.place(index)
        yield manifests.service(name, ns, clusterIP="None")
        yield self.slice_of(index)
        yield self.ingress_of(index)
        if not index % TLS_EVERY:
            yield manifests.tls_secret(name, tls.issue(self._folder, name, f"{name}.test"), ns)

    async def _create(self, objects):
        async def work():
            for each in objects:
                await self.api.call("POST", path_of(each).rpartition("/")[0], each)

        await gather(work() for _ in range(WRITERS))


async def replace_pod(apps, client, pods, index):
    name, ns = apps.place(PER_NAMESPACE + index)
    for pod in pods:  # only the last is timed
        await put(apps.api, manifests.endpoint_slice(name, [pod], ns))
        written = since = time.monotonic()
        in_a_row = 0
        async with asyncio.timeout(DEADLINE_S):
            while in_a_row < ANSWERS_IN_A_ROW:
                if await answer(client, f"{name}.test/") == pod.name:
                    in_a_row += 1
                    since = time.monotonic() if in_a_row == 1 else since
                else:
                    in_a_row = 0
                    await asyncio.sleep(POLL_S)
    return (since - written) * 1000


async def put(api, manifest):
    await api.call("PUT", path_of(manifest), manifest)


@asynccontextmanager
async def churning(api, manifest_of):
    """Yields a function that tells the changes a second so far."""
    started, turns, done = time.monotonic(), itertools.count(), []

    async def work():
        for turn in turns:
            await asyncio.sleep(started + turn / CHURN_PER_S - time.monotonic())
            await put(api, manifest_of(turn % PER_NAMESPACE, 1 + turn // PER_NAMESPACE))
            done.append(turn)

    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(work()) for _ in range(WRITERS if manifest_of else 0)]
        yield lambda: len(done) / (time.monotonic() - started)
        for task in tasks:
            task.cancel()
