"""The rows for paths, redirects, headers and error pages."""

import re

from fairkeel.model.derived import parse_app_root
from fairkeel.model.filters.values import parse_value
from fairkeel.model.matching import parse_route_host
from fairkeel.sources.kubernetes.annotations.reading import OURS
from fairkeel.sources.kubernetes.annotations.row import Row, UnsupportedError, ignored
from fairkeel.sources.kubernetes.annotations.values import (
    FALSE,
    boolean,
    choice,
    group,
    header_names,
    line,
    object_name,
    reference,
    seconds,
    url_or_path,
    whole,
    with_variables,
    words,
)

_TO_HTTPS = ("ssl-redirect", "force-ssl-redirect")


def _target(text: str) -> str:
    parse_value(line(text), has_groups=True)
    if re.match(r"(?i)https?://|\$scheme", text):
        raise UnsupportedError("a URL here makes a redirect", "use temporal-redirect")
    return text


def _root(text: str) -> str:
    parse_app_root(line(text))
    return text


def _aliases(text: str) -> tuple[str, ...]:
    if any(it.startswith("~") for it in words(text)):
        raise UnsupportedError("an alias cannot be a regular expression", "use names or wildcards")
    return tuple(dict.fromkeys(parse_route_host(line(it)) for it in words(text)))


def _statuses(text: str) -> list[int] | None:
    return sorted(map(whole(400, 599), words(text))) or None


ROWS = (
    Row(
        "use-regex",
        "is_regex",
        boolean,
        support="differs",
        how="only this Ingress's paths become regular expressions, not all of the host's",
        advice="annotate each Ingress that has a pattern",
    ),
    Row(
        "rewrite-target",
        "rewrite_target",
        _target,
        guards=True,  # without it, paths that it kept out of reach would be served
        support="differs",
        how="only this Ingress's paths become regular expressions; groups keep their escapes",
    ),
    Row("x-forwarded-prefix", "forwarded_prefix", with_variables, needs=("rewrite-target",)),
    Row("app-root", "app_root", _root),
    Row(
        "ssl-redirect",
        "route.httpsRedirect.when",
        lambda text: boolean(text) and "certificate",
        key="ssl-redirect",
        default="true",
    ),
    Row(
        "force-ssl-redirect",
        "route.httpsRedirect.when",
        lambda text: "always" if boolean(text) else None,
        key="force-ssl-redirect",
        guards=True,
    ),
    Row(
        "preserve-trailing-slash",
        "route.httpsRedirect.keepTrailingSlash",
        boolean,
        key="preserve-trailing-slash",
        needs=_TO_HTTPS,
    ),
    Row(
        key="http-redirect-code",
        field="redirect_status",
        parse=choice({str(it): it for it in (301, 302, 307, 308)}),
    ),
    Row(key="hsts", field="route.hsts", parse=group, default="true"),
    Row(key="hsts-max-age", field="route.hsts.maxAge", parse=seconds, needs=("hsts",)),
    Row(
        key="hsts-include-subdomains",
        field="route.hsts.includeSubdomains",
        parse=boolean,
        needs=("hsts",),
    ),
    Row(key="hsts-preload", field="route.hsts.preload", parse=boolean, needs=("hsts",)),
    Row("permanent-redirect", "route.redirect.to", url_or_path, guards=True),
    Row(
        "permanent-redirect-code",
        "route.redirect.status",
        whole(300, 308),
        default="301",
        needs=("permanent-redirect",),
    ),
    Row("temporal-redirect", "route.redirect.to", url_or_path, guards=True),
    Row(
        "temporal-redirect-code",
        "route.redirect.status",
        whole(300, 307),
        default="302",
        needs=("temporal-redirect",),
    ),
    Row("from-to-www-redirect", "www_redirect", boolean),
    Row(
        "server-alias",
        "aliases",
        _aliases,
    ),
    Row("upstream-vhost", "route.upstreamHost", with_variables),
    Row("default-backend", "default_backend", object_name),
    Row(
        "custom-http-errors",
        "route.errorPages.statuses",
        _statuses,
        key="custom-http-errors",
        support="differs",
        how="the pages are nginx's plain ones, unless a Service is named for them",
        advice="name it in default-backend or --default-backend-service",
    ),
    Row(
        "disable-proxy-intercept-errors",
        parse=boolean,
        key="disable-proxy-intercept-errors",
        support="differs",
        how="turns custom-http-errors off for the proxy's own errors too",
    ),
    Row("custom-headers", "response_headers", reference),
    Row(key="add-headers", parse=reference),
    Row(key="proxy-set-headers", parse=reference),
    Row(
        key="hide-headers",
        field="route.responseHeaders",
        parse=lambda text: dict.fromkeys(header_names(text), "") or None,
    ),
    *ignored(
        "use-port-in-redirects* relative-redirects*",
        "differs",
        "has no effect; a redirect to https has no port, and others keep the client's",
        idle=FALSE,
    ),
    *ignored(
        "proxy-redirect-from* proxy-redirect-to*",
        "unsupported",
        "a backend's Location header is passed on as it is",
        "have the backend build it from X-Forwarded-Host and X-Forwarded-Proto",
        idle=("off",),
    ),
    *ignored(
        "proxy-cookie-domain* proxy-cookie-path*",
        "unsupported",
        "a backend's cookies are passed on as they are",
        "set the domain and the path in the backend",
        idle=("off",),
    ),
    *ignored(
        "http2-push-preload",
        "differs",
        "nothing is pushed; the Link header reaches the client",
        idle=FALSE,
    ),
    *ignored(
        "connection-proxy-header",
        "differs",
        "the proxy sets Connection itself, and keeps connections alive",
        f"for other headers, use {OURS}request-headers",
        idle=("keep-alive",),
    ),
)
