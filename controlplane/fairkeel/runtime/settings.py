"""What the flags say, parsed."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from fairkeel.model.address import Address
from fairkeel.model.config import Network

AccessLog = Path | Literal["stdout", "off"]
LogFormat = Literal["text", "json", "ingress-nginx"]


@dataclass(frozen=True, kw_only=True)
class ProxySettings:
    listen: tuple[Address, ...]
    listen_tls: tuple[Address, ...] = ()
    status: Address
    workers: int | None
    state_dir: Path | None
    access_log: AccessLog
    access_log_format: LogFormat = "text"
    nginx_metrics: bool = False
    shutdown_delay_s: float
    drain_timeout_s: float
    count_ttl_s: float
    dict_bytes: int
    header_buffer_bytes: int
    max_body_bytes: int
    resolvers: tuple[Address, ...]
    nginx: str | None
    backend_ca: Path | None = None
    trusted_proxies: tuple[Network, ...] = ()
    real_ip_header: str | None = None
    append_forwarded_for: bool = False
    proxy_protocol: bool = False


@dataclass(frozen=True, kw_only=True)
class AdminSettings:
    address: Address
    token: str | None = field(repr=False)
