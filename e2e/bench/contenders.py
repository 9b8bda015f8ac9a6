"""The proxies under comparison. Each starts from the same endpoints and worker count."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from e2e.bench.lab import program
from e2e.harness.ports import free_address

TEMPLATE = Path(__file__).parents[2] / "conf" / "nginx.conf.template"
HEADER_BUFFER_SIZE = "32k"


@dataclass(frozen=True)
class Contender:
    name: str
    colour: str
    start: Callable  # async (lab, endpoints, *, workers, cpu=None) -> Server


async def start_fairkeel(lab, endpoints, *, workers, cpu=None):
    config = {
        "version": 1,
        "routes": [{"path": "/", "backend": "app"}],
        "backends": {"app": {"endpoints": endpoints}},
    }
    file = lab.folder() / "fairkeel.yaml"
    file.write_text(json.dumps(config, indent=1))
    flags = ["-c", file, "--header-buffer-size", HEADER_BUFFER_SIZE]
    return await lab.fairkeel("run", *flags, workers=workers, cpu=cpu)


async def start_nginx(method, lab, endpoints, *, workers, cpu=None):
    # Read from Fairkeel's own template, so that the two cannot drift apart.
    template = TEMPLATE.read_text().replace("{{header_buffer_size}}", HEADER_BUFFER_SIZE)

    def copy(pattern):
        found = re.findall(pattern, template, re.MULTILINE)
        assert found, f"{TEMPLATE.name} no longer has {pattern}"
        return "\n".join(dict.fromkeys(found))

    maps = copy(r"^    map \$[^{]+\{[^}]+\}")
    pool = copy(r"^        keepalive\w* .+;")
    forwarding = copy(r"^ +proxy_(?:set_header|http_version|redirect|buffer\w*) .+;")
    forwarding = forwarding.replace("$fairkeel_host", "$http_host")
    servers = "\n".join(f"server {endpoint};" for endpoint in endpoints)
    address = free_address()
    http = f"""
        {maps}
        keepalive_requests 10000;
        upstream app {{
            zone app 8m;
            {method}
            {servers}
            {pool}
        }}
        server {{
            listen {address} reuseport;
            location / {{
                proxy_pass http://app;
                {forwarding}
            }}
        }}
    """
    return await lab.nginx(http, address, workers=workers, cpu=cpu)


async def start_haproxy(lab, endpoints, *, workers, cpu=None):
    address = free_address()
    servers = "\n".join(f"server s{i} {endpoint}" for i, endpoint in enumerate(endpoints))
    file = lab.folder() / "haproxy.cfg"
    file.write_text(f"""
        global
            nbthread {workers}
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
            http-request del-header Forwarded
            http-request del-header Proxy
            default-server pool-purge-delay 60s
            {servers}\n""")
    return await lab.serve([program("haproxy"), "-db", "-f", file], address, cpu=cpu)


FAIRKEEL = Contender("Fairkeel", "#0072b2", start_fairkeel)
NGINX_LEAST_CONN = Contender("nginx least_conn", "#009e73", partial(start_nginx, "least_conn;"))
HAPROXY = Contender("HAProxy leastconn", "#e69f00", start_haproxy)
NGINX_ROUND_ROBIN = Contender("nginx round robin", "#888888", partial(start_nginx, ""))
ALL = [FAIRKEEL, NGINX_LEAST_CONN, HAPROXY, NGINX_ROUND_ROBIN]
