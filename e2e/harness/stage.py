"""One test's use of a shared cluster: its objects, its pods, and Fairkeel as its controller."""

import os

from e2e.harness import manifests
from e2e.harness.cluster import path_of
from e2e.harness.control import Admin
from e2e.harness.ports import free_address
from e2e.harness.process import FAIRKEEL
from e2e.harness.waiting import settles, until

NAMESPACES = ("team-a", "team-b")

_RBAC = "rbac.authorization.k8s.io"
_READ = ["ingresses", "ingressclasses", "services", "endpointslices", "secrets", "configmaps"]
_CUSTOM = ["flowpolicies", "budgets"]
_RIGHTS = [
    (["list", "watch"], _READ + _CUSTOM),
    (["patch"], [f"{name}/status" for name in ("ingresses", *_CUSTOM)]),
    (["create", "patch"], ["events"]),
]


async def prepare(cluster):
    """Starts it, and gives it a `controller_token` with only the documented rights."""
    await cluster.up()
    rules = [{"apiGroups": ["*"], "verbs": verbs, "resources": it} for verbs, it in _RIGHTS]
    async with cluster.api() as api:
        await api.apply(
            *map(manifests.namespace, NAMESPACES),
            manifests.manifest("v1", "ServiceAccount", "fairkeel", "default"),
            manifests.manifest(f"{_RBAC}/v1", "ClusterRole", "fairkeel", rules=rules),
            manifests.manifest(
                f"{_RBAC}/v1",
                "ClusterRoleBinding",
                "fairkeel",
                roleRef={"apiGroup": _RBAC, "kind": "ClusterRole", "name": "fairkeel"},
                subjects=[{"kind": "ServiceAccount", "name": "fairkeel", "namespace": "default"}],
            ),
        )
        cluster.controller_token = await api.token("default", "fairkeel")


class Stage:
    def __init__(self, lab, cluster, network):
        self.lab, self.cluster, self.network = lab, cluster, network
        self.api = cluster.api()
        self._applied = {}

    async def apply(self, *objects):
        """They are deleted after the test."""
        self._applied |= {path_of(each): each for each in objects}
        return await self.api.apply(*objects)

    async def pod(self, name, port=8080, **options):
        return self.lab.keep(await self.network.pod(name, port, **options))

    async def app(self, name, ns=manifests.NAMESPACE):
        """A Service with one pod, which answers under the Service's name."""
        pod = await self.pod(name)
        await self.apply(manifests.service(name, ns), manifests.endpoint_slice(name, [pod], ns))
        return pod

    def _environment(self, token=None):
        kubeconfig = self.cluster.kubeconfig(token or self.cluster.controller_token)
        return os.environ | {"KUBECONFIG": str(kubeconfig)}

    def new_run(self, *flags):
        """`fairkeel run --kubernetes`, not yet started."""
        admin = self.lab.keep(Admin(free_address()))
        flags = ("--kubernetes", "--admin", admin.address, *flags)
        proxy = self.lab.new_proxy("run", *flags, workers=1, control=admin)
        proxy.process.options["env"] = self._environment()
        return proxy

    async def run(self, *flags):
        return await self.new_run(*flags).up()

    async def control(self, redis_url, *flags, token=None):
        """`fairkeel control --kubernetes`, answering."""
        admin = self.lab.keep(Admin(free_address()))
        argv = [*FAIRKEEL, "control", "--kubernetes", "--admin", admin.address]
        argv += ["--redis", redis_url, *flags]
        admin.process = self.lab.process(argv, env=self._environment(token)).start()
        await until(lambda: "ready:" in admin.process.output(), timeout=40)
        return admin

    async def events(self, subject):
        uid = (await self.api.get(subject))["metadata"]["uid"]
        query = {"fieldSelector": f"involvedObject.uid={uid}"}
        return (await self.api.call("GET", "/api/v1/events", **query))["items"]

    async def told(self, subject, reason):
        """Waits for an Event, and returns the messages of all with that reason."""

        async def messages():
            return [it["message"] for it in await self.events(subject) if it["reason"] == reason]

        return "\n".join(await until(messages))

    async def addresses(self, ingress):
        return (await self.api.get(ingress))["status"]["loadBalancer"].get("ingress", [])

    async def close(self):
        try:
            await self.cluster.up()
            await self.api.delete(*reversed(self._applied.values()))
        finally:
            await self.api.close()


async def answer(proxy, url):
    """Who answers "HOST/PATH", or the status if that is not 200."""
    host, slash, path = url.partition("/")
    reply = await proxy.request(slash + path, host=host)
    return reply.name if reply.status == 200 else reply.status


async def serves(proxy, expected, timeout=20):
    """Waits until each "HOST/PATH" gets its answer."""

    async def answers():
        return {url: await answer(proxy, url) for url in expected}

    await settles(answers, expected, timeout)
