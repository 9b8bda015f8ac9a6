"""The differences from ingress-nginx that no annotation is behind."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter

from fairkeel.model.config import ANY_HOST
from fairkeel.model.problem import quoted
from fairkeel.sources.kubernetes.annotations import NGINX
from fairkeel.sources.kubernetes.claims import Claim, Rank, Stake
from fairkeel.sources.kubernetes.drafts import wildcard_of
from fairkeel.sources.kubernetes.objects import Key
from fairkeel.sources.kubernetes.paths import ANY_CASE, CHALLENGES
from fairkeel.sources.kubernetes.winners import field_of, spelt
from fairkeel.sources.manifests.findings import Finding
from fairkeel.sources.manifests.inventory import NOT_YET_CREATED
from fairkeel.sources.manifests.rehearsal import Rehearsal

_Found = Iterator[tuple[Key, Finding]]

_EVERY_PATH = re.compile(r"/\??(\.\*|\(\.\*\))?\$?|/\(\)\(\.\*\)")
_PATTERN_START = re.compile(r"[\\^$|?*+(\[{]|\.[*+]")
_BALANCING = tuple(NGINX + it for it in ("load-balance", "upstream-hash-by", "service-upstream"))

GENERAL = tuple(
    Finding("differs", *row)
    for row in (
        (
            "balancing",
            "the default is least_connections, not round_robin",
            "to keep that, set load-balance in the ConfigMap",
        ),
        ("failing pods", "they are ejected for a while", "fairkeel.io/outlier-ejection ends that"),
        ("terminating pods", "they are used while no pod is ready"),
        ("response headers", "they may take 32k, not 4k", "see --header-buffer-size"),
        (
            "forwarded headers",
            "Forwarded is removed, X-Fairkeel-Hops is added, and a balancer in front is believed "
            "only with --trusted-proxy or --proxy-protocol",
        ),
        ("the redirect to https", "it keeps a trailing slash, which ingress-nginx dropped"),
        (
            "the access log",
            "it has other fields after the user agent",
            "--access-log-format ingress-nginx keeps them",
        ),
    )
)


def differences(rehearsal: Rehearsal) -> dict[Key, list[Finding]]:
    served, hosts = rehearsal.translation.ingresses, defaultdict[str, list[Stake]](list)
    for ingress in sorted(rehearsal.ingresses, key=attrgetter("age")):
        for host in served.hosts(ingress.key):
            hosts[host].append(served.stake(ingress.key, host))
    claims = {host: [it for stake in each for it in stake.claims] for host, each in hosts.items()}

    found = [*_last_resort(claims.get(ANY_HOST, ())), *_backends(rehearsal, claims)]
    for host, stakes in hosts.items():
        rules = [it for it in claims[host] if it.rank == Rank.RULE]
        cause = next((it.ingress for it in stakes if it.is_regex), None)
        wider = [*claims.get(wildcard_of(host) or "*", ())[:1], *claims.get(ANY_HOST, ())[:1]]
        found += _regex_mode(rules, stakes, cause) if cause else _slash_redirects(rules)
        found += _falling_through(claims[host], wider) if host and wider else ()
        found += (*_challenges(claims[host]), *_ties(rules), *_canaries(stakes, rules))
    findings = defaultdict(list)
    for key, finding in found:
        findings[key].append(finding)
    return findings


def _differs(claim: Claim, how: str, advice: str, example: str) -> tuple[Key, Finding]:
    return claim.ingress, Finding("differs", field_of(claim.source), how, advice, example)


def _regex_mode(rules: Sequence[Claim], stakes: Sequence[Stake], cause: Key) -> _Found:
    how = (
        "ingress-nginx read it as a regular expression, in any letter case and with any ending, "
        "as it does every path of a host on which an Ingress has use-regex or rewrite-target; "
        "Fairkeel matches it by its pathType"
    )
    advice = (
        "if clients rely on that, give this Ingress use-regex, and ImplementationSpecific paths"
    )
    guarded = {it.ingress for it in stakes if it.is_guarded}
    unguarded = ", so those other requests may reach a wider route without this one's guards"
    for it in rules:
        if it.path_type == "Exact" or (it.path_type == "Prefix" and it.path != "/"):
            path = it.source.path
            lost = [path.upper()] * (path != path.upper())
            lost += [f"{path.removesuffix('/')}/x"] * (it.path_type == "Exact")
            example = f"{cause} did so to {quoted(path)} on {spelt(it.host)}"
            example += f", which no longer takes {' or '.join(map(quoted, lost))}" * bool(lost)
            yield _differs(it, how + unguarded * (it.ingress in guarded), advice, example)


def _slash_redirects(rules: Sequence[Claim]) -> _Found:
    written = {it.source.path for it in rules}
    for it in rules:
        bare = it.source.path.removesuffix("/")
        if bare and bare not in written:
            now = "leaves it to other routes" if it.path_type == "Exact" else "serves it"
            how = f"ingress-nginx answers this path less its last slash with a 301; Fairkeel {now}"
            advice = "if clients need the redirect, add an Exact path with permanent-redirect"
            example = f"{quoted(bare)} went to {quoted(it.source.path)}"
            yield _differs(it, how, advice, example)


def _is_whole(claim: Claim) -> bool:
    if claim.path_type == "Regex":
        return claim.source.path != "/$" and bool(_EVERY_PATH.fullmatch(claim.source.path))
    return claim.path_type == "Prefix" and claim.path == "/"


def _falling_through(claims: Sequence[Claim], wider: Sequence[Claim]) -> _Found:
    if any(map(_is_whole, claims)):
        return
    how = (
        "requests that match none of this host's paths go on to wildcard and hostless rules; "
        "ingress-nginx gave them to its default backend"
    )
    advice = 'to keep them from those rules, give the host a path "/" or a defaultBackend'
    for it in {it.ingress: it for it in reversed(claims)}.values():
        field = it.source.field.partition(".http")[0] + ".host"
        example = f"from {spelt(it.host)} to {spelt(wider[0].host)}, in {wider[0].ingress}"
        yield it.ingress, Finding("differs", field, how, advice, example)


def _last_resort(hostless: Sequence[Claim]) -> _Found:
    first = min(filter(_is_whole, hostless), key=attrgetter("rank"), default=None)
    if first and first.rank == Rank.LAST_RESORT:
        how = "it also gets requests for hosts that no Ingress names, which ingress-nginx kept"
        advice = "to prevent that, add an Ingress with only a defaultBackend"
        yield _differs(first, how, advice, "")


def _challenges(claims: Sequence[Claim]) -> _Found:
    how = f"requests below {CHALLENGES} need authentication; ingress-nginx let them through"
    for it in claims:
        if not any(each.name in ("basicAuth", "externalAuth") for each in it.filters):
            continue
        start = it.path if it.path_type == "Exact" else f"{it.path.removesuffix('/')}/"
        if it.path_type == "Regex":
            start = _PATTERN_START.split(it.path.removeprefix(ANY_CASE), maxsplit=1)[0]
        if start.startswith(CHALLENGES):
            advice = "take the authentication off this Ingress, or certificates cannot be renewed"
            yield _differs(it, how, advice, "")
        elif it.path_type != "Exact" and CHALLENGES.startswith(start):
            advice = (
                "if this backend answers ACME challenges itself, give that path an Ingress with "
                "no authentication, as cert-manager does"
            )
            yield _differs(it, how, advice, "")


def _ties(rules: Sequence[Claim]) -> _Found:
    how = "of two Ingresses created in the same second, ingress-nginx served this one"
    taken: dict[tuple[str, str], Claim] = {}
    for it in rules:
        first = taken.setdefault((it.source.path, it.source.path_type), it)
        if first.ingress != it.ingress and first.age[0] == it.age[0] != NOT_YET_CREATED:
            example = f"Fairkeel gives {quoted(it.source.path)} to {first.ingress}"
            yield _differs(it, how, "remove the path from one of them", example)


def _canaries(stakes: Sequence[Stake], rules: Sequence[Claim]) -> _Found:
    how = "ingress-nginx let a canary join an Ingress of another namespace; Fairkeel does not"
    advice = "move the canary and its Service to the main Ingress's namespace"
    mains = {it.source.path: it.ingress for it in reversed(rules)}
    for stake in stakes:
        for it in stake.canaries:
            if (main := mains.get(it.source.path)) and main.namespace != stake.ingress.namespace:
                field, example = field_of(it.source), f"the main one is {main}"
                yield stake.ingress, Finding("unsupported", field, how, advice, example)


def _backends(rehearsal: Rehearsal, claims: dict[str, list[Claim]]) -> _Found:
    config = rehearsal.translation.config
    backends = {(it.host, it.path, it.path_type): it.backend for it in config.routes}
    asked = {it.key: [*map(it.annotations.get, _BALANCING)] for it in rehearsal.ingresses}
    oldest: dict[tuple[Key, object], Key] = {}
    for it in sorted((it for each in claims.values() for it in each), key=attrgetter("age")):
        if not (use := it.use):
            continue
        field = use.target.field
        first = oldest.setdefault((use.service, use.target.port), it.ingress)
        if asked[first] != asked[it.ingress]:
            how = (
                "ingress-nginx balanced a Service's port as its oldest Ingress asked; "
                "Fairkeel follows each Ingress's own annotations"
            )
            advice = "to keep that, copy load-balance, upstream-hash-by and service-upstream"
            yield it.ingress, Finding("differs", field, how, advice, f"the oldest is {first}")
        backend = config.backends.get(backends.get((it.host, it.path, it.path_type), ""))
        is_free = backend and backend.protocol != "http" and not use.settings.has_protocol
        if backend and is_free and use.service not in rehearsal.assumed:
            how = "Fairkeel follows the port's appProtocol; ingress-nginx spoke plain HTTP to it"
            advice = "to keep that, set backend-protocol to HTTP"
            example = f"{use.service} gets {backend.protocol}"
            yield it.ingress, Finding("differs", field, how, advice, example)
