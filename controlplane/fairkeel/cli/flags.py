"""The flags that commands share. Each can also be given as a FAIRKEEL_* variable."""

from collections.abc import Callable
from typing import Any, TypeVar, get_args

import click

from fairkeel.cli import values
from fairkeel.cli.values import Parsed
from fairkeel.model.networks import parse_network
from fairkeel.runtime.ports import DEFAULT_ADMIN, DEFAULT_STATUS, parse_listen
from fairkeel.runtime.settings import LogFormat

_Command = TypeVar("_Command", bound=Callable[..., Any])
_LISTEN = Parsed("HOST:PORT", parse_listen)


def flag(name: str, *aliases: str, **attributes: Any) -> Callable[[_Command], _Command]:
    variable = "FAIRKEEL_" + name.removeprefix("--").replace("-", "_").upper()
    attributes.setdefault("show_default", True)
    return click.option(name, *aliases, envvar=variable, show_envvar=True, **attributes)


def token_flag(command: _Command) -> _Command:
    return flag(
        "--admin-token-file",
        "token",
        type=Parsed("FILE", values.read_token),
        help="Holds the admin API's bearer token. Needed beyond loopback.",
    )(command)


def admin_flags(command: _Command) -> _Command:
    admin = flag("--admin", type=_LISTEN, default=DEFAULT_ADMIN, help="Where the admin API is.")
    decorated: _Command = admin(token_flag(command))
    return decorated


def proxy_flags(command: _Command) -> _Command:
    """Adds one flag for each field of ProxySettings, under that field's name."""
    for add in reversed(_PROXY_FLAGS):
        command = add(command)
    return command


_Flag = Callable[[Callable[..., None]], Callable[..., None]]

listen_flag: _Flag = flag(
    "--listen",
    type=_LISTEN,
    multiple=True,
    default=["127.0.0.1:8080"],
    help="Where to take requests. Repeatable.",
)
status_flag: _Flag = flag(
    "--status",
    type=_LISTEN,
    default=DEFAULT_STATUS,
    help="Where to serve /healthz, /readyz, /status and /metrics.",
)
workers_flag: _Flag = flag(
    "--workers",
    type=click.IntRange(1, 256),
    metavar="N",
    show_default="the usable CPUs",
    help="How many nginx workers to run.",
)
nginx_flag: _Flag = flag(
    "--nginx", metavar="PATH", show_default="openresty, then nginx", help="The nginx to run."
)

_PROXY_FLAGS: list[Callable[[Any], Any]] = [
    listen_flag,
    flag("--listen-tls", type=_LISTEN, multiple=True, help="Where to take TLS. Repeatable."),
    status_flag,
    workers_flag,
    flag(
        "--state-dir",
        type=Parsed("DIR", values.parse_path),
        show_default="~/.local/state/fairkeel/LISTEN",
        help="Where to keep state. Made if missing.",
    ),
    flag(
        "--access-log",
        type=Parsed("PATH", values.parse_access_log),
        metavar="PATH|off",
        default="-",
        show_default="standard output",
        help="Where to log requests.",
    ),
    flag(
        "--access-log-format",
        type=click.Choice(get_args(LogFormat), case_sensitive=False),
        default="text",
        help="How to log them.",
    ),
    flag("--nginx-metrics", is_flag=True, help="Add the metrics of ingress-nginx to /metrics."),
    flag(
        "--shutdown-delay",
        "shutdown_delay_s",
        type=values.duration("0s", "1d"),
        default="0s",
        help="How long /readyz fails, with traffic still served, before the drain.",
    ),
    flag(
        "--drain-timeout",
        "drain_timeout_s",
        type=values.duration("0s", "24d"),
        default="240s",
        help="How long open requests may take to end, at a stop or a reload.",
    ),
    flag(
        "--count-ttl",
        "count_ttl_s",
        type=values.duration("1ms", "365d"),
        default="2d",
        help="How long an idle endpoint's count is kept.",
    ),
    flag(
        "--dict-size",
        "dict_bytes",
        type=values.size("64k", "64g"),
        default="64m",
        help="The size of each shared dict.",
    ),
    flag(
        "--header-buffer-size",
        "header_buffer_bytes",
        type=values.size("1k", "16m"),
        default="32k",
        help="The longest request header line, and the largest response header.",
    ),
    flag(
        "--max-body-size",
        "max_body_bytes",
        type=values.size("0", "1048576g"),
        default="100m",
        help="The largest request body; 0 for no limit.",
    ),
    flag(
        "--resolver",
        "resolvers",
        type=Parsed("IP[:PORT]", values.parse_resolver),
        multiple=True,
        show_default="from /etc/resolv.conf",
        help="A name server. Repeatable.",
    ),
    flag(
        "--trusted-proxy",
        "trusted_proxies",
        type=Parsed("CIDR", parse_network),
        multiple=True,
        help="A balancer whose word on the client's address and scheme is taken. Repeatable.",
    ),
    flag(
        "--real-ip-header",
        type=Parsed("NAME", values.parse_real_ip_header),
        show_default="X-Forwarded-For",
        help="Where a trusted proxy puts the client's address.",
    ),
    flag(
        "--append-forwarded-for",
        is_flag=True,
        help="Add to a trusted proxy's X-Forwarded-For, in place of replacing it.",
    ),
    flag("--proxy-protocol", is_flag=True, help="Connections start with a PROXY protocol header."),
    flag(
        "--backend-ca",
        type=Parsed("FILE", values.parse_authorities),
        help="The authorities, in PEM, that vouch for backends with tls.verify.",
    ),
    nginx_flag,
]
