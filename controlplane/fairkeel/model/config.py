"""A valid configuration, with every default applied and every value in canonical form."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from ipaddress import IPv4Network, IPv6Network
from typing import Literal

from fairkeel.model.certificates import Certificate

Algorithm = Literal["least_connections", "two_choices", "round_robin", "ewma", "consistent_hash"]
PathType = Literal["Prefix", "Exact", "Regex"]
Protocol = Literal["http", "https", "grpc", "grpcs"]
Streams = Literal["hold", "release"]
Network = IPv4Network | IPv6Network

ANY_HOST = ""
CATCH_ALL = "catch-all"  # both a level and a schema, in every policy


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
    on_5xx: bool = False  # 502, 503 and 504 answers are retried too


@dataclass(frozen=True)
class BackendTls:
    verify: bool = False
    server_name: str | None = None  # in place of each endpoint's DNS name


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
    consecutive_failures: int = 4
    failure_rate_margin: int = 20  # percentage points above the other endpoints
    base_time_s: float = 3.0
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
class Budget:
    limit: Fraction
    policy: str = "fair"


@dataclass(frozen=True)
class Allocation:
    """How a backend competes for its budgets. The bounds count running requests."""

    share: Fraction = Fraction(1)
    minimum: int = 0
    maximum: int | None = None
    priority: int = 0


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
    flow_policy: str | None = None
    uses: Mapping[str, Fraction] = field(default_factory=dict)  # one request's cost, by budget
    allocation: Allocation = Allocation()
    protocol: Protocol = "http"
    tls: BackendTls = BackendTls()

    @property
    def has_tls(self) -> bool:
        return self.protocol in ("https", "grpcs")


@dataclass(frozen=True, order=True)
class Filter:
    name: str  # its field in the file
    text: str = field(repr=False)  # its part of the snapshot, which may hold password hashes


@dataclass(frozen=True, order=True, kw_only=True, slots=True)
class Origin:
    """The Ingress's rule behind a route, for metrics and logs."""

    namespace: str = ""
    ingress: str = ""
    path: str = ""  # as it is written there
    service: str = ""
    upstream: str = ""  # ingress-nginx's name for the Service's port
    canary: str = ""  # likewise


@dataclass(frozen=True, order=True, kw_only=True)
class Route:
    host: str = ANY_HOST
    path: str = "/"
    path_type: PathType = "Prefix"
    backend: str  # empty if a filter always answers
    filters: tuple[Filter, ...] = ()  # in running order
    origin: Origin = Origin()


@dataclass(frozen=True)
class Level:
    exempt: bool = False
    shares: int = 30
    lendable_percent: int = 100
    borrowing_percent: int | None = None
    priority: int = 0
    max_seats_per_flow: int | None = None
    queue_length: int = 50  # for each flow
    max_waiters: int = 10_000
    queue_timeout_s: float = 15.0


@dataclass(frozen=True)
class FlowKey:
    key: Key
    pattern: str | None = None  # its first group stands in for the whole value


@dataclass(frozen=True)
class HeaderTest:
    """Has exactly one of the four tests."""

    name: str  # in lower case
    equals: frozenset[str] | None = None
    contains: frozenset[str] | None = None
    regex: str | None = None
    present: bool | None = None


@dataclass(frozen=True)
class Entry:
    """Conditions that must all hold. None allows anything, and an empty set nothing."""

    methods: frozenset[str] | None = None
    hosts: frozenset[str] | None = None
    prefixes: frozenset[str] | None = None  # with no trailing slash, so the root is ""
    path_regex: str | None = None
    ranges: frozenset[Network] | None = None
    headers: tuple[HeaderTest, ...] = ()  # by name
    negated: "Entry | None" = None


@dataclass(frozen=True)
class FlowSchema:
    name: str = CATCH_ALL
    level: str = CATCH_ALL
    width: int = 1
    streams: Streams | None = None
    fair_by: tuple[FlowKey, ...] = ()
    match: tuple[Entry, ...] | None = None  # any of them; None matches every request


@dataclass(frozen=True, kw_only=True)
class FlowPolicy:
    seats: int | None = None  # either this or the next
    seats_per_endpoint: int | None = None
    dry_run: bool = False
    show_keys: bool = False
    response_headers: bool = True
    levels: Mapping[str, Level]  # by name
    schemas: tuple[FlowSchema, ...]  # in matching order


@dataclass(frozen=True)
class CertificateFiles:
    cert: str
    key: str
    hosts: frozenset[str] | None = None  # None for the certificate's own names
    is_default: bool = False


@dataclass(frozen=True)
class Config:
    routes: tuple[Route, ...]
    backends: Mapping[str, Backend]  # by name
    flow_policies: Mapping[str, FlowPolicy] = field(default_factory=dict)  # unused ones too
    budgets: Mapping[str, Budget] = field(default_factory=dict)
    certificates: Mapping[str, Certificate] = field(default_factory=dict)  # by host or *.wildcard
    default_certificate: Certificate | None = None
    certificate_files: tuple[CertificateFiles, ...] = ()  # a file source fills the two above
