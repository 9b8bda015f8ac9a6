"""A valid configuration, with every default applied and every value in canonical form."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Algorithm = Literal["least_connections"]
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
class Backend:
    endpoints: tuple[Endpoint, ...] = ()
    algorithm: Algorithm = "least_connections"
    retry: Retry = Retry()
    timeouts: Timeouts = Timeouts()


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
