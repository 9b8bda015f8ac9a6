"""The names that the configuration gives to what a cluster's objects define."""

import hashlib

from fairkeel.sources.kubernetes.objects import Key

_LONGEST = 128


def name_of(*parts: object) -> str:
    """Unambiguous, since only the last part may hold a dot, and no object's name has a "_"."""
    name = ".".join(str(part) for part in parts if part)
    if len(name) <= _LONGEST:
        return name
    suffix = "_" + hashlib.sha256(name.encode()).hexdigest()[:16]
    return name[: _LONGEST - len(suffix)] + suffix


def spare_name(service: Key) -> str:
    """Of the backend that a Service is as a default backend, at its first port."""
    return name_of(service.namespace, f"{service.name}_default")
