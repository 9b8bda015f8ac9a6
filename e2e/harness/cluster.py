"""A real Kubernetes API server on etcd. No controllers run, so tests write EndpointSlices."""

import json
import secrets
import ssl
from pathlib import Path

import aiohttp
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from e2e.harness.ports import free_address, free_port, release_ports
from e2e.harness.process import Process
from e2e.harness.waiting import until

TOOLS = Path(__file__).parents[2] / ".tools" / "bin"


class Cluster:
    """Belongs to no event loop, so that a module's tests can share it. `close` it afterwards."""

    def __init__(self, folder, *flags):
        self.folder = folder
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.ca_file = folder / "certificates" / "apiserver.crt"
        self.admin_token = secrets.token_hex(16)

        store, peer = f"http://{free_address()}", f"http://{free_address()}"
        etcd = {
            "data-dir": folder / "etcd",
            "listen-client-urls": store,
            "advertise-client-urls": store,
            "listen-peer-urls": peer,
            "unsafe-no-fsync": "true",
        }
        server = {
            "etcd-servers": store,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "secure-port": self.port,
            "cert-dir": self.ca_file.parent,
            "endpoint-reconciler-type": "none",
            "service-cluster-ip-range": "10.96.0.0/16",
            "authorization-mode": "RBAC",
            "token-auth-file": self._write("tokens", f"{self.admin_token},admin,1,system:masters"),
            "service-account-issuer": "https://kubernetes.default.svc",
            "service-account-key-file": self._write("accounts.key", _signing_key()),
            "service-account-signing-key-file": folder / "accounts.key",
            "enable-priority-and-fairness": "false",
        }
        self.etcd = self._process("etcd", etcd)
        self.server = self._process("kube-apiserver", server, *flags)

    def _process(self, name, options, *flags):
        argv = [TOOLS / name, *(f"--{key}={value}" for key, value in options.items()), *flags]
        return Process(argv, self.folder / f"{name}.log")

    def _write(self, name, text):
        path = self.folder / name
        path.write_text(text)
        return path

    async def up(self):
        """Starts whatever does not run. After `server.kill()`, all objects are still there."""
        for process in (self.etcd, self.server):
            if not (process.popen and process.running):
                process.start()
        await until(self._is_ready, timeout=90)
        return self

    async def _is_ready(self):
        for process in (self.etcd, self.server):
            assert process.running, process.output()[-3000:]
        try:
            async with self.api() as api:
                await api.call("GET", "/readyz")
                return await api.call("GET", "/api/v1/namespaces/default")
        except (OSError, aiohttp.ClientError, ApiError):
            return False

    def api(self, token=None):
        """A client, by default the administrator's. Close it, or use `async with`."""
        return Api(self.url, self.ca_file, token or self.admin_token)

    def kubeconfig(self, token=None, url=None):
        """Writes one, by default the administrator's, and returns its path."""
        cluster = {"server": url or self.url, "certificate-authority": str(self.ca_file)}
        document = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token or self.admin_token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        return self._write(f"kubeconfig-{secrets.token_hex(4)}", json.dumps(document))

    async def close(self):
        for process in (self.server, self.etcd):
            if process.popen:
                process.kill()
        release_ports()


class ApiError(Exception):
    def __init__(self, status, text):
        super().__init__(f"{status}: {text}")
        self.status = status


class Api:
    """Objects are plain manifests; `get` and `delete` read only their kind, namespace and name."""

    def __init__(self, url, ca_file, token):
        connector = aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=ca_file))
        headers = {"Authorization": f"Bearer {token}"}
        self._session = aiohttp.ClientSession(url, connector=connector, headers=headers)

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self.close()

    async def close(self):
        await self._session.close()

    async def call(self, method, path, body=None, content_type="application/json", **query):
        data = None if body is None else json.dumps(body)
        headers = {"Content-Type": content_type}
        async with self._session.request(
            method, path, data=data, headers=headers, params=query
        ) as response:
            if not response.ok:
                raise ApiError(response.status, await response.text())
            is_json = response.content_type == "application/json"
            return await (response.json() if is_json else response.text())

    async def apply(self, *manifests):
        """Creates or replaces each, by server-side apply. Returns the last, as stored."""
        for manifest in manifests:
            stored = await self.call(
                "PATCH",
                path_of(manifest),
                manifest,
                "application/apply-patch+yaml",
                fieldManager="test",
                force="true",
            )
        return stored

    async def get(self, manifest):
        return await self.call("GET", path_of(manifest))

    async def delete(self, *manifests):
        """One that is already gone is no error."""
        for manifest in manifests:
            try:
                await self.call("DELETE", path_of(manifest))
            except ApiError as error:
                if error.status != 404:
                    raise

    async def set_status(self, manifest, status):
        path = f"{path_of(manifest)}/status"
        await self.call("PATCH", path, {"status": status}, "application/merge-patch+json")

    async def token(self, namespace, account):
        """For a service account that exists."""
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
        return (await self.call("POST", path, {"spec": {}}))["status"]["token"]


def path_of(manifest):
    """A namespaced object must name its namespace."""
    version, kind, metadata = manifest["apiVersion"], manifest["kind"].lower(), manifest["metadata"]
    plural = f"{kind[:-1]}ies" if kind[-1] == "y" else kind + ("es" if kind[-1] == "s" else "s")
    scope = f"/namespaces/{metadata['namespace']}" if "namespace" in metadata else ""
    return f"/{'apis' if '/' in version else 'api'}/{version}{scope}/{plural}/{metadata['name']}"


def _signing_key():
    key = ec.generate_private_key(ec.SECP256R1())
    return key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    ).decode()
