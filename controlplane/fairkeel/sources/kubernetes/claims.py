"""What Ingresses ask of hosts and of Services."""

from enum import IntEnum
from typing import Any, NamedTuple

from fairkeel.model.config import Filter, PathType, Route
from fairkeel.model.filters.chain import closed
from fairkeel.sources.kubernetes.objects import Age, IngressPath, Key, Target, TlsEntry
from fairkeel.sources.kubernetes.settings import Settings

UseId = tuple[Key, str, str]


class Rank(IntEnum):
    """A lower one wins, whatever the Ingresses' ages."""

    RULE = 0
    FALLBACK = 1  # for a host that the Ingress names; any host, if it has no rules
    LAST_RESORT = 2  # for any host, from an Ingress that has rules
    FLAG = 3  # --default-backend-service


class Use(NamedTuple):
    """A need for a backend."""

    age: Age
    ingress: Key
    target: Target
    settings: Settings
    main: str = ""  # for a canary, the name of the Ingress that it has joined

    @property
    def id(self) -> UseId:
        return self.ingress, self.target.field, self.main

    @property
    def service(self) -> Key:
        return Key("Service", self.ingress.namespace, self.target.service or "")


class Canary(NamedTuple):
    use: Use
    source: IngressPath
    split: dict[str, Any]  # the field `canary`, less its backend
    is_expected: bool  # to find a main rule
    ends_sessions: bool  # an affinity cookie does not keep a client on its side


class Claim(NamedTuple):
    rank: Rank
    age: Age
    ingress: Key
    host: str
    path: str
    path_type: PathType
    source: IngressPath  # as written; a default backend's has no path
    filters: tuple[Filter, ...]
    use: Use | None = None  # None if a filter always answers
    spare: Use | None = None  # the Ingress's own Service for `fallback` and `errorPages`
    canary: Canary | None = None
    is_raw: bool = False  # a Prefix that also matches inside a segment
    affinity: dict[str, Any] | None = None  # the field, which a canary may amend

    @property
    def uses(self) -> list[Use]:
        return [it for it in (self.use, self.spare, self.canary and self.canary.use) if it]

    def closed(self, reason: str) -> "Claim":
        return self._replace(filters=closed(reason), use=None, spare=None, canary=None)


class Wish(NamedTuple):
    """For a host to stand for another, unless it has routes of its own."""

    source: str
    field: str
    redirect_status: int | None = None  # a twin redirects, and an alias serves
    copies: int = 0  # how many aliases the Ingress has


class Stake(NamedTuple):
    """One Ingress's interest in one host."""

    age: Age
    ingress: Key
    is_named: bool = False  # otherwise it gives the Ingress no right to the host
    claims: tuple[Claim, ...] = ()
    tls: tuple[TlsEntry, ...] = ()  # the closest match first
    canaries: tuple[Canary, ...] = ()
    wish: Wish | None = None
    app_root: tuple[Route, ...] = ()
    client_check: Filter | None = None  # `clientCertificate`, or `closed` if that cannot be had
    is_regex: bool = False
    is_guarded: bool = False
    has_server_snippet: bool = False
