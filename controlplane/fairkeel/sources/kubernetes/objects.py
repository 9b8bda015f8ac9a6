"""What is kept of Kubernetes objects: only the fields that are used, since there are thousands."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Manifest = dict[str, Any]
Age = tuple[str, str, str]  # sorts the oldest first

NAME = re.compile(r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?")


class Key(NamedTuple):
    kind: str
    namespace: str  # "" for a cluster-wide object
    name: str

    @property
    def is_possible(self) -> bool:
        """For a namespaced object. If not, it must not go into a URL."""
        return bool(NAME.fullmatch(self.namespace) and NAME.fullmatch(self.name))

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}{'/' if self.namespace else ''}{self.name}"


@dataclass(frozen=True, slots=True)
class Object:
    """Equal objects translate alike: a change of status or of version alone is no change."""

    key: Key
    uid: str
    version: str = field(compare=False)


@dataclass(frozen=True, slots=True)
class Target:
    """An Ingress's backend."""

    field: str
    service: str | None  # None for a resource
    port: int | str | None  # None for the first


@dataclass(frozen=True, slots=True)
class IngressPath:
    field: str
    path: str
    path_type: str
    target: Target


@dataclass(frozen=True, slots=True)
class Rule:
    field: str
    host: str
    paths: tuple[IngressPath, ...]


@dataclass(frozen=True, slots=True)
class TlsEntry:
    field: str
    hosts: tuple[str, ...]
    secret: str


@dataclass(frozen=True, slots=True)
class Ingress(Object):
    age: Age
    class_name: str | None
    annotations: Mapping[str, str]
    rules: tuple[Rule, ...]
    default: Target | None
    tls: tuple[TlsEntry, ...]
    addresses: tuple[str, ...] = field(compare=False)  # in its status
    addressed_by: tuple[str, ...] = field(compare=False)  # the field managers that wrote those


@dataclass(frozen=True, slots=True)
class IngressClass(Object):
    controller: str
    is_default: bool
    has_parameters: bool


@dataclass(frozen=True, slots=True)
class ServicePort:
    name: str
    number: int
    target: int | str
    app_protocol: str


@dataclass(frozen=True, slots=True)
class Service(Object):
    ports: tuple[ServicePort, ...]  # those for TCP
    external_name: str | None
    family: str  # the primary one: IPv4 or IPv6
    addresses: tuple[str, ...]  # at which clients reach it
    cluster_ip: str  # "None" if it is headless


class Member(NamedTuple):
    address: str
    pod: str  # "" if the slice does not say
    is_ready: bool  # otherwise it is terminating, but still serves


@dataclass(frozen=True, slots=True)
class EndpointSlice(Object):
    service: str
    family: str
    ports: Mapping[str, int]  # by the name of the Service's port
    members: tuple[Member, ...]


@dataclass(frozen=True, slots=True)
class Secret(Object):
    is_tls: bool
    data: Mapping[str, str] = field(repr=False)  # in base64


@dataclass(frozen=True, slots=True)
class ConfigMap(Object):
    data: Mapping[str, str] = field(repr=False)


@dataclass(frozen=True, slots=True)
class Custom(Object):
    """A FlowPolicy or a Budget."""

    generation: int
    spec: Manifest | None  # None if it is too deep or too large
    status: Manifest = field(compare=False)
