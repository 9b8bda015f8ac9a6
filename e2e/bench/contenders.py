"""The proxies under comparison. Each starts from the same endpoints and worker count."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from e2e.bench import template
from e2e.bench.lab import program
from e2e.bench.tasks import gather
from e2e.harness.ports import free_address

BUFFER_FLAG = f"--header-buffer-size={template.HEADER_BUFFER_SIZE}"


@dataclass(frozen=True)
class Contender:
    name: str
    colour: str
    start: Callable  # async (lab, endpoints, *, workers, cpu=None) -> Server
    shares_redis: bool = False

    def but(self, name, colour=None, **settings):
        """A variant, whose settings go to its `start`."""
        start = partial(self.start, **settings)
        return replace(self, name=name, colour=colour or self.colour, start=start)

    async def start_replicas(self, lab, endpoints, count, *, workers):
        start = partial(self.start, lab, endpoints, workers=workers)
        if count == 1 or not self.shares_redis:
            return [await start() for _ in range(count)]
        redis = await lab.redis()
        return [await start(redis=redis), *await join(lab, redis, count - 1, workers=workers)]


async def start_fairkeel(
    lab, endpoints, *, workers, cpu=None, redis=None, policy=None, routes=({},), **settings
):
    """A control plane and a proxy. `settings` are the backend's."""
    config = {
        "version": 1,
        "routes": [{"backend": "app", **route} for route in routes],
        "backends": {"app": {"endpoints": endpoints, **settings}},
    }
    if policy:
        config["flowPolicies"] = {"app": policy}
        config["backends"]["app"]["flowPolicy"] = "app"
    return await run_config(lab, config, redis, workers=workers, cpu=cpu)


async def run_config(lab, config, redis, **options):
    file = lab.folder() / "fairkeel.yaml"
    file.write_text(json.dumps(config, indent=1))
    flags = ["-c", file, BUFFER_FLAG, *(["--redis", redis.url] if redis else [])]
    return await lab.fairkeel("run", *flags, **options)


async def join(lab, redis, count, **options):
    """More Fairkeel proxies, for the fleet on that Redis."""
    start = partial(lab.fairkeel, "proxy", "--redis", redis.url, BUFFER_FLAG, **options)
    return await gather(start() for _ in range(count))


async def start_nginx(lab, endpoints, *, workers, cpu=None, method="least_conn;", rules=""):
    servers = "\n".join(f"server {endpoint};" for endpoint in endpoints)
    address = free_address()
    http = f"""
        {template.maps()}
        keepalive_requests 10000;
        upstream app {{
            zone app 8m;
            {method}
            {servers}
            {template.pool()}
        }}
        server {{
            listen {address} reuseport;
            location / {{
                proxy_pass http://app;
                {template.forwarding()}
                {rules}
            }}
        }}
    """
    return await lab.nginx(http, address, workers=workers, cpu=cpu)


async def start_haproxy(
    lab, endpoints, *, workers, cpu=None, rules="", each_server="", threads=None
):
    address = free_address()
    servers = "\n".join(f"server s{i} {endpoint}" for i, endpoint in enumerate(endpoints))
    file = lab.folder() / "haproxy.cfg"
    file.write_text(f"""
        global
            nbthread {threads or workers}
            maxconn 4096
            tune.pool-low-fd-ratio 50
            tune.pool-high-fd-ratio 60
        defaults
            mode http
            timeout connect 5s
            timeout client 60s
            timeout server 60s
        listen app
            bind {address}
            balance leastconn
            http-reuse always
            http-request set-header X-Request-ID %[uuid] unless {{ hdr(x-request-id) -m found }}
            http-request set-header X-Real-IP %[src]
            http-request set-header X-Forwarded-For %[src]
            http-request set-header X-Forwarded-Host %[req.fhdr(host)]
            http-request set-header X-Forwarded-Port %[dst_port]
            http-request set-header X-Forwarded-Proto http
            http-request set-header X-Forwarded-Scheme http
            http-request set-header X-Scheme http
            http-request del-header Forwarded
            http-request del-header Proxy
            {rules}
            default-server pool-purge-delay 60s {each_server}
            {servers}\n""")
    return await lab.serve([program("haproxy"), "-db", "-f", file], address, cpu=cpu)


FAIRKEEL = Contender("Fairkeel", "#0072b2", start_fairkeel, shares_redis=True)
NGINX_LEAST_CONN = Contender("nginx least_conn", "#009e73", start_nginx)
HAPROXY = Contender("HAProxy leastconn", "#e69f00", start_haproxy)
NGINX_ROUND_ROBIN = NGINX_LEAST_CONN.but("nginx round robin", "#888888", method="")
ALL = [FAIRKEEL, NGINX_LEAST_CONN, HAPROXY, NGINX_ROUND_ROBIN]
