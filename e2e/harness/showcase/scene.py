"""Puts many cases under one Fairkeel, and checks them side by side."""

import asyncio
import traceback
from dataclasses import dataclass

import trustme

from e2e.harness import manifests, tls
from e2e.harness.auth import AuthService
from e2e.harness.identities import Line, holder_of, pem_of
from e2e.harness.manifests import configmap, endpoint_slice, ingress, nginx, opaque_secret, service
from e2e.harness.passwords import HASHES
from e2e.harness.ports import free_address
from e2e.harness.showcase.oddities import Oddities
from e2e.harness.waiting import settles

CLIENTS = trustme.CA()
_PATIENCE_S = 45  # less than the timeouts that a case would fall back to


@dataclass
class Case:
    check: object
    annotations: dict
    path: str
    backend: str
    pods: int
    has_tls: bool
    canary: dict | None

    @property
    def name(self):
        return self.check.__name__.replace("_", "-")


class Cases(list):
    def __call__(
        self, *, path="/", backend="web", pods=0, has_tls=False, second=None, ours=(), **theirs
    ):
        """With `pods`, it has a Service of its own. `second` annotates its canary."""
        annotations = nginx(**theirs) | {f"fairkeel.io/{k}": it for k, it in dict(ours).items()}
        canary = None if second is None else nginx(canary="true", **second)

        def add(check):
            self.append(Case(check, annotations, path, backend, pods, has_tls, canary))

        return add


class Scene:
    def __init__(self, stage):
        self.stage, self.lab = stage, stage.lab

    async def start(self, cases, settings=None):
        """In an annotation or a setting, AUTH stands for the address of `auth`."""
        stage, folder = self.stage, self.lab.subfolder("certificates")
        self.auth = self.lab.keep(await AuthService().start())
        self.oddities = self.lab.keep(await Oddities().start(stage.network.host(1)))
        self.apps = {name: await stage.app(name) for name in ("web", "next", "pages")}
        self.visitors = [Visitor(self, case) for case in cases]
        (folder / "ca.pem").write_text(pem_of(tls.AUTHORITY))
        secure = [it.host for it in self.visitors if it.case.has_tls]
        objects = [
            *self.oddities.manifests(),
            service("empty"),
            manifests.tls_secret("cert", tls.issue(folder, "cert", "any.test", *secure)),
            opaque_secret("clients", {"ca.crt": pem_of(CLIENTS)}),
            opaque_secret("user-file", {"auth": f"ann:{HASHES['apr1']}\n"}),
            opaque_secret("user-map", {"bob": HASHES["sha"]}),
            configmap("headers", {"X-Team": "staff"}),
            configmap("nginx", self.filled(settings or {})),
        ]
        for port, visitor in enumerate(self.visitors, 9000):
            objects += await visitor.manifests(port)
        await asyncio.gather(*map(stage.apply, objects))

        address = free_address()
        self.proxy = await stage.run(
            *("--listen-tls", address, "--backend-ca", folder / "ca.pem", "--workers", "2"),
            *("--trusted-proxy", "127.0.0.1", "--configmap", "team-a/nginx"),
        )
        self.proxy.tls_address = address
        return self

    def filled(self, texts):
        return {name: it.replace("AUTH", self.auth.address) for name, it in texts.items()}

    async def failures(self):
        async def failure(visitor):
            try:
                await asyncio.wait_for(visitor.case.check(visitor), _PATIENCE_S)
            except Exception:
                return f"{visitor.case.name}: {traceback.format_exc(limit=-3)}"

        return "\n".join(filter(None, await asyncio.gather(*map(failure, self.visitors))))


class Visitor:
    """What a case is given."""

    def __init__(self, scene, case):
        self.scene, self.case, self.host = scene, case, f"{case.name}.test"
        self.pods = []

    async def manifests(self, port):
        case, stage = self.case, self.scene.stage
        for index in range(case.pods):
            self.pods.append(
                await stage.pod("abc"[index], port, host=stage.network.host(2 + index))
            )
        route, secrets = f"ImplementationSpecific {self.host}{case.path}", {"cert": [self.host]}
        self.ingress = ingress(
            case.name,
            {route: case.name if case.pods else case.backend},
            tls=secrets if case.has_tls else (),
            annotations=self.scene.filled(case.annotations),
        )
        objects = [
            self.ingress,
            *([service(case.name), self._slice(case.pods)] if case.pods else ()),
        ]
        if case.canary:
            objects.append(ingress(f"{case.name}-2", {route: "next"}, annotations=case.canary))
        return objects

    def _slice(self, count):
        return endpoint_slice(self.case.name, self.pods[:count], ports={"http": self.pods[0].port})

    @property
    def seen(self):
        return sum(pod.seen for pod in self.pods)

    @property
    def calls(self):
        """To the authentication service, for this host."""
        calls = self.scene.auth.calls
        return [it for it in calls if f"//{self.host}" in it.headers["X-Original-URL"]]

    async def get(self, target="/", headers=None, **options):
        return await self.scene.proxy.request(
            target, **{"host": self.host} | options, headers=headers
        )

    def begin(self, *arguments, **options):
        return self.scene.proxy.spawn(self.get(*arguments, **options))

    async def status(self, *arguments, **options):
        return (await self.get(*arguments, **options)).status

    async def status_from(self, address, target="/"):
        return await self.status(target, {"X-Forwarded-For": address})

    async def sent(self, *arguments, **options):
        """The headers that the backend got."""
        reply = await self.get(*arguments, **options)
        assert reply.status == 200, reply.status
        return reply.echo["headers"]

    async def redirect(self, *arguments, **options):
        reply = await self.get(*arguments, **options)
        return reply.status, reply.headers.get("Location")

    async def names(self, count, *arguments, **options):
        return [(await self.get(*arguments, **options)).name for _ in range(count)]

    async def secure(self, certificate=None, headers=None):
        line = await asyncio.to_thread(Line, self.scene.proxy, self.host, holder_of(certificate))
        return await self.scene.lab.keep(line).get("/", headers=headers)

    async def endpoints(self):
        return set(await self.scene.proxy.endpoints(f"team-a.{self.case.name}.80"))

    async def scale(self, count):
        """Waits until every worker has only its first `count` pods."""
        proxy = self.scene.proxy
        await self.scene.stage.apply(self._slice(count))
        await settles(self.endpoints, {pod.address for pod in self.pods[:count]})
        await proxy.serves_past((await proxy.status(backends=False))["snapshot"]["version"] - 1)
