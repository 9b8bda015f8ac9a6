"""Finds ingress-nginx itself in the input, and says what its arguments become."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass

from fairkeel.model.problem import quoted, shortened
from fairkeel.sources.kubernetes.annotations import NGINX
from fairkeel.sources.kubernetes.objects import Key
from fairkeel.sources.manifests.findings import Finding
from fairkeel.sources.manifests.inventory import Found, Inventory

_PROGRAM = "nginx-ingress-controller"
_IMAGE = re.compile(rf"ingress-nginx/controller|{_PROGRAM}")
_CONFIGMAP = re.compile(
    r"(.*-)?(ingress-nginx|nginx-ingress)(-.*)?-controller"
    r"|nginx-configuration|nginx-load-balancer(-microk8s)?-conf"
)
_LABELS = {"app.kubernetes.io/name": "ingress-nginx", "app.kubernetes.io/component": "controller"}
_NOT_SETTINGS = re.compile(r".*(tcp|udp|headers)(-services)?")

# What stands for each argument; {} is its value.
_FLAGS = {
    "configmap": "--configmap={}",
    "default-backend-service": "--default-backend-service={}",
    "default-ssl-certificate": "--default-certificate={}",
    "ingress-class": "--also-serve-class={}",
    "publish-service": "--publish-service, with its own Service",
    "publish-status-address": "--publish-address, with its own addresses",
    "http-port": "--listen=0.0.0.0:{}",
    "https-port": "--listen-tls=0.0.0.0:{}",
    "healthz-port": "--status=0.0.0.0:{}",
    "shutdown-grace-period": "--shutdown-delay={}s",
    "kubeconfig": "the variable KUBECONFIG",
}
_EVERY_NAMESPACE = (
    "Fairkeel serves the class's Ingresses in every namespace",
    "give the Ingresses that it must not serve another class",
)
_NO_STREAMS = ("Fairkeel proxies only HTTP", "give these ports a LoadBalancer Service of their own")
_DIFFERENT = {
    "watch-namespace": _EVERY_NAMESPACE,
    "watch-namespace-selector": _EVERY_NAMESPACE,
    "watch-ingress-without-class": (
        "an Ingress with no class is served only through a default IngressClass",
        "give each a class, or mark the IngressClass as the default",
    ),
    "disable-catch-all": (
        "rules with no host, and Ingresses with only a defaultBackend, are served",
        "refuse them with an admission policy",
    ),
    "disable-svc-external-name": (
        "ExternalName Services are served",
        "refuse them with an admission policy",
    ),
    "enable-ssl-chain-completion": (
        "missing intermediate certificates are not fetched",
        "put the whole chain in tls.crt",
    ),
    "enable-topology-aware-routing": ("topology hints are not used", ""),
    "report-node-internal-ip-address": (
        "nodes' addresses are not written to the Ingresses' status",
        "list them with --publish-address",
    ),
    "validating-webhook": (
        "there is no webhook, so a faulty Ingress is stored, and gets an Event",
        "run `fairkeel check` before applying",
    ),
    "enable-metrics": (
        "the metrics have other names",
        "--nginx-metrics adds those of ingress-nginx on requests, connections and configuration",
    ),
    "enable-ssl-passthrough": ("TLS is never passed through", "see the Ingresses that ask for it"),
}
# These concern only how ingress-nginx itself runs.
_NEEDLESS = re.compile(
    r"controller-class|ingress-class-by-name|election-.*|disable-leader-election|update-status.*"
    r"|validating-webhook-.*|enable-annotation-validation|disable-full-test|deep-inspect|v|log.*"
    r"|.*metrics.*|.*-buckets?|bucket-factor|report-status-classes|monitor-max-batch-size|profil.*"
    r"|sync-.*|status-.*|health-check-.*|healthz-host|(default-server|stream|.*-proxy)-port"
    r"|disable-sync-events|post-shutdown-grace-period|dynamic-configuration-retries|maxmind-.*"
)


@dataclass(frozen=True)
class Controller:
    found: Found
    arguments: dict[str, str]

    def serves(self, names: Container[str | None], owners: Container[str | None]) -> bool:
        """Any of these classes, by their names or by their IngressClasses' controllers."""
        owner = self.arguments.get("controller-class", "k8s.io/ingress-nginx")
        return self.arguments.get("ingress-class", "nginx") in names or owner in owners

    def reference(self, kind: str, argument: str) -> Key | None:
        namespace, slash, name = self.arguments.get(argument, "").partition("/")
        return Key(kind, namespace, name) if slash else None


