"""Settles one host between the Ingresses that ask for it. The oldest wins."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from fairkeel.model.certificates import Certificate
from fairkeel.model.problem import quoted
from fairkeel.sources.kubernetes.drafts import Claim, Rank, Stake, wildcard_of
from fairkeel.sources.kubernetes.notes import Note
from fairkeel.sources.kubernetes.objects import Age, Key
from fairkeel.sources.kubernetes.secrets import Secrets

_Notes = defaultdict[Key, list[Note]]


class Owner(NamedTuple):
    age: Age
    ingress: Key


@dataclass(frozen=True, slots=True)
class Site:
    claims: Mapping[Key, Sequence[Claim]] = field(default_factory=dict)  # by upstream
    owner: Owner | None = None  # the oldest that names the host
    certificate: Certificate | None = None
    # A wildcard's certificate covers this host, but came later and from another namespace.
    shuns_wildcard: bool = False
    certified_by: Owner | None = None


def settle_site(
    host: str, stakes: Iterable[Stake], wildcard: Site | None, secrets: Secrets, *, exclusive: bool
) -> tuple[Site, Mapping[Key, Sequence[Note]]]:
    """`wildcard` is the site that covers this host, if there is one."""
    notes: _Notes = defaultdict(list)
    ordered = sorted(stakes, key=attrgetter("age"))
    owner = next((Owner(it.age, it.ingress) for it in ordered if it.is_named), None)
    # With no route of its own, a host's requests are still the wildcard's.
    is_shared = exclusive or not any(stake.claims for stake in ordered)
    if owner and wildcard and wildcard.owner and is_shared:
        owner = min(owner, wildcard.owner)

    claims = [claim for stake in ordered for claim in stake.claims]
    if exclusive:
        claims = [claim for claim in claims if _is_allowed(claim, owner, notes)]
    winners = _winners(claims, notes)
    if not owner:
        return Site(winners), notes
    certificate, holder = _certificate(host, ordered, owner, secrets, notes)
    above = wildcard.certified_by if wildcard else None
    shuns = bool(above and owner < above and above.ingress.namespace != owner.ingress.namespace)
    return Site(winners, owner, certificate, shuns, holder), notes


def _is_allowed(claim: Claim, owner: Owner | None, notes: _Notes) -> bool:
    if not owner or claim.rank == Rank.LAST_RESORT:
        return False
    if claim.ingress.namespace == owner.ingress.namespace:
        return True
    message = f"{_spelt(claim.host)} belongs to the namespace of {owner.ingress}, which is older"
    notes[claim.ingress].append(Note("error", "HostTaken", claim.field, message))
    return False


def _winners(claims: Sequence[Claim], notes: _Notes) -> dict[Key, list[Claim]]:
    taken: dict[tuple[str, str], Claim] = {}
    winners = defaultdict(list)
    for claim in sorted(claims, key=attrgetter("rank")):
        first = taken.setdefault((claim.path, claim.path_type), claim)
        if first is claim:
            winners[claim.upstream].append(claim)
        elif _is_loss(claim, first):
            rival = first.field if first.ingress == claim.ingress else f"the older {first.ingress}"
            match = f"{claim.path_type} {quoted(claim.path)} on {_spelt(claim.host)}"
            message = f"{rival} already has {match}"
            notes[claim.ingress].append(Note("error", "Conflict", claim.field, message))
    return dict(winners)


def _is_loss(claim: Claim, first: Claim) -> bool:
    """A fallback is meant to give way to rules, and to its own Ingress's other fallbacks."""
    if claim.rank == Rank.RULE:
        return True
    return claim.rank == first.rank == Rank.FALLBACK and claim.ingress != first.ingress


def _certificate(
    host: str, stakes: Sequence[Stake], owner: Owner, secrets: Secrets, notes: _Notes
) -> tuple[Certificate | None, Owner | None]:
    """Only from the owner's namespace, even while that has none to give."""
    chosen, holder = None, None
    for stake in stakes:
        offered = _offer(host, stake, secrets, notes[stake.ingress]) if stake.tls else None
        if not offered or offered == chosen:
            continue
        if not holder and stake.ingress.namespace == owner.ingress.namespace:
            chosen, holder = offered, Owner(stake.age, stake.ingress)
            continue
        rival = (holder or owner).ingress
        message = f"the older {rival} decides the certificate of {_spelt(host)}"
        notes[stake.ingress].append(Note("warning", "Conflict", stake.tls[0].field, message))
    return chosen, holder


def _offer(host: str, stake: Stake, secrets: Secrets, notes: list[Note]) -> Certificate | None:
    found = []
    for entry in stake.tls:
        if entry.secret:  # An entry with none asks for the default certificate.
            certificate, fault = secrets.find(Key("Secret", stake.ingress.namespace, entry.secret))
            if fault:
                notes.append(Note("warning", "UnusableCertificate", entry.field, fault))
            if certificate:
                found.append((entry, certificate))
    for _, certificate in found:
        if host in certificate.names or wildcard_of(host) in certificate.names:
            return certificate
    if not found:
        return None
    entry, certificate = found[0]
    message = f"the certificate in {quoted(entry.secret)} is not for {_spelt(host)}"
    notes.append(Note("warning", "MismatchedCertificate", entry.field, message))
    return certificate


def _spelt(host: str) -> str:
    return quoted(host) if host else "any host"
