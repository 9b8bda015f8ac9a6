"""Containers of the image, and the compose file's. All are removed afterwards."""

import json
import os
import secrets
import shutil

from e2e.harness.image import ROOT, run

# Names that the engine does not know are asked of nobody.
_NO_DNS = ["127.0.0.1"]


def health(container):
    container.reload()
    assert container.status == "running", container.logs().decode()
    return container.attrs["State"]["Health"]["Status"]


def address_of(container, network):
    container.reload()
    return container.attrs["NetworkSettings"]["Networks"][network.name]["IPAddress"]


class Containers:
    """On a network of their own, with a read-only root and no capabilities."""

    def __init__(self, engine, image):
        self._engine, self._image = engine, image
        self._made = []
        self.network = engine.networks.create(
            f"fairkeel-test-{secrets.token_hex(4)}", internal=True
        )

    def start(self, command=None, *, alias=None, **options):
        options |= {"read_only": True, "cap_drop": ["ALL"], "security_opt": ["no-new-privileges"]}
        aliases = self._engine.api.create_endpoint_config(aliases=alias and [alias])
        options |= {"network": self.network.name, "networking_config": {self.network.name: aliases}}
        container = self._engine.containers.create(self._image, command, dns=_NO_DNS, **options)
        self._made.append(container)
        container.start()
        return container

    def address(self, container, port):
        return f"{address_of(container, self.network)}:{port}"

    async def close(self):
        for container in self._made:
            print(f"--- {container.attrs['Args']}\n{container.logs().decode()[-3000:]}")
            container.remove(force=True, v=True)
        self.network.remove()


class Compose:
    """compose.yaml, with the proxies' status ports opened to the test."""

    def __init__(self, engine, image, folder, ports):
        self._engine, self._project = engine, f"fairkeel-test-{secrets.token_hex(4)}"
        self._env = os.environ | {"IMAGE": image, "PORT_1": ports[0], "PORT_2": ports[1]}
        proxy = {"environment": {"FAIRKEEL_STATUS": "0.0.0.0:10254"}, "dns": _NO_DNS}
        override = folder / "override.json"
        override.write_text(json.dumps({"services": {"proxy-1": proxy, "proxy-2": proxy}}))
        program = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
        self._argv = [*program, "-p", self._project, "-f", ROOT / "compose.yaml", "-f", override]

    def run(self, *words):
        return run(*self._argv, *words, env=self._env)

    def containers(self):
        """By their services' names."""
        found = self._engine.containers.list(
            all=True, filters={"label": f"com.docker.compose.project={self._project}"}
        )
        return {it.labels["com.docker.compose.service"]: it for it in found}

    def network(self, name):
        return self._engine.networks.get(f"{self._project}_{name}")

    async def close(self):
        print(self.run("logs", "--no-color", "--tail=20"))
        self.run("down", "--volumes", "--timeout=0")
