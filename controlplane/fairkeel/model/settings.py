"""Builds the backend settings that `defaults` may also give, field by field over a base."""

from fairkeel.model.address import parse_host
from fairkeel.model.config import Backend, BackendTls, Retry, Timeouts
from fairkeel.model.field import Field
from fairkeel.model.health import build_ejection, build_health_check
from fairkeel.model.keys import parse_key
from fairkeel.model.problem import quoted
from fairkeel.model.units import duration_between

# nginx counts milliseconds, and Lua hands them over in 32 bits, which last 24 days.
_parse_timeout = duration_between("1ms", "7d")


def build_settings(field: Field, base: Backend) -> Backend:
    return Backend(
        algorithm=field["algorithm"].choice(base.algorithm),
        retry=_retry(field["retry"], base.retry),
        timeouts=_timeouts(field["timeouts"], base.timeouts),
        hash_by=field["hashBy"].read(parse_key, base.hash_by),
        load_bound=field["loadBound"].read(_parse_load_bound, base.load_bound),
        ejection=build_ejection(field["outlierEjection"], base.ejection),
        health_check=build_health_check(field["healthCheck"], base.health_check),
        slow_start_s=field["slowStart"].read(duration_between("0s", "1h"), base.slow_start_s),
        flow_policy=field["flowPolicy"].read(str, base.flow_policy) or None,
        protocol=field["protocol"].choice(base.protocol),
        tls=_tls(field["tls"], base.tls),
    )


def check_hashing(backend: Backend, field: Field, defaults: Field) -> None:
    if not all(layer[it].is_sound for layer in (field, defaults) for it in ("algorithm", "hashBy")):
        return
    if backend.algorithm != "consistent_hash":
        for name in ("hashBy", "loadBound"):
            if field[name].is_given:
                field[name].error('only "algorithm: consistent_hash" uses this')
    elif backend.hash_by is None:
        field["hashBy"].error('consistent_hash needs a key, such as "header:X-User" or "ip"')


def check_retry_timeout(backend: Backend, field: Field, defaults: Field) -> None:
    """Warn if the time for retries is already spent when an attempt times out."""
    limit_s = backend.retry.timeout_s
    if limit_s is None or backend.retry.attempts == 1:
        return
    layers = (field, defaults)
    if not all(layer[group].is_sound for layer in layers for group in ("retry", "timeouts")):
        return

    # The built-in read and send timeouts are backstops: few mean to retry after a whole minute.
    waits_s = {"connect": backend.timeouts.connect_s}
    for name, wait_s in (("read", backend.timeouts.read_s), ("send", backend.timeouts.send_s)):
        if any(layer["timeouts"][name].is_given for layer in layers):
            waits_s[name] = wait_s

    if longer := [f"timeouts.{name} ({s:g}s)" for name, s in waits_s.items() if limit_s <= s]:
        culprit = field if field["retry"].is_given or field["timeouts"].is_given else defaults
        culprit["retry"]["timeout"].warn(
            f"{limit_s:g}s is no longer than {' and '.join(longer)}, so an attempt that times out "
            "there can never be retried; raise retry.timeout or shorten the attempt"
        )


def check_tls(backend: Backend, field: Field, defaults: Field) -> None:
    if not all(layer[it].is_sound for layer in (field, defaults) for it in ("protocol", "tls")):
        return
    if not backend.has_tls:
        if field["tls"].is_given and backend.tls != BackendTls():
            field["tls"].warn(f'"protocol: {backend.protocol}" has no TLS; use https or grpcs')
        return
    has_names = backend.tls.server_name or all(it.is_name for it in backend.endpoints)
    if backend.tls.verify and not has_names:
        field["tls"]["serverName"].error(
            "is needed to verify an endpoint that is given by address; "
            "give a name that its certificate has"
        )


def _tls(field: Field, base: BackendTls) -> BackendTls:
    return BackendTls(
        verify=field["verify"].read(bool, base.verify),
        server_name=field["serverName"].read(_parse_server_name, base.server_name),
    )


def _parse_server_name(text: str) -> str:
    if ":" not in text:
        name, is_name = parse_host(text.strip())
        if is_name:
            return name.removesuffix(".")
    raise ValueError(f'{quoted(text)} must be a DNS name alone, such as "api.internal"')


def _retry(field: Field, base: Retry) -> Retry:
    return Retry(
        attempts=field["attempts"].read(int, base.attempts),
        timeout_s=field["timeout"].read(_parse_timeout, base.timeout_s),
        on_5xx=field["on5xx"].read(bool, base.on_5xx),
    )


def _timeouts(field: Field, base: Timeouts) -> Timeouts:
    return Timeouts(
        connect_s=field["connect"].read(_parse_timeout, base.connect_s),
        read_s=field["read"].read(_parse_timeout, base.read_s),
        send_s=field["send"].read(_parse_timeout, base.send_s),
    )


def _parse_load_bound(value: float) -> float:
    if not 1 <= value <= 100:  # The schema's bounds let NaN through.
        raise ValueError("must be a number from 1 to 100")
    return float(value)
