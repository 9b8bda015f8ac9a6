"""What the flags say about a cluster."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fairkeel.sources.kubernetes.objects import Key

CONTROLLER = "fairkeel.io/ingress-controller"


@dataclass(frozen=True, kw_only=True)
class Options:
    ingress_class: str = "fairkeel"
    also_serve_classes: tuple[str, ...] = ()
    publish_addresses: tuple[str, ...] = ()
    publish_service: Key | None = None
    default_certificate: Key | None = None
    default_backend_service: Key | None = None
    configmap: Key | None = None
    exclusive_hosts: bool = False
    defaults: Mapping[str, Any] = field(default_factory=dict)  # a valid `defaults` section

    @property
    def manager(self) -> str:
        """Under which writes are recorded. It tells two installations apart."""
        return f"fairkeel-{self.ingress_class}"[:128]
