"""The document behind `GET /v1/status`."""

from dataclasses import asdict
from typing import Any

from fairkeel.model.config import Backend
from fairkeel.reconcile.desired import Desired
from fairkeel.reconcile.publisher import Publisher
from fairkeel.store.connection import StoreError


def describe(desired: Desired, publisher: Publisher) -> dict[str, Any]:
    head, error = publisher.head, publisher.error
    redis: dict[str, object] = {"connected": not isinstance(error, StoreError)}
    if error:
        redis["error"] = str(error)
    return {
        "role": publisher.role,
        "snapshot": asdict(head) if head else None,
        "config": {
            "source": desired.source,
            "ok": desired.ok,
            "published": head is not None and head.digest == publisher.wanted.digest,
            "problems": [asdict(problem) for problem in desired.problems],
        },
        "redis": redis,
        "backends": {name: _backend(it) for name, it in sorted(desired.config.backends.items())},
        "routes": len(desired.config.routes),
    }


def _backend(backend: Backend) -> dict[str, object]:
    endpoints = {f"{it.host}:{it.port}": {"weight": it.weight} for it in backend.endpoints}
    return {"algorithm": backend.algorithm, "endpoints": endpoints}
