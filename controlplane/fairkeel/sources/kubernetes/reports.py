"""What an object's author is told: its status and its Events. No I/O."""

import hashlib
from collections.abc import Iterator, Sequence
from ipaddress import ip_address
from itertools import groupby
from operator import attrgetter

from fairkeel.model.problem import printable
from fairkeel.sources.kubernetes.kinds import KINDS
from fairkeel.sources.kubernetes.notes import Note, has_error
from fairkeel.sources.kubernetes.objects import Custom, Ingress, Manifest, Object
from fairkeel.sources.kubernetes.options import CONTROLLER

_LONGEST_MESSAGE = 1000


def ingress_status(ingress: Ingress, addresses: Sequence[str], manager: str) -> Manifest | None:
    """What to patch, if anything. Only addresses that `manager` wrote are ever cleared."""
    if set(ingress.addresses) == set(addresses):
        return None
    if not addresses and manager not in ingress.addressed_by:
        return None
    entries = [{"ip" if _is_ip(it) else "hostname": it} for it in sorted(set(addresses))]
    return {"loadBalancer": {"ingress": entries or None}}


def custom_status(custom: Custom, notes: Sequence[Note], now: str) -> Manifest | None:
    """What to patch, if anything."""
    # What depends on Ingresses would differ between installations, which would take turns writing.
    notes = [note for note in notes if note.reason != "BudgetTooSmall"]
    is_accepted = not has_error(notes)
    condition = {
        "type": "Accepted",
        "status": str(is_accepted),
        "reason": "Accepted" if is_accepted else "Invalid",
        "message": _joined(notes),
        "observedGeneration": custom.generation,
        "lastTransitionTime": now,
    }
    others = []
    for old in custom.status.get("conditions") or ():
        if old.get("type") != "Accepted":
            others.append(old)
        elif old.get("status") == condition["status"]:
            condition["lastTransitionTime"] = old.get("lastTransitionTime", now)
    status = {"observedGeneration": custom.generation, "conditions": [*others, condition]}
    return None if status.items() <= custom.status.items() else status


def events(subject: Object, notes: Sequence[Note], now: str) -> Iterator[Manifest]:
    """One for each reason, named for its content, so that any control plane repeats it in place."""
    key, by_reason = subject.key, attrgetter("reason")
    for reason, group in groupby(sorted(notes, key=by_reason), by_reason):
        message = _joined(list(group))
        digest = hashlib.sha256(f"{subject.uid} {reason} {message}".encode()).hexdigest()[:16]
        yield {
            "metadata": {
                "namespace": key.namespace or "default",
                "name": f"{key.name[:200].rstrip('.-')}.{digest}",
            },
            "involvedObject": {
                "apiVersion": KINDS[key.kind].api_version,
                **key._asdict(),
                "uid": subject.uid,
            },
            "type": "Warning",
            "reason": reason,
            "message": message,
            "source": {"component": "fairkeel"},
            "reportingComponent": CONTROLLER,
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        }


def _joined(notes: Sequence[Note]) -> str:
    """Fields that have the same message share it, so that a long list still fits."""
    fields: dict[str, list[str]] = {}
    for note in notes:
        fields.setdefault(note.message, []).extend([note.field] if note.field else [])
    parts = (f"{', '.join(names)}: {text}" if names else text for text, names in fields.items())
    text = printable(" | ".join(parts))
    return text if len(text) <= _LONGEST_MESSAGE else text[: _LONGEST_MESSAGE - 3] + "..."


def _is_ip(text: str) -> bool:
    try:
        ip_address(text)
    except ValueError:
        return False
    return True
