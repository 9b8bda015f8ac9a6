import json

import redis

from e2e.harness.ports import free_port
from e2e.harness.process import Process
from e2e.harness.waiting import until


class RedisServer(Process):
    """Keeps nothing across a restart, unless a test calls SAVE."""

    def __init__(self, folder, password=None):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis(
            "127.0.0.1", self.port, password=password, decode_responses=True, retry=None
        )
        argv = ["redis-server", "--port", self.port, "--bind", "127.0.0.1", "--save", ""]
        argv += ["--dir", folder, *(["--requirepass", password] if password else [])]
        super().__init__(argv, folder / "redis.log")

    def answers(self):
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False

    def head(self):
        """Of the snapshot; empty if there is none."""
        return json.loads(self.client.hget("fairkeel:snapshot", "head") or "{}")

    async def up(self):
        self.start()
        await until(self.answers)
        return self

    def kill(self):
        self.client.close()
        super().kill()


class ConfiguredRedis(RedisServer):
    """A server or a Sentinel with these lines of configuration. `tls` is what `issue` returns."""

    def __init__(self, folder, *lines, password=None, tls=None, sentinel=False):
        super().__init__(folder, password)
        self.address = f"{'localhost' if tls else '127.0.0.1'}:{self.port}"
        lines = ["bind 127.0.0.1", f"dir {folder}", *lines]
        lines += [f"requirepass {password}"] if password else []
        lines += [] if sentinel else ['save ""', "repl-diskless-sync-delay 0"]
        if tls:
            lines += ["port 0", f"tls-port {self.port}", "tls-auth-clients no"]
            lines += [f"tls-cert-file {tls['cert']}", f"tls-key-file {tls['key']}"]
            lines += [f"tls-ca-cert-file {tls['ca']}", "tls-replication yes"]
        else:
            lines.append(f"port {self.port}")
        secure = {"ssl": True, "ssl_cert_reqs": "none"} if tls else {}
        self.client = redis.Redis(
            "127.0.0.1", self.port, password=password, decode_responses=True, retry=None, **secure
        )
        (folder / "redis.conf").write_text("\n".join([*lines, ""]))
        self.argv = ["redis-server", str(folder / "redis.conf"), *["--sentinel"] * sentinel]

    async def close(self):
        if self.popen:
            self.kill()
