"""The kinds of object that are watched: where each is served, and how its manifest is read."""

import base64
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from fairkeel.sources.kubernetes.annotations import PREFIXES
from fairkeel.sources.kubernetes.objects import (
    ConfigMap,
    Custom,
    EndpointSlice,
    Ingress,
    IngressClass,
    IngressPath,
    Key,
    Manifest,
    Member,
    Object,
    Rule,
    Secret,
    Service,
    ServicePort,
    Target,
    TlsEntry,
)
from fairkeel.sources.yaml_tree import MAX_DEPTH, MAX_VALUE_LENGTH

# Everyone waits while one is checked.
MAX_SPEC_BYTES = 64 << 10

_Identity = tuple[Key, str, str]

_SERVICE_LABEL = "kubernetes.io/service-name"
_CLASS_ANNOTATION = "kubernetes.io/ingress.class"
_DEFAULT_CLASS_ANNOTATION = "ingressclass.kubernetes.io/is-default-class"
_TLS_TYPE, _TLS_KEYS = "kubernetes.io/tls", ("tls.crt", "tls.key", "ca.crt", "ca.crl", "auth")


@dataclass(frozen=True)
class Kind:
    name: str
    api_version: str
    plural: str
    reader: Callable[[_Identity, Manifest], Object]
    selector: tuple[tuple[str, str], ...] = ()
    is_optional: bool = False  # its definition need not be installed
    is_names_only: bool = False  # the server leaves out all but each object's metadata

    def read(self, manifest: Manifest) -> Object:
        metadata = manifest["metadata"]
        key = Key(self.name, metadata.get("namespace", ""), metadata["name"])
        identity = key, metadata.get("uid", ""), metadata.get("resourceVersion", "")
        return self.reader(identity, manifest)

    def path(self, namespace: str = "") -> str:
        root = "apis" if "/" in self.api_version else "api"
        scope = f"/namespaces/{namespace}" if namespace else ""
        return f"/{root}/{self.api_version}{scope}/{self.plural}"


def _part(manifest: Manifest, *names: str) -> Manifest:
    for name in names:
        manifest = manifest.get(name) or {}
    return manifest


def _items(manifest: Manifest, name: str) -> list[Manifest]:
    return manifest.get(name) or []


def _ingress(identity: _Identity, manifest: Manifest) -> Ingress:
    key, metadata, spec = identity[0], manifest["metadata"], _part(manifest, "spec")
    annotations, default = _part(metadata, "annotations"), spec.get("defaultBackend")
    return Ingress(
        *identity,
        age=(metadata.get("creationTimestamp") or "", key.namespace, key.name),
        class_name=annotations.get(_CLASS_ANNOTATION) or spec.get("ingressClassName"),
        annotations={name: it for name, it in annotations.items() if name.startswith(PREFIXES)},
        rules=tuple(_rule(f"spec.rules[{i}]", it) for i, it in enumerate(_items(spec, "rules"))),
        default=_target("spec.defaultBackend", default) if default else None,
        tls=tuple(
            TlsEntry(f"spec.tls[{i}]", tuple(it.get("hosts") or ()), it.get("secretName") or "")
            for i, it in enumerate(_items(spec, "tls"))
        ),
        addresses=tuple(_balancer_addresses(manifest)),
        addressed_by=tuple(
            entry.get("manager", "")
            for entry in _items(metadata, "managedFields")
            if "f:ingress" in _part(entry, "fieldsV1", "f:status", "f:loadBalancer")
        ),
    )


def _rule(field: str, rule: Manifest) -> Rule:
    paths = []
    for index, item in enumerate(_items(_part(rule, "http"), "paths")):
        place = f"{field}.http.paths[{index}]"
        target = _target(f"{place}.backend", _part(item, "backend"))
        paths.append(IngressPath(place, item.get("path") or "/", item.get("pathType", ""), target))
    return Rule(field, rule.get("host") or "", tuple(paths))


def _target(field: str, backend: Manifest) -> Target:
    port = _part(backend, "service", "port")
    name = _part(backend, "service").get("name")
    return Target(field, name, port.get("number") or port.get("name", ""))


def _balancer_addresses(manifest: Manifest) -> list[str]:
    entries = _items(_part(manifest, "status", "loadBalancer"), "ingress")
    return [entry.get("ip") or entry.get("hostname", "") for entry in entries]


def _ingress_class(identity: _Identity, manifest: Manifest) -> IngressClass:
    spec, annotations = _part(manifest, "spec"), _part(manifest, "metadata", "annotations")
    is_default = annotations.get(_DEFAULT_CLASS_ANNOTATION) == "true"
    return IngressClass(*identity, spec.get("controller", ""), is_default, "parameters" in spec)


