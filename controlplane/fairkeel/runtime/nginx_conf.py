"""nginx.conf and the Lua's options, from flags alone. Only parsed values become directives."""

import grp
import json
import os
import pwd
import re
import socket
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.resources import files

from fairkeel.model.filters.error_pages import WITHHELD
from fairkeel.runtime import limits, state
from fairkeel.runtime.failure import Failure
from fairkeel.runtime.forwarding import forwarding_values
from fairkeel.runtime.locations import location_sections
from fairkeel.runtime.nginx_build import NginxBuild
from fairkeel.runtime.settings import AccessLog, LogFormat, ProxySettings
from fairkeel.runtime.template import fill
from fairkeel.sources.kubernetes.options import CONTROLLER
from fairkeel.store.url import RedisUrl

SPARE_UPSTREAMS = 40  # 8 of them become shards for large backends

# gRPC gets the same headers, but for two that HTTP/2 forbids.
_FORWARDED_HEADER = re.compile(r"proxy_set_header (?!Upgrade |Connection |\{)(.+);")
_FRAMING = ("Connection", "Content-Length", "Transfer-Encoding")


@dataclass(frozen=True)
class WorkerUser:
    uid: int
    directive: str


def worker_user() -> WorkerUser:
    if os.geteuid() != 0:
        return WorkerUser(os.geteuid(), "")
    try:
        nobody = pwd.getpwnam("nobody")
        group = grp.getgrgid(nobody.pw_gid).gr_name
    except KeyError:
        raise Failure(
            "under root, workers run as the user nobody, which this host lacks; "
            "add it, or run as a plain user"
        ) from None
    return WorkerUser(nobody.pw_uid, f"user nobody {group};")


def render_conf(
    settings: ProxySettings, build: NginxBuild, user: WorkerUser, *, redis_tls: bool = False
) -> str:
    open_files = limits.open_files()
    values = {
        "modules": "\n".join(f'load_module "{module}";' for module in build.modules),
        "user": user.directive,
        "workers": settings.workers or limits.usable_cpus(),
        "open_files": open_files,
        "connections": limits.connections(open_files),
        # nginx reads 0 as no limit.
        "drain_timeout": f"{max(1, round(settings.drain_timeout_s * 1000))}ms",
        "dict_size": settings.dict_bytes,
        "header_buffer_size": settings.header_buffer_bytes,
        "max_body_size": settings.max_body_bytes,
        # With no limit, more than any length that nginx accepts.
        "max_body_digits": len(str(settings.max_body_bytes or 1 << 64)),
        "listen": "\n        ".join(_listen(settings, build)),
        **forwarding_values(settings),
        "status_listen": f"listen {settings.status};",
        "access_log": _access_log(settings.access_log, settings.access_log_format),
    }
    template = (files("fairkeel") / "conf" / "nginx.conf.template").read_text(encoding="utf-8")
    forwarded = _FORWARDED_HEADER.findall(template)
    sections: dict[str, Iterable[object]] = {
        "spare": range(1, SPARE_UPSTREAMS + 1),
        "placeholder": [state.PLACEHOLDER] if settings.listen_tls else [],
        "redis_ca": [state.REDIS_CA] if redis_tls else [],
        "forwarded_header": [fill(it, values) for it in forwarded],
        "withheld_header": [f'{name} ""' for name in (*_FRAMING, *WITHHELD)],
    }
    return fill(template, values | sections | location_sections(settings))


def render_options(settings: ProxySettings, redis: RedisUrl) -> str:
    options: dict[str, object] = {
        "redis": redis.text,
        "name": f"{socket.gethostname()}/{settings.listen[0]}",
        "state_file": state.SAVED_SNAPSHOT,
        "count_ttl": settings.count_ttl_s,
        "log_backend": settings.access_log != "off" and settings.access_log_format == "text",
        "spare_upstreams": SPARE_UPSTREAMS,
        "serves_tls": bool(settings.listen_tls),
        "named_locations": True,
        "draws_ids": True,
        "max_body_size": settings.max_body_bytes,
        "verifies_backends": bool(settings.backend_ca),
    }
    if settings.access_log != "off" and settings.access_log_format != "text":
        options["log_format"] = settings.access_log_format
    if settings.nginx_metrics:
        options["nginx_metrics"] = {
            "class": CONTROLLER,
            "namespace": os.environ.get("POD_NAMESPACE", ""),
            "pod": os.environ.get("POD_NAME") or socket.gethostname(),
        }
    if settings.resolvers:
        options["resolvers"] = [str(address) for address in settings.resolvers]
    return json.dumps(options, indent=2) + "\n"


def _listen(settings: ProxySettings, build: NginxBuild) -> Iterator[str]:
    has_directive = build.version >= (1, 25, 1)
    tls = " ssl" if has_directive else " ssl http2"
    preamble = " proxy_protocol" if settings.proxy_protocol else ""
    for addresses, options in ((settings.listen, ""), (settings.listen_tls, tls)):
        for address in addresses:
            yield f"listen {address}{options}{preamble} reuseport backlog=4096;"
    if settings.listen_tls and has_directive:
        yield "http2 on;"


def _access_log(access_log: AccessLog, log_format: LogFormat) -> str:
    if access_log == "off":
        return "off"
    target = "/dev/stdout" if access_log == "stdout" else state.ACCESS_LOG
    # Up to 4k, a write to a pipe is atomic, so the workers' lines never mix.
    return f"{target} {log_format} buffer=4k flush=1s"