def controllers_in(inventory: Inventory) -> Iterator[Controller]:
    for key, found in inventory.found.items():
        is_workload = key.kind in ("Deployment", "DaemonSet")
        if not (is_workload and _mentions_controller(found) and inventory.get(key)):
            continue
        for container in found.manifest["spec"]["template"]["spec"]["containers"]:
            words = [*container.get("command", ()), *container.get("args", ())]
            if _IMAGE.search(f"{container.get('image')} {words[:2]}"):
                yield Controller(found, _arguments(words, key.namespace))


def _mentions_controller(found: Found) -> bool:
    """Before its shape is checked: other workloads' faults are not ours to report."""
    try:
        containers = found.manifest["spec"]["template"]["spec"]["containers"]
        values = [it.get(name) for it in containers for name in ("image", "command", "args")]
    except (AttributeError, KeyError, TypeError):
        return False
    firsts = (it[0] if isinstance(it, list) and it else it for it in values)
    return any(isinstance(it, str) and _IMAGE.search(it) for it in firsts)


def _arguments(words: list[str], namespace: str) -> dict[str, str]:
    arguments, waiting = {}, None
    for word in (it.replace("$(POD_NAMESPACE)", namespace).strip() for it in words):
        if word.startswith("-"):
            name, equals, value = word.lstrip("-").partition("=")
            arguments[name], waiting = (value, None) if equals else ("true", name)
        elif waiting:
            arguments[waiting], waiting = word, None
    return {name: value for name, value in arguments.items() if name}


def usual_configmaps(inventory: Inventory) -> list[Key]:
    """Those that are named or labelled as its charts and manifests do."""
    keys = []
    for key, found in inventory.found.items():
        if key.kind == "ConfigMap" and not _NOT_SETTINGS.fullmatch(key.name):
            labels = found.manifest["metadata"].get("labels")
            is_labelled = isinstance(labels, dict) and all(
                labels.get(name) == value for name, value in _LABELS.items()
            )
            if _CONFIGMAP.fullmatch(key.name) or (is_labelled and key.name.endswith("controller")):
                keys.append(key)
    return keys


def judge_argument(name: str, controller: Controller, inventory: Inventory) -> Finding | None:
    """None if Fairkeel needs nothing in its place."""
    field, value = f"--{name}", controller.arguments[name]
    if value in ("", "false") or (_NEEDLESS.fullmatch(name) and name not in _DIFFERENT):
        return None
    if name in _FLAGS:
        return Finding("flag", field, f"becomes {_FLAGS[name].format(shortened(value))}")
    if name in _DIFFERENT:
        return Finding("differs", field, *_DIFFERENT[name])
    if name in ("tcp-services-configmap", "udp-services-configmap"):
        key = controller.reference("ConfigMap", name)
        if not (found := key and inventory.get(key)):
            return Finding("warning", field, *_NO_STREAMS, "its ConfigMap is not in the input")
        ports = shortened(", ".join(found.manifest.get("data", ())))
        return Finding("unsupported", field, *_NO_STREAMS, f"ports {ports}") if ports else None
    if name == "annotations-prefix":
        if value == NGINX.removesuffix("/"):
            return None
        how = f"annotations under {quoted(value)} are not read, even those that guard access"
        return Finding("unsupported", field, how, f"rename them to {NGINX}, and check again")
    return Finding("warning", field, "Fairkeel has no such flag")
