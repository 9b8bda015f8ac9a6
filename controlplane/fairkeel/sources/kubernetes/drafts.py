"""What one Ingress asks for, host by host, before any other Ingress is considered."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from fairkeel.model.config import ANY_HOST, Filter, Route
from fairkeel.model.derived import derived_routes, parse_app_root, twin_of
from fairkeel.model.field import Field, Report
from fairkeel.model.filters.chain import closed
from fairkeel.model.filters.rewrite import check_groups
from fairkeel.model.matching import parse_route_host
from fairkeel.sources.kubernetes.annotated import Annotated
from fairkeel.sources.kubernetes.annotations import NGINX
from fairkeel.sources.kubernetes.annotations.reading import SETTING
from fairkeel.sources.kubernetes.claims import Canary, Claim, Rank, Stake, Use, Wish
from fairkeel.sources.kubernetes.fields import joined
from fairkeel.sources.kubernetes.notes import Note
from fairkeel.sources.kubernetes.objects import Ingress, IngressPath, Target, TlsEntry
from fairkeel.sources.kubernetes.paths import CHALLENGES, Match, matches_of
from fairkeel.sources.kubernetes.settings import Settings

# Both are products of two lists, so a small Ingress could otherwise fill every proxy's memory.
MOST_COPIED_PATHS, MOST_TLS_PAIRS = 1_000, 20_000

_ROOT = Match("/", "Prefix")
_ONE_CHALLENGE = re.compile(re.escape(CHALLENGES) + r"[\w-]+")


@dataclass(frozen=True, slots=True)
class Draft:
    uid: str
    stakes: Mapping[str, Stake]
    settings: Settings | None  # None closes it
    notes: tuple[Note, ...]
    fault: str | None  # why it is closed, if no earlier version may stand in
    guards: tuple[Filter, ...]
    is_canary: bool

    def closed(self, reason: str) -> "Draft":
        """Its routes stay, or their requests would go on to a wider route with no such guard."""
        stakes = {}
        for host, stake in self.stakes.items():
            claims = tuple(it.closed(reason) for it in stake.claims if it.rank != Rank.LAST_RESORT)
            if stake.is_named or stake.wish or claims:
                stakes[host] = stake._replace(claims=claims, app_root=())
        return replace(self, stakes=stakes, settings=None)

    def covers(self, other: "Draft") -> bool:
        """Whether it guards all that `other` does, and alike."""
        if other.fault or other.is_canary or self.is_canary or self.guards != other.guards:
            return False
        return other._guarded() <= self._guarded()

    def _guarded(self) -> set[object]:
        return {
            place
            for host, stake in self.stakes.items()
            if stake.is_guarded
            for place in (host, *((host, it.path, it.path_type, it.is_raw) for it in stake.claims))
        }


def wildcard_of(host: str) -> str | None:
    _, dot, rest = host.partition(".")
    return f"*.{rest}" if dot and not host.startswith("*") else None


def draft_of(ingress: Ingress, annotated: Annotated) -> Draft:
    drafter, is_canary = _Drafter(ingress, annotated), annotated.reading.canary is not None
    stakes = drafter.canary_stakes() if is_canary else drafter.stakes()
    settings, notes = None if annotated.closed else annotated.settings, tuple(drafter.notes)
    return Draft(
        ingress.uid, stakes, settings, notes, annotated.closed, annotated.guards, is_canary
    )


class _Drafter:
    def __init__(self, ingress: Ingress, annotated: Annotated) -> None:
        self.notes = list(annotated.notes)
        self._ingress = ingress
        self._annotated = annotated
        self._reading = annotated.reading
        self._redirects = bool(annotated.fields.get("redirect"))
        self._claims: dict[str, list[Claim]] = {}

    def stakes(self) -> dict[str, Stake]:
        ingress, annotated = self._ingress, self._annotated
        for rule in ingress.rules:
            if (host := self._host(rule.host, f"{rule.field}.host")) is not None:
                claims = self._claims.setdefault(host, [])
                claims += (claim for path in rule.paths for claim in self._rule(host, path))
                if not rule.paths and not ingress.default and self._redirects:
                    source = _whole(Target(rule.field, None, None))
                    claims.append(self._claim(Rank.FALLBACK, host, _ROOT, source))
        ruled, tls, wishes = set(self._claims), self._tls(), self._wishes()
        named = {*ruled, *tls} if ingress.rules else {ANY_HOST, *tls}
        if ingress.key.kind != "Ingress" and ingress.default:
            named, source = set(), _whole(ingress.default)
            self._claims[ANY_HOST] = [self._claim(Rank.FLAG, ANY_HOST, _ROOT, source)]
        elif ingress.default:
            self._fall_back(ingress.default)
        client_check = self._client_check()
        has_snippet = any(it.field == NGINX + "server-snippet" for it in self._reading.notes)
        return {
            host: Stake(
                ingress.age,
                ingress.key,
                host in named,
                tuple(self._claims.get(host, ())),
                tuple(tls.get(host, ())),
                wish=wishes.get(host),
                app_root=self._app_root(host) if host in ruled else (),
                client_check=client_check if host and host in ruled else None,
                is_regex=self._reading.is_regex and host in ruled,
                is_guarded=annotated.is_guarded,
                has_server_snippet=has_snippet and host in ruled,
            )
            for host in (*self._claims, *tls, *wishes)
        }

    def canary_stakes(self) -> dict[str, Stake]:
        ingress, sources = self._ingress, defaultdict[str, list[IngressPath]](list)
        for rule in ingress.rules:
            if (host := self._host(rule.host, f"{rule.field}.host")) is not None:
                sources[host] += rule.paths
        if ingress.default:
            for host in {*sources, ANY_HOST}:
                sources[host].append(_whole(ingress.default))
        split = self._reading.canary or {}
        ends_sessions = (self._reading.route.get("affinity") or {}).get("followCanary") is False
        return {
            host: Stake(
                ingress.age,
                ingress.key,
                canaries=tuple(
                    Canary(use, it, split, bool(it.path or not ingress.rules), ends_sessions)
                    for it in paths
                    if (use := self._use(it.target))
                ),
            )
            for host, paths in sources.items()
        }

    def _host(self, text: str, field: str) -> str | None:
        try:
            return parse_route_host(text) if text else ANY_HOST
        except ValueError as error:
            self.notes.append(Note("error", "InvalidHost", field, str(error)))
            return None

    def _rule(self, host: str, source: IngressPath) -> Iterator[Claim]:
        is_regex, is_guarded = self._reading.is_regex, self._annotated.is_guarded
        for match in matches_of(source, self.notes, is_regex=is_regex, is_guarded=is_guarded):
            claim = self._claim(Rank.RULE, host, match, source)
            yield claim.closed(f"{source.field} is unusable") if match.is_closed else claim

    def _fall_back(self, default: Target) -> None:
        rules = {host: tuple(claims) for host, claims in self._claims.items()}
        # A host's fallback would hide the Ingress's own wider rules, so the host gets copies.
        copied = [
            (host, rules.get(wider, ()))
            for host in rules
            if host
            for wider in (wildcard_of(host) or "*", ANY_HOST)
        ]
        if sum(len(claims) for _, claims in copied) > MOST_COPIED_PATHS:
            message = (
                "not served, as its hosts would need copies of more than "
                f"{MOST_COPIED_PATHS:,} wildcard or hostless paths; split the Ingress"
            )
            self.notes.append(Note("error", "TooLarge", default.field, message))
            return
        for host, claims in copied:
            self._claims[host] += (it._replace(rank=Rank.FALLBACK, host=host) for it in claims)
        claim = self._claim(Rank.FALLBACK, ANY_HOST, _ROOT, _whole(default))
        for host in {*rules, ANY_HOST}:
            rank = Rank.FALLBACK if host in rules or not self._ingress.rules else Rank.LAST_RESORT
            self._claims.setdefault(host, []).append(claim._replace(rank=rank, host=host))

    def _claim(self, rank: Rank, host: str, match: Match, source: IngressPath) -> Claim:
        ingress, spare = self._ingress, None
        use = None if self._redirects else self._use(source.target)
        if (name := self._reading.default_backend) and (its := self._annotated.spare_settings):
            spare = Use(
                ingress.age, ingress.key, Target(NGINX + "default-backend", name, None), its
            )
        claim = Claim(
            rank,
            ingress.age,
            ingress.key,
            host,
            match.path,
            match.path_type,
            source,
            self._filters(match, source),
            use,
            spare,
            is_raw=match.is_raw,
            affinity=self._annotated.fields.get("affinity"),
        )
        return claim if use or self._redirects else claim.closed("its backend is not a Service")

    def _use(self, target: Target) -> Use | None:
        if not target.service:
            message = "only a Service can be a backend, not a resource"
            self.notes.append(Note("error", "UnsupportedBackend", target.field, message))
            return None
        settings = self._annotated.settings
        return Use(self._ingress.age, self._ingress.key, target, settings) if settings else None

    def _filters(self, match: Match, source: IngressPath) -> tuple[Filter, ...]:
        annotated, target = self._annotated, self._reading.rewrite_target
        filters = annotated.filters
        if target and source.path not in ("", target):
            filters = annotated.rewriting
            report, route = Report(), Route(path=match.path, path_type=match.path_type, backend="")
            check_groups(Field(target, report), route)
            self.notes += (
                Note("warning", "InvalidPath", f"{source.field}.path", f"rewrite: {it.message}")
                for it in report.findings
                if it.severity == "warning"
            )
        origin = self._reading.origins.get(("route", "externalAuth", "url"), "")
        if origin.startswith(SETTING) and not target and _ONE_CHALLENGE.fullmatch(source.path):
            filters = joined(filters, externalAuth=False)  # or no certificate is renewed
        if (pages := annotated.fields.get("errorPages")) and "backend" in pages:
            key, backend = self._ingress.key, source.target
            headers = {
                "X-Namespace": key.namespace,
                "X-Ingress-Name": key.name if key.kind == "Ingress" else "",
                "X-Service-Name": backend.service or "",
                "X-Service-Port": str(backend.port or ""),
                **pages.get("headers", {}),
            }
            filters = joined(filters, errorPages={**pages, "headers": headers})
        return filters

    def _wishes(self) -> dict[str, Wish]:
        reading, hosts = self._reading, [host for host in self._claims if host]
        wishes: dict[str, Wish] = {}
        for text in reading.aliases if hosts else ():
            if alias := self._host(text, NGINX + "server-alias"):
                wishes[alias] = Wish(hosts[0], NGINX + "server-alias", copies=len(reading.aliases))
        for host in hosts if reading.www_redirect else ():
            if twin := twin_of(host):
                wish = Wish(host, NGINX + "from-to-www-redirect", reading.redirect_status)
                wishes.setdefault(twin, wish)
        return wishes

    def _app_root(self, host: str) -> tuple[Route, ...]:
        if not (text := self._reading.app_root):
            return ()
        route = Route(host=host, backend="", filters=self._annotated.filters)
        try:
            return tuple(derived_routes(route, app_root=parse_app_root(text)))
        except ValueError as error:
            self.notes.append(Note("warning", "InvalidAnnotation", NGINX + "app-root", str(error)))
            return ()

    def _client_check(self) -> Filter | None:
        if not self._reading.client_ca:
            return None
        found = (it for it in self._annotated.filters if it.name == "clientCertificate")
        return next(found, None) or closed(f"{self._ingress.key} has no usable client CA")[0]

    def _tls(self) -> dict[str, list[TlsEntry]]:
        listed = defaultdict(list)
        for entry in self._ingress.tls:
            for text in entry.hosts or (ANY_HOST,):
                if (host := self._host(text, f"{entry.field}.hosts")) is not None:
                    listed[host].append(entry)
        # A certificate's own names claim nothing: anyone can write any name into one.
        unlisted = listed.pop(ANY_HOST, [])
        routed = [host for host in self._claims if host]
        if unlisted and not routed:
            message = "neither this entry nor a rule names a host, so it has no effect"
            self.notes.append(Note("warning", "UnusedCertificate", unlisted[0].field, message))
        for host in routed:
            if entries := listed.get(host) or listed.get(wildcard_of(host) or "*") or unlisted:
                listed[host] = entries
        if sum(map(len, listed.values())) > MOST_TLS_PAIRS:
            message = (
                f"not used, as it makes more than {MOST_TLS_PAIRS:,} pairs of a host and an entry; "
                "list each host in one entry"
            )
            self.notes.append(Note("error", "TooLarge", "spec.tls", message))
            return {}
        return listed


def _whole(target: Target) -> IngressPath:
    return IngressPath(target.field, "", "", target)