def _service(identity: _Identity, manifest: Manifest) -> Service:
    spec = _part(manifest, "spec")
    external_name = spec.get("externalName") if spec.get("type") == "ExternalName" else None
    addresses = [external_name, *_balancer_addresses(manifest), *(spec.get("externalIPs") or ())]
    if spec.get("type") != "LoadBalancer" and not any(addresses):
        addresses = spec.get("clusterIPs") or []
    return Service(
        *identity,
        ports=tuple(
            ServicePort(
                name=port.get("name") or "",
                number=port["port"],
                target=port.get("targetPort") or port["port"],
                app_protocol=port.get("appProtocol") or "",
            )
            for port in _tcp_ports(spec)
        ),
        external_name=external_name,
        family=(spec.get("ipFamilies") or ["IPv4"])[0],
        addresses=tuple(address for address in addresses if address and address != "None"),
        cluster_ip=spec.get("clusterIP") or "",
    )


def _tcp_ports(holder: Manifest) -> list[Manifest]:
    ports = _items(holder, "ports")
    return [port for port in ports if port.get("port") and port.get("protocol", "TCP") == "TCP"]


def _endpoint_slice(identity: _Identity, manifest: Manifest) -> EndpointSlice:
    return EndpointSlice(
        *identity,
        service=_part(manifest, "metadata", "labels").get(_SERVICE_LABEL, ""),
        family=manifest.get("addressType", ""),
        ports={port.get("name") or "": port["port"] for port in _tcp_ports(manifest)},
        members=tuple(_members(manifest)),
    )


def _members(manifest: Manifest) -> Iterator[Member]:
    for endpoint in _items(manifest, "endpoints"):
        conditions = _part(endpoint, "conditions")
        is_usable = conditions.get("ready") is not False
        if is_terminating := bool(conditions.get("terminating")):
            is_usable = is_usable or conditions.get("serving") is not False
        if is_usable:
            # Further addresses are the same pod's, and Kubernetes gives them no meaning.
            pod = _part(endpoint, "targetRef").get("name", "")
            yield Member(endpoint["addresses"][0], pod, not is_terminating)


def _secret(identity: _Identity, manifest: Manifest) -> Secret:
    data = {name: it or "" for name, it in _part(manifest, "data").items()}
    for name, text in _part(manifest, "stringData").items():  # only before it is applied
        data[name] = base64.b64encode(str(text).encode(errors="replace")).decode()
    if is_tls := manifest.get("type") == _TLS_TYPE:
        data = {name: it for name, it in data.items() if name in _TLS_KEYS}
    return Secret(*identity, is_tls, data)


def _configmap(identity: _Identity, manifest: Manifest) -> ConfigMap:
    data = _part(manifest, "data")
    return ConfigMap(*identity, {name: "" if it is None else str(it) for name, it in data.items()})


def _custom(identity: _Identity, manifest: Manifest) -> Custom:
    generation = manifest["metadata"].get("generation", 0)
    spec = _part(manifest, "spec")
    is_usable = isinstance(spec, dict) and _is_within_bounds(spec, MAX_DEPTH)
    is_usable = is_usable and len(json.dumps(spec)) <= MAX_SPEC_BYTES
    return Custom(*identity, generation, spec if is_usable else None, _part(manifest, "status"))


def _is_within_bounds(value: object, depth: int) -> bool:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return depth > 0 and all(_is_within_bounds(item, depth - 1) for item in value)
    return not isinstance(value, str) or len(value) <= MAX_VALUE_LENGTH


_NETWORKING, _OURS = "networking.k8s.io/v1", "fairkeel.io/v1alpha1"
_WITH_SERVICE = (("labelSelector", _SERVICE_LABEL),)
_ONLY_TLS = (("fieldSelector", f"type={_TLS_TYPE}"),)

KINDS = {
    kind.name: kind
    for kind in (
        Kind("IngressClass", _NETWORKING, "ingressclasses", _ingress_class),
        Kind("Ingress", _NETWORKING, "ingresses", _ingress),
        Kind("Service", "v1", "services", _service),
        Kind(
            "EndpointSlice", "discovery.k8s.io/v1", "endpointslices", _endpoint_slice, _WITH_SERVICE
        ),
        Kind("Secret", "v1", "secrets", _secret, _ONLY_TLS),
        Kind("ConfigMap", "v1", "configmaps", _configmap),
        Kind("FlowPolicy", _OURS, "flowpolicies", _custom, is_optional=True),
        Kind("Budget", _OURS, "budgets", _custom, is_optional=True),
    )
}
# Of other Secrets and of ConfigMaps, only those that something names are fetched.
WATCHED = [kind for kind in KINDS.values() if kind.name != "ConfigMap"]
FETCHED = {"Secret": (f"type!={_TLS_TYPE}",), "ConfigMap": ()}  # with their field selectors
