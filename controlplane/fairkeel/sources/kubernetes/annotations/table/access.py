"""The rows for who may make a request, and how often."""

import re
from collections.abc import Callable

from fairkeel.model.filters.auth_url import parse_service_url
from fairkeel.model.filters.header_map import parse_token
from fairkeel.model.keys import parse_key
from fairkeel.model.problem import quoted
from fairkeel.model.units import parse_duration
from fairkeel.sources.kubernetes.annotations.row import (
    Caveat,
    Row,
    UnsupportedError,
    ignored,
    ignored_keys,
)
from fairkeel.sources.kubernetes.annotations.snippets import snippet
from fairkeel.sources.kubernetes.annotations.values import (
    FALSE,
    boolean,
    choice,
    group,
    header_names,
    line,
    networks,
    pattern,
    reference,
    seconds,
    url_or_path,
    whole,
    with_variables,
    words,
)

_LIMITS = ("limit-rps", "limit-rpm", "limit-connections")
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
_VERIFY = {"on": "required", "optional": "optional", "optional_no_ca": "optionalNoCa", "off": False}
_ORIGIN = re.compile(r"(?i)\*|null|[a-z][a-z0-9+.-]*://(\*\.)?[\w.:\[\]-]+/?")
_ACME = "/.well-known/acme-challenge"
_NO_FIREWALL = ("there is no web application firewall", "put one in front, and remove this")


def _auth_type(text: str) -> object:
    if text.lower() == "digest":
        raise UnsupportedError("digest authentication is not supported", "use basic, over TLS")
    return choice({"basic": {}})(text)


def _service_url(text: str) -> str:
    parse_service_url(line(text))
    return text


def _parameter(text: str) -> str:
    parse_key(f"query:{line(text)}")
    return text


def _cache_times(text: str) -> object:
    statuses: set[int] = set()
    durations = set()
    for rule in filter(None, map(str.split, text.lower().split(","))):
        *listed, duration = rule
        durations.add(duration + "s" if duration.isdecimal() else duration)
        for it in listed or ["200"]:
            statuses |= {200, 202, 204, 401, 403} if it == "any" else {whole(100, 599)(it)}
    # Any other answer is the service's fault, and is never kept.
    kept = sorted(it for it in statuses if it < 300 or it in (401, 403))
    if not kept:
        raise ValueError(f'{quoted(text)} must name 2xx, 401 or 403, as in "200 202 401 5m"')
    cache = {"statuses": kept, "duration": min(sorted(durations), key=parse_duration)}
    if len(set(map(parse_duration, durations))) > 1:
        return Caveat(cache, f"all answers are kept for the shortest time, {cache['duration']}")
    return cache


def _origins(text: str) -> list[str] | Caveat:
    """Never the default after a mistake, since that is every origin."""
    given = words(text)
    good = [it for it in given if _ORIGIN.fullmatch(it)]
    if "*" in good:
        return ["*"]
    if bad := [it for it in given if it not in good]:
        how = f'{quoted(bad[0])} is no origin, like "https://a.example.com", and matches none'
        return Caveat(good, how)
    return good


def _tokens(text: str) -> list[str]:
    return [parse_token(it) for it in words(text)]


def _multiplier(text: str) -> int | None:
    return whole(0, 100_000)(text) or None  # To ingress-nginx, 0 is the default.


def _external(
    name: str,
    field: str,
    parse: Callable[[str], object],
    needs: tuple[str, ...] = ("auth-url",),
    *,
    guards: bool = True,
) -> Row:
    key, field = f"global-auth-{name}", f"route.externalAuth{field}"
    return Row(f"auth-{name}", field, parse, key=key, needs=needs, guards=guards)


def _certificate(name: str, field: str, parse: Callable[[str], object]) -> Row:
    field = f"route.clientCertificate.{field}"
    return Row(f"auth-tls-{name}", field, parse, needs=("auth-tls-secret",), guards=True)


def _cors(name: str, field: str, parse: Callable[[str], object]) -> Row:
    return Row(f"cors-{name}", f"route.cors.{field}", parse, needs=("enable-cors",))


def _limit(name: str, field: str) -> Row:
    parse = whole(0, 10_000_000)
    return Row(name, f"route.rateLimit.{field}", lambda text: parse(text) or None, guards=True)


