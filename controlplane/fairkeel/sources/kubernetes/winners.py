"""Settles the paths of one host between the Ingresses that ask for them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter

from fairkeel.model.problem import quoted
from fairkeel.sources.kubernetes.annotations import NGINX
from fairkeel.sources.kubernetes.claims import Claim, Rank, Stake
from fairkeel.sources.kubernetes.fields import joined
from fairkeel.sources.kubernetes.notes import Note
from fairkeel.sources.kubernetes.objects import IngressPath, Key
from fairkeel.sources.kubernetes.paths import ANY_CASE, CHALLENGES, escaped

Notes = defaultdict[Key, list[Note]]


def spelt(host: str) -> str:
    return quoted(host) if host else "any host"


def field_of(source: IngressPath) -> str:
    return f"{source.field}.path" if source.path else source.field


def winners_of(claims: Sequence[Claim], notes: Notes) -> list[Claim]:
    """`claims` has the oldest first."""
    taken: dict[tuple[str, str], Claim] = {}
    written: dict[tuple[str, str], Claim] = {}  # as a pattern and as a Prefix, a path is still one
    for claim in sorted(claims, key=attrgetter("rank")):
        place, source = (claim.path, claim.path_type), claim.source
        first = written.setdefault((source.path, source.path_type), claim)
        if first.source is source or claim.rank != Rank.RULE:
            first = taken.setdefault(place, claim)
        if first is claim:
            continue
        if first.is_raw != claim.is_raw and first.source.path_type == source.path_type:
            # Of the raw prefixes "/a" and "/a/", the longer has all that is below it.
            short, taken[place] = (first, claim) if first.is_raw else (claim, first)
            taken.setdefault((short.path, "Exact"), short._replace(path_type="Exact"))
        elif _is_loss(claim, first):
            is_own = first.ingress == claim.ingress
            rival = field_of(first.source) if is_own else f"the older {first.ingress}"
            match = f"{first.path_type} {quoted(first.path)} on {spelt(claim.host)}"
            message = f"{rival} already has {match}"
            notes[claim.ingress].append(Note("error", "Conflict", field_of(source), message))
    return list(taken.values())


def _is_loss(claim: Claim, first: Claim) -> bool:
    """A fallback is meant to give way to rules, and to its own Ingress's other fallbacks."""
    if claim.rank == Rank.RULE:
        return True
    return claim.rank == first.rank == Rank.FALLBACK and claim.ingress != first.ingress


def join_canaries(host: str, claims: list[Claim], stakes: Sequence[Stake], notes: Notes) -> None:
    canaries = [it for stake in stakes for it in stake.canaries]
    mains = {_rule_of(it.source): i for i, it in enumerate(claims)} if canaries else {}
    for canary in canaries:
        key, field = canary.use.ingress, field_of(canary.source)
        index = mains.get(_rule_of(canary.source))
        if index is None or claims[index].ingress.namespace != key.namespace:
            message = f"no Ingress in its namespace serves this on {spelt(host)}, so it is unused"
            notes[key] += [Note("error", "NoMainIngress", field, message)] * canary.is_expected
        elif rival := claims[index].canary:
            message = f"the older {rival.use.ingress} is already this rule's canary"
            notes[key].append(Note("error", "Conflict", field, message))
        elif not (main := claims[index].use):
            continue
        elif not {*canary.use.settings.limits} <= {*main.settings.limits}:
            message = f"runs under the limits of {main.ingress}, and can name no others"
            notes[key].append(Note("error", "Conflict", field, message))
        else:
            settings = main.settings.balanced_as(canary.use.settings)
            use = canary.use._replace(settings=settings, main=main.ingress.name)
            claims[index] = claims[index]._replace(canary=canary._replace(use=use))


def _rule_of(source: IngressPath) -> tuple[str, bool]:
    """As written, since a canary need not repeat the annotations that make a path a pattern."""
    is_exact = source.path_type == "Exact"
    return source.path if is_exact or not source.path else source.path.rstrip("/") + "/", is_exact


