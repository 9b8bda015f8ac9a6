"""Chooses the Ingresses to check, and which of them one controller would serve together."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from fairkeel.sources.kubernetes.objects import Ingress, IngressClass
from fairkeel.sources.kubernetes.options import CONTROLLER, Options
from fairkeel.sources.manifests.controller import Controller

# For when the IngressClass is not in the input.
_OTHERS = (
    *("alb", "ambassador", "apisix", "avi-lb", "azure-application-gateway"),
    *("azure/application-gateway", "caddy", "cilium", "citrix", "cloudflare-tunnel", "contour"),
    *("f5", "gce", "haproxy", "higress", "istio", "kong", "ngrok", "openshift-default"),
    *("pomerium", "skipper", "tailscale", "traefik"),
)


@dataclass
class Selection:
    groups: list[list[Ingress]] = field(default_factory=list)
    skipped: dict[str, int] = field(default_factory=dict)  # by class; "" for none


def select(
    ingresses: Sequence[Ingress],
    classes: Sequence[IngressClass],
    controllers: Sequence[Controller],
    chosen: Sequence[str],
) -> Selection:
    """Classes that were not `chosen` are kept apart, as they often repeat each other's hosts."""
    owners = {it.key.name: it.controller for it in classes}
    default = next((it.key.name for it in classes if it.is_default), "")
    by_class = defaultdict(list)
    for ingress in ingresses:
        by_class[ingress.class_name or default].append(ingress)

    if chosen:
        names = [name for name in by_class if name in chosen]
        groups = [[it for name in names for it in by_class.pop(name)]]
    else:
        names = [name for name in by_class if not _is_other(name, owners.get(name), controllers)]
        # Those with no class, and those that have moved already, join the largest class.
        joining = [
            it
            for name in names
            if name in ("", Options.ingress_class) or owners.get(name) == CONTROLLER
            for it in by_class.pop(name)
        ]
        groups = [by_class.pop(name) for name in names if name in by_class] or [[]]
        max(groups, key=len).extend(joining)
    return Selection(groups, {name: len(each) for name, each in sorted(by_class.items())})


def _is_other(name: str, owner: str | None, controllers: Sequence[Controller]) -> bool:
    if any(it.serves([name], [owner]) for it in controllers):
        return False
    if owner:
        return owner != CONTROLLER and ("nginx" not in owner or owner.startswith("nginx.org/"))
    return "nginx" not in name and f"{name}-".startswith(tuple(f"{it}-" for it in _OTHERS))
