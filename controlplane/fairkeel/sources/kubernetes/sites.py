"""Settles one host between the Ingresses that ask for it. The oldest wins."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from fairkeel.model.certificates import Certificate
from fairkeel.model.config import Route
from fairkeel.model.problem import quoted
from fairkeel.sources.kubernetes import winners
from fairkeel.sources.kubernetes.claims import Claim, Rank, Stake
from fairkeel.sources.kubernetes.drafts import wildcard_of
from fairkeel.sources.kubernetes.notes import Note
from fairkeel.sources.kubernetes.objects import Age, Key
from fairkeel.sources.kubernetes.secrets import Secrets
from fairkeel.sources.kubernetes.winners import Notes, field_of, spelt


class Owner(NamedTuple):
    age: Age
    ingress: Key


@dataclass(frozen=True, slots=True)
class Site:
    claims: tuple[Claim, ...] = ()
    derived: tuple[Route, ...] = ()  # redirects that no rule declares
    owner: Owner | None = None  # the oldest that names the host
    certificate: Certificate | None = None
    # A wildcard's certificate covers this host, but came later and from another namespace.
    shuns_wildcard: bool = False
    certified_by: Owner | None = None


NO_SITE = Site()


def settle_site(
    host: str, stakes: Iterable[Stake], wildcard: Site | None, secrets: Secrets, *, exclusive: bool
) -> tuple[Site, Mapping[Key, Sequence[Note]]]:
    """`wildcard` is the site that covers this host, if there is one."""
    notes: Notes = defaultdict(list)
    ordered = sorted(stakes, key=attrgetter("age"))
    owner = next((Owner(it.age, it.ingress) for it in ordered if it.is_named), None)
    # With no route of its own, a host's requests are still the wildcard's.
    is_shared = exclusive or not any(stake.claims for stake in ordered)
    if owner and wildcard and wildcard.owner and is_shared:
        owner = min(owner, wildcard.owner)

    claims, admitted = [claim for stake in ordered for claim in stake.claims], ordered
    if exclusive:
        claims = [claim for claim in claims if _is_allowed(claim, owner, notes)]
        admitted = [
            it for it in ordered if owner and it.ingress.namespace == owner.ingress.namespace
        ]
    claims = winners.winners_of(claims, notes)
    winners.join_canaries(host, claims, ordered, notes)
    if not owner:
        return Site(tuple(claims)), notes
    winners.check_clients(claims, admitted, owner.ingress, notes)
    winners.heed_snippets(claims, admitted, owner.ingress, notes)
    winners.warn_of_regex_mode(claims, admitted, notes)
    claims = [*winners.lengthened(claims), *winners.raw_patterns(claims, notes)]
    certificate, holder = _certificate(host, ordered, owner, secrets, notes)
    above = wildcard.certified_by if wildcard else None
    shuns = bool(above and owner < above and above.ingress.namespace != owner.ingress.namespace)
    derived = _app_root(admitted, claims)
    return Site(tuple(claims), derived, owner, certificate, shuns, holder), notes


def covers(certificate: Certificate, host: str) -> bool:
    return host in certificate.names or wildcard_of(host) in certificate.names


def _is_allowed(claim: Claim, owner: Owner | None, notes: Notes) -> bool:
    if claim.rank == Rank.FLAG:
        return True
    if not owner or claim.rank == Rank.LAST_RESORT:
        return False
    if claim.ingress.namespace == owner.ingress.namespace:
        return True
    message = f"{spelt(claim.host)} belongs to the namespace of {owner.ingress}, which is older"
    notes[claim.ingress].append(Note("error", "HostTaken", field_of(claim.source), message))
    return False


def _app_root(stakes: Sequence[Stake], claims: Sequence[Claim]) -> tuple[Route, ...]:
    routes = next((it.app_root for it in stakes if it.app_root), ())
    return () if any((it.path, it.path_type) == ("/", "Exact") for it in claims) else routes


def _certificate(
    host: str, stakes: Sequence[Stake], owner: Owner, secrets: Secrets, notes: Notes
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
        message = f"the older {rival} decides the certificate of {spelt(host)}"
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
        if covers(certificate, host):
            return certificate
    if not found:
        return None
    entry, certificate = found[0]
    message = f"the certificate in {quoted(entry.secret)} is not for {spelt(host)}"
    notes.append(Note("warning", "MismatchedCertificate", entry.field, message))
    return certificate