def check_clients(claims: list[Claim], stakes: Sequence[Stake], owner: Key, notes: Notes) -> None:
    """To ingress-nginx, one Ingress's client CA guards the paths of every Ingress on the host."""
    asking = [it for it in stakes if it.client_check]
    holder = next((it for it in asking if it.ingress.namespace == owner.namespace), None)
    field = NGINX + "auth-tls-secret"
    for index, claim in enumerate(claims if asking else ()):
        is_checked = any(it.name in ("clientCertificate", "closed") for it in claim.filters)
        if is_checked or claim.path.startswith(CHALLENGES):
            continue
        if not (holder and holder.client_check):
            message = f"guards only its own paths, as {spelt(claim.host)} is the older {owner}'s"
            notes[asking[0].ingress].append(Note("warning", "Conflict", field, message))
        elif holder.client_check.name == "closed":
            message = f"{holder.ingress} has no usable client CA for {spelt(claim.host)}"
            notes[claim.ingress].append(Note("error", "Closed", "", f"{message}, so it gets 503"))
            claims[index] = claim.closed(message)
        else:
            claims[index] = claim._replace(filters=joined((*claim.filters, holder.client_check)))


def heed_snippets(claims: list[Claim], stakes: Sequence[Stake], owner: Key, notes: Notes) -> None:
    """So may a server-snippet. One from another namespace cannot close the owner's routes."""
    holders = [it.ingress for it in stakes if it.has_server_snippet]
    for index, claim in enumerate(claims if holders else ()):
        if claim.ingress in holders or claim.path.startswith(CHALLENGES):
            continue
        peers = (it for it in holders if it.namespace in (owner.namespace, claim.ingress.namespace))
        holder = next(peers, None)
        message = f"the server-snippet of {holder or holders[0]} may guard {spelt(claim.host)}"
        if holder:
            claims[index] = claim.closed(message)
            note = Note("error", "Closed", "", f"{message}, so it gets 503; replace the snippet")
        else:
            note = Note("warning", "ForeignSnippet", "", f"{message}, and is never run")
        notes[claim.ingress].append(note)


def warn_of_regex_mode(claims: Sequence[Claim], stakes: Sequence[Stake], notes: Notes) -> None:
    if not (cause := next((it.ingress for it in stakes if it.is_regex), None)):
        return
    guarded = {it.ingress for it in stakes if it.is_guarded}
    for it in claims:
        is_whole = it.path_type == "Prefix" and it.path == "/"
        if it.ingress in guarded and it.path_type != "Regex" and not is_whole:
            message = (
                f"ingress-nginx reads every path of {spelt(it.host)} as a pattern, because of "
                f"{cause}, and so also guards this one in any letter case and with any ending; "
                "for that here, give its Ingress use-regex and the path a type other than Exact"
            )
            notes[it.ingress].append(Note("warning", "RegexHost", field_of(it.source), message))


def lengthened(claims: Sequence[Claim]) -> Iterator[Claim]:
    """To ingress-nginx the Prefix "/api" is "/api/", which is as long as "/(.*)" and beats it."""
    patterns = defaultdict(list)
    for claim in claims:
        if claim.path_type == "Regex":
            text = claim.path.removeprefix(ANY_CASE)
            patterns[len(text)].append(text)
    for claim in claims:
        is_prefix = claim.path_type == claim.source.path_type == "Prefix" and claim.path != "/"
        rivals = patterns.get(len(claim.path) + 1, ()) if is_prefix else ()
        is_ahead = rivals and max(rivals) < claim.path
        yield claim._replace(path=f"{claim.path}/") if is_ahead else claim


def raw_patterns(claims: Sequence[Claim], notes: Notes) -> Iterator[Claim]:
    """A raw prefix is a Prefix, which wins the tie, and a pattern for what that leaves."""
    patterns = {it.path for it in claims if it.path_type == "Regex"}
    for claim in claims:
        if not claim.is_raw or (pattern := escaped(claim.path)) in patterns:
            continue
        if pattern != claim.path and (hidden := _hidden_by(pattern, claim, claims)):
            message = f"matches only whole segments, or it would hide {quoted(hidden.source.path)}"
            note = Note("warning", "Conflict", field_of(claim.source), message)
            notes[claim.ingress].append(note)
        else:
            yield claim._replace(path=pattern, path_type="Regex", is_raw=False)


def _hidden_by(pattern: str, claim: Claim, claims: Sequence[Claim]) -> Claim | None:
    """Escapes lengthen a pattern, which could put it before a path that is really longer."""
    for other in claims:
        path = other.path.removeprefix(ANY_CASE)
        is_behind = len(path) < len(pattern) + (other.path_type == "Regex")
        is_rival = other.source is not claim.source and other.path_type != "Exact"
        if is_behind and is_rival and path.startswith(claim.path):
            return other
    return None
