"""The ConfigMap of ingress-nginx, as what every Ingress inherits."""

from collections.abc import Mapping

from fairkeel.sources.kubernetes.annotations import Inherited, describe_setting

__all__ = ["describe_setting", "read_configmap"]


def read_configmap(data: Mapping[str, str]) -> Inherited:
    return Inherited(tuple(sorted(data.items())))
