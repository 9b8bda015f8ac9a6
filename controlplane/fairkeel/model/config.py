"""A valid configuration, with every default applied and every value in canonical form."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Algorithm = Literal["least_connections", "two_choices", "round_robin", "ewma", "consistent_hash"]
PathType = Literal["Prefix", "Exact"]

ANY_HOST = ""


@dataclass(frozen=True, order=True)
class Endpoint:
    host: str  # an IPv4 address, a bracketed IPv6 address or a DNS name
    port: int
    weight: int = 1
    is_name: bool = False


@dataclass(frozen=True)
class Retry:
    attempts: int = 3  # the first one included
    timeout_s: float | None = None  # no new attempt starts after this


@dataclass(frozen=True)
class Timeouts:
    connect_s: float = 5.0
    read_s: float = 60.0
    send_s: float = 60.0


@dataclass(frozen=True)
class Key:
    """A piece of a request."""

    source: str  # ip, host, path, user, header, cookie or query
    name: str | None = None  # a header's is in lower case


@dataclass(frozen=True)
class Ejection:
    enabled: bool = True
    consecutive_failures: int = 5
    failure_rate_margin: int = 20  # percentage points above the other endpoints
    base_time_s: float = 2.0
    max_time_s: float = 60.0


@dataclass(frozen=True)
class HealthCheck:
    enabled: bool = False
    path: str = "/healthz"
    host: str | None = None
    interval_s: float = 5.0
    timeout_s: float = 2.0
    unhealthy_after: int = 3
    healthy_after: int = 2


@dataclass(frozen=True)
class Backend:
    endpoints: tuple[Endpoint, ...] = ()
    algorithm: Algorithm = "least_connections"
    retry: Retry = Retry()
    timeouts: Timeouts = Timeouts()
    hash_by: Key | None = None
    load_bound: float | None = None  # times an endpoint's share of the open attempts
    ejection: Ejection = Ejection()
    health_check: HealthCheck = HealthCheck()
    slow_start_s: float = 0.0


@dataclass(frozen=True, order=True, kw_only=True)
class Route:
    host: str = ANY_HOST
    path: str = "/"
    path_type: PathType = "Prefix"
    backend: str


@dataclass(frozen=True)
class Config:
    routes: tuple[Route, ...]
    backends: Mapping[str, Backend]  # by name