ROWS = (
    Row(
        "allowlist-source-range",
        "route.allow",
        networks,
        key="allowlist-source-range",
        older="whitelist-source-range",
        guards=True,
        closes_if_empty=True,
    ),
    Row("denylist-source-range", "route.deny", networks, key="denylist-source-range", guards=True),
    Row(key="block-cidrs", field="route.deny", parse=networks, guards=True),
    *ignored_keys(
        "block-user-agents block-referers",
        "unsupported",
        "requests cannot be refused by that header",
        "refuse them in the service of global-auth-url, and remove this",
        guards=True,
    ),
    Row("auth-type", "route.basicAuth", _auth_type, guards=True, advice="basic, not digest"),
    Row("auth-secret", "basic_auth", reference, needs=("auth-type",), guards=True),
    Row(
        "auth-secret-type",
        parse=choice({it: it for it in ("auth-file", "auth-map")}),
        needs=("auth-type",),
        guards=True,
    ),
    Row("auth-realm", "route.basicAuth.realm", line, needs=("auth-type",)),
    Row("enable-global-auth", parse=boolean),
    Row(
        "auth-url",
        "route.externalAuth.url",
        _service_url,
        key="global-auth-url",
        guards=True,
    ),
    _external("method", ".method", choice({it: it for it in _METHODS})),
    _external("signin", ".signIn", url_or_path, guards=False),
    _external(
        "signin-redirect-param",
        ".signInParameter",
        _parameter,
        needs=("auth-signin",),
        guards=False,
    ),
    _external("response-headers", ".responseHeaders", header_names),
    _external("request-redirect", ".requestRedirect", with_variables),
    _external("always-set-cookie", ".alwaysSetCookie", boolean, guards=False),
    _external("cache-key", ".cache.key", line),
    _external("cache-duration", ".cache", _cache_times, needs=("auth-cache-key",)),
    Row("auth-proxy-set-headers", "auth_headers", reference, needs=("auth-url",), guards=True),
    *ignored(
        "auth-keepalive auth-keepalive-requests auth-keepalive-timeout auth-keepalive-share-vars",
        "differs",
        "has no effect; connections to the service are always kept alive",
    ),
    *ignored(
        "satisfy",
        "differs",
        "a request must pass every check, so some that any would let in are refused",
        "give each kind of client a host or a path of its own",
        idle=("all",),
    ),
    *ignored_keys(
        "no-auth-locations no-tls-redirect-locations",
        "differs",
        "these paths are guarded like the rest of their Ingress",
        "give them an Ingress that turns the guard off",
        idle=(_ACME,),
    ),
    Row(
        "auth-tls-secret",
        "client_ca",
        reference,
        guards=True,
        support="differs",
        how="it guards the host's other Ingresses only from the namespace of the oldest",
    ),
    _certificate("verify-client", "verify", choice(_VERIFY)),
    _certificate("verify-depth", "depth", whole(0, 100)),
    _certificate("pass-certificate-to-upstream", "passCertificate", boolean),
    _certificate("match-cn", "matchCn", pattern),
    _certificate("error-page", "errorPage", url_or_path),
    _limit("limit-rps", "perSecond"),
    _limit("limit-rpm", "perMinute"),
    _limit("limit-connections", "connections"),
    Row("limit-burst-multiplier", "route.rateLimit.burstMultiplier", _multiplier, needs=_LIMITS),
    Row(
        "limit-allowlist",
        "route.rateLimit.exempt",
        networks,
        older="limit-whitelist",
        needs=_LIMITS,
    ),
    *(
        Row(key=key, field=field, parse=whole(400, 599), default="503", needs=_LIMITS)
        for key, field in (
            ("limit-req-status-code", "route.rateLimit.status"),
            ("limit-conn-status-code", "route.rateLimit.connectionsStatus"),
        )
    ),
    *ignored(
        "limit-rate* limit-rate-after*",
        "unsupported",
        "the speed of a response is not limited",
        idle=("0",),
    ),
    Row("enable-cors", "route.cors", group),
    _cors("allow-origin", "allowOrigins", _origins),
    _cors("allow-methods", "allowMethods", lambda text: _tokens(text.upper())),
    _cors("allow-headers", "allowHeaders", _tokens),
    _cors("expose-headers", "exposeHeaders", _tokens),
    _cors("allow-credentials", "allowCredentials", boolean),
    _cors("max-age", "maxAge", seconds),
    *ignored("enable-modsecurity*", "unsupported", *_NO_FIREWALL, idle=FALSE, guards=True),
    *ignored("enable-owasp-core-rules", "unsupported", *_NO_FIREWALL, idle=FALSE, guards=True),
    *ignored_keys(
        "enable-owasp-modsecurity-crs",
        "unsupported",
        *_NO_FIREWALL,
        idle=FALSE,
        guards=True,
        needs=("enable-modsecurity",),
    ),
    *ignored("modsecurity-transaction-id", "unsupported", *_NO_FIREWALL),
    *(snippet(f"{it}-snippet") for it in ("configuration", "server", "stream", "modsecurity")),
    snippet("auth-snippet", key="global-auth-snippet", needs=("auth-url",)),
    *(snippet(key=f"{it}-snippet") for it in ("main", "http", "server", "location", "stream")),
    snippet(key="modsecurity-snippet", needs=("enable-modsecurity",)),
)
