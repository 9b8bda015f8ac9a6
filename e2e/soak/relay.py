"""The network between one proxy and Redis. Freezing its process cuts the proxy off."""

from e2e.bench.lab import program
from e2e.harness.ports import free_port


class Relay:
    """In a process of its own, or a busy load generator would make the proxy fall silent."""

    def __init__(self, lab, redis_port):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        config = lab.subfolder("relay") / "haproxy.cfg"
        lines = ["global", "nbthread 1", "maxconn 200", "listen redis", "retries 0"]
        lines += ["timeout connect 5s", "timeout client 1h", "timeout server 1h"]
        lines += [f"bind 127.0.0.1:{self.port}", f"server redis 127.0.0.1:{redis_port}", ""]
        config.write_text("\n".join(lines))
        self.process = lab.process([program("haproxy"), "-db", "-f", config]).start()
