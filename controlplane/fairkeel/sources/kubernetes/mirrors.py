"""Aliases and www twins: hosts that have no routes of their own, and stand for another."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import attrgetter

from fairkeel.model.config import Route
from fairkeel.model.derived import derived_routes
from fairkeel.sources.kubernetes.claims import Stake, Wish
from fairkeel.sources.kubernetes.drafts import wildcard_of
from fairkeel.sources.kubernetes.notes import Note
from fairkeel.sources.kubernetes.objects import Key
from fairkeel.sources.kubernetes.sites import NO_SITE, Owner, Site, covers
from fairkeel.sources.kubernetes.winners import spelt

# A host's paths times one Ingress's aliases of it.
MOST_ALIASED_PATHS = 10_000


def mirror_site(
    host: str, stakes: Sequence[Stake], sites: Mapping[str, Site], *, exclusive: bool
) -> tuple[Site, Mapping[Key, Sequence[Note]]]:
    """What `host` serves. `sites` has what hosts declare, so a mirror is never mirrored."""
    own, wildcard = sites.get(host, NO_SITE), sites.get(wildcard_of(host) or "*", NO_SITE)
    site, notes = own, {}
    first: Stake | None = None
    for stake in sorted(stakes, key=attrgetter("age")):
        if not (wish := stake.wish):
            continue
        source, namespace = sites.get(wish.source, NO_SITE), stake.ingress.namespace
        above = wildcard.owner if wildcard.owner and wildcard.owner.age < stake.age else None
        rival = _stranger(namespace, source.owner, own.owner, above)
        reason, message = "Conflict", ""
        if exclusive and rival:
            reason, message = "HostTaken", f"belongs to the namespace of {rival}"
        elif own.claims:
            message = "has routes of its own" if not wish.redirect_status else ""
        elif first:
            is_same = first.wish and first.wish[:2] == wish[:2]
            message = "" if is_same else f"is taken by the older {first.ingress}"
        elif len(source.claims) * wish.copies > MOST_ALIASED_PATHS:
            reason, message = "TooLarge", f"would copy too many paths of {spelt(wish.source)}"
        else:
            first, site = stake, _mirrored(host, wish, own, source)
            if not (own.certificate or _stranger(namespace, source.owner, own.owner)):
                site = _certified(host, wish, site, source, wildcard)
        if message:
            message = f"{spelt(host)} is not served this way: it {message}"
            notes[stake.ingress] = [Note("warning", reason, wish.field, message)]
    return site, notes


def _stranger(namespace: str, *owners: Owner | None) -> Key | None:
    return next((it.ingress for it in owners if it and it.ingress.namespace != namespace), None)


def _mirrored(host: str, wish: Wish, own: Site, source: Site) -> Site:
    if wish.redirect_status:
        route = Route(host=wish.source, backend="")
        twins = derived_routes(route, www_redirect=True, redirect_status=wish.redirect_status)
        return replace(own, derived=tuple(twins))
    # All of the host: with one Ingress's paths alone, another's guard would be missing.
    claims = tuple(it._replace(host=host) for it in source.claims)
    derived = tuple(replace(it, host=host) for it in source.derived)
    return replace(own, claims=claims, derived=derived)


def _certified(host: str, wish: Wish, site: Site, source: Site, wildcard: Site) -> Site:
    is_better_than_none = not (wish.redirect_status or wildcard.certificate)
    if source.certificate and (covers(source.certificate, host) or is_better_than_none):
        return replace(site, certificate=source.certificate)
    return site
