"""Kubernetes manifests, from as few words as a test needs."""

import base64
from pathlib import Path

NAMESPACE = "team-a"
NGINX = "nginx.ingress.kubernetes.io/"


def manifest(version, kind, name, namespace=None, *, metadata=(), **fields):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {}), **dict(metadata)}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}


def namespace(name):
    return manifest("v1", "Namespace", name)


def ingress_class(name="fairkeel", controller="fairkeel.io/ingress-controller", *, default=False):
    annotations = {"ingressclass.kubernetes.io/is-default-class": "true"} if default else {}
    metadata, spec = {"annotations": annotations}, {"controller": controller}
    return manifest("networking.k8s.io/v1", "IngressClass", name, metadata=metadata, spec=spec)


def backend(target):
    """ "web", "web:8080", "web:http", or a backend as it is."""
    if not isinstance(target, str):
        return target
    name, _, port = target.partition(":")
    port = {"name": port} if port[:1].isalpha() else {"number": int(port or 80)}
    return {"service": {"name": name, "port": port}}


def ingress(
    name, routes=(), ns=NAMESPACE, *, default=None, tls=(), of="fairkeel", annotations=(), **ours
):
    """`routes` maps "[TYPE ]HOST/PATH" to a backend; `tls` maps Secrets to their hosts.

    Other keywords are Fairkeel's annotations, with "_" for "-".
    """
    rules = []
    for route, target in dict(routes).items():
        start, slash, path = route.partition("/")
        path_type, _, host = start.rpartition(" ")
        item = {"path": slash + path, "pathType": path_type or "Prefix", "backend": backend(target)}
        rules.append({"http": {"paths": [item]}} | ({"host": host} if host else {}))
    spec = {
        "ingressClassName": of,
        "rules": rules,
        "defaultBackend": default and backend(default),
        "tls": [{"secretName": secret, "hosts": hosts} for secret, hosts in dict(tls).items()],
    }
    ours = {f"fairkeel.io/{key.replace('_', '-')}": value for key, value in ours.items()}
    metadata = {"annotations": {**dict(annotations), **ours}}
    spec = {key: value for key, value in spec.items() if value}
    return manifest("networking.k8s.io/v1", "Ingress", name, ns, metadata=metadata, spec=spec)


def service(name, ns=NAMESPACE, *, ports=({"name": "http", "port": 80},), **spec):
    return manifest("v1", "Service", name, ns, spec={"ports": list(ports), **spec})


def external(name, target, port=80, ns=NAMESPACE):
    ports = [{"name": "http", "port": port}]
    return service(name, ns, ports=ports, type="ExternalName", externalName=target)


def endpoint(host, *, pod=None, **conditions):
    reference = {"targetRef": {"kind": "Pod", "name": pod}} if pod else {}
    return {"addresses": [getattr(host, "host", host)], "conditions": conditions, **reference}


def terminating(host):
    return endpoint(host, ready=False, serving=True, terminating=True)


def endpoint_slice(of, members, ns=NAMESPACE, *, name=None, ports=(("http", 8080),)):
    """Each member is a pod, an address, or the result of `endpoint`."""
    endpoints = [it if isinstance(it, dict) else endpoint(it) for it in members]
    return manifest(
        "discovery.k8s.io/v1",
        "EndpointSlice",
        name or of,
        ns,
        metadata={"labels": {"kubernetes.io/service-name": of}},
        addressType="IPv6" if any(":" in it["addresses"][0] for it in endpoints) else "IPv4",
        ports=[{"name": port, "port": number} for port, number in dict(ports).items()],
        endpoints=endpoints,
    )


def tls_secret(name, files, ns=NAMESPACE):
    """`files` is what `tls.issue` returns."""
    data = {
        key: base64.b64encode(Path(files[part]).read_bytes()).decode()
        for key, part in (("tls.crt", "cert"), ("tls.key", "key"))
    }
    return manifest("v1", "Secret", name, ns, type="kubernetes.io/tls", data=data)


def opaque_secret(name, data, ns=NAMESPACE):
    encoded = {key: base64.b64encode(text.encode()).decode() for key, text in data.items()}
    return manifest("v1", "Secret", name, ns, data=encoded)


def configmap(name, data, ns=NAMESPACE):
    return manifest("v1", "ConfigMap", name, ns, data=data)


def nginx(**annotations):
    """Those of ingress-nginx, with "_" for "-"."""
    return {NGINX + key.replace("_", "-"): value for key, value in annotations.items()}


def flow_policy(name, ns=NAMESPACE, **spec):
    return manifest("fairkeel.io/v1alpha1", "FlowPolicy", name, ns, spec=spec)


def budget(name, **spec):
    return manifest("fairkeel.io/v1alpha1", "Budget", name, spec=spec)
