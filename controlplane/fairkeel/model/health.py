"""Builds a backend's outlier ejection and health check, field by field over a base."""

import re

from fairkeel.model.config import Backend, Ejection, HealthCheck
from fairkeel.model.field import Field
from fairkeel.model.problem import quoted
from fairkeel.model.units import duration_between

# These are written into a request as they are.
_TARGET = re.compile(r"/[!-~]*")
_HOST = re.compile(r"[A-Za-z0-9_.:\[\]-]{1,260}")

_parse_ejection_time = duration_between("10ms", "1h")
_parse_check_time = duration_between("50ms", "1h")


def build_ejection(field: Field, base: Ejection) -> Ejection:
    base_time_s = field["baseTime"].read(_parse_ejection_time, base.base_time_s)
    max_time_s = field["maxTime"].read(_parse_ejection_time, max(base.max_time_s, base_time_s))
    if max_time_s < base_time_s and field.is_sound:
        field["maxTime"].error(f"must be at least baseTime ({base_time_s:g}s)")
    return Ejection(
        enabled=field["enabled"].read(bool, base.enabled),
        consecutive_failures=field["consecutiveFailures"].read(int, base.consecutive_failures),
        failure_rate_margin=field["failureRateMargin"].read(int, base.failure_rate_margin),
        base_time_s=base_time_s,
        max_time_s=max_time_s,
    )


def build_health_check(field: Field, base: HealthCheck) -> HealthCheck:
    return HealthCheck(
        enabled=field["enabled"].read(bool, base.enabled or field.is_given),
        path=field["path"].read(_parse_target, base.path),
        host=field["host"].read(_parse_host, base.host),
        interval_s=field["interval"].read(_parse_check_time, base.interval_s),
        timeout_s=field["timeout"].read(_parse_check_time, base.timeout_s),
        unhealthy_after=field["unhealthyAfter"].read(int, base.unhealthy_after),
        healthy_after=field["healthyAfter"].read(int, base.healthy_after),
    )


def check_probe_protocol(backend: Backend, field: Field) -> None:
    if backend.health_check.enabled and backend.protocol in ("grpc", "grpcs") and field.is_sound:
        field["healthCheck"].error(
            "health checks speak HTTP/1.1, which a gRPC backend does not; "
            'write "healthCheck: {enabled: false}", and rely on outlierEjection'
        )


def _parse_target(text: str) -> str:
    if not _TARGET.fullmatch(text):
        raise ValueError(
            f'{quoted(text)} must start with "/", with spaces and non-ASCII letters percent-encoded'
        )
    return text


def _parse_host(text: str) -> str:
    if not _HOST.fullmatch(text):
        raise ValueError(f'{quoted(text)} must be a host as in a Host header, like "api.internal"')
    return text
