"""The fairkeel.io/ annotations. They are parsed as far as YAML would; the model does the rest."""

import re
from collections.abc import Callable

from fairkeel.model.problem import quoted
from fairkeel.sources.kubernetes.annotations.row import Row
from fairkeel.sources.kubernetes.annotations.values import (
    boolean,
    header_name,
    line,
    object_name,
    with_variables,
)


def _number(text: str) -> int | float:
    if not re.fullmatch(r"-?[0-9]{1,18}(\.[0-9]{1,18})?", text):
        raise ValueError(f"{quoted(text)} is not a number")
    return float(text) if "." in text else int(text)


def _costs(text: str) -> dict[str, object]:
    costs: dict[str, object] = {}
    for item in line(" ".join(text.split())).split(","):
        match [part.strip() for part in re.split("[=:]", item)]:
            case [name, _] if name in costs:
                raise ValueError(f"{quoted(name)} is listed twice")
            case [name, cost]:
                costs[object_name(name)] = _number(cost)
            case _:
                raise ValueError(f'{quoted(text)} is not a list of costs, like "wan=10, db=1"')
    return costs


def _headers(text: str) -> dict[str, str] | None:
    """No message quotes a line, which may hold a token."""
    headers: dict[str, tuple[str, str]] = {}
    for number, each in enumerate(text.split("\n"), 1):
        name, colon, value = (part.strip() for part in each.partition(":"))
        if not (name or colon):
            continue
        try:
            header_name(name if colon else "")
        except ValueError:
            raise ValueError(f'line {number} is not of the form "Name: value"') from None
        if name.lower() in headers:
            raise ValueError(f"{quoted(name)} is listed twice")
        headers[name.lower()] = name, line(value)
        try:
            with_variables(value)
        except ValueError:
            reason = 'has a "$" that starts no supported variable; for a "$", write "$$"'
            raise ValueError(f"{name}: {reason}") from None
    return dict(headers.values()) or None


def _backend(name: str, field: str, example: str, parse: Callable[[str], object] = line) -> Row:
    on_canary = field in ("algorithm", "hashBy", "loadBound", "flowPolicy", "uses")
    return Row(name, f"backend.{field}", parse, on_canary=on_canary, example=example)


ROWS = (
    _backend("load-balance", "algorithm", "ewma"),
    _backend("hash-by", "hashBy", "header:X-User"),
    _backend("load-bound", "loadBound", "1.25", _number),
    _backend("slow-start", "slowStart", "30s"),
    _backend("backend-protocol", "protocol", "grpc", lambda text: line(text).lower()),
    _backend("backend-tls-verify", "tls.verify", "true", boolean),
    _backend("backend-tls-server-name", "tls.serverName", "shop.internal"),
    _backend("retry-attempts", "retry.attempts", "2", _number),
    _backend("retry-timeout", "retry.timeout", "10s"),
    _backend("retry-on-5xx", "retry.on5xx", "true", boolean),
    _backend("connect-timeout", "timeouts.connect", "2s"),
    _backend("read-timeout", "timeouts.read", "5m"),
    _backend("send-timeout", "timeouts.send", "1m"),
    _backend("outlier-ejection", "outlierEjection.enabled", "false", boolean),
    _backend("outlier-consecutive-failures", "outlierEjection.consecutiveFailures", "10", _number),
    _backend("outlier-failure-rate-margin", "outlierEjection.failureRateMargin", "30", _number),
    _backend("outlier-base-time", "outlierEjection.baseTime", "5s"),
    _backend("outlier-max-time", "outlierEjection.maxTime", "2m"),
    _backend("health-check", "healthCheck.enabled", "true", boolean),
    _backend("health-check-path", "healthCheck.path", "/ready"),
    _backend("health-check-host", "healthCheck.host", "shop.internal"),
    _backend("health-check-interval", "healthCheck.interval", "10s"),
    _backend("health-check-timeout", "healthCheck.timeout", "1s"),
    _backend("health-check-unhealthy-after", "healthCheck.unhealthyAfter", "2", _number),
    _backend("health-check-healthy-after", "healthCheck.healthyAfter", "1", _number),
    _backend("flow-policy", "flowPolicy", "shop", object_name),
    _backend("uses", "uses", "wan=10, db=1", _costs),
    _backend("allocation-share", "allocation.share", "2", _number),
    _backend("allocation-min", "allocation.min", "1", _number),
    _backend("allocation-max", "allocation.max", "20", _number),
    _backend("allocation-priority", "allocation.priority", "10", _number),
    Row("request-headers", "route.requestHeaders", _headers, example="X-Client: $remote_addr"),
    Row("response-headers", "route.responseHeaders", _headers, example="X-Frame-Options: DENY"),
)
