"""Builds the backend settings that `defaults` may also give, field by field over a base."""

from fairkeel.model.config import Backend, Retry, Timeouts
from fairkeel.model.field import Field
from fairkeel.model.problem import quoted
from fairkeel.model.units import parse_duration

# nginx counts milliseconds, and Lua hands them over in 32 bits, which last 24 days.
_SHORTEST_TIMEOUT_S = 0.001
_LONGEST_TIMEOUT_S = 7 * 86_400


def build_settings(field: Field, base: Backend) -> Backend:
    return Backend(
        algorithm=field["algorithm"].choice(base.algorithm),
        retry=_retry(field["retry"], base.retry),
        timeouts=_timeouts(field["timeouts"], base.timeouts),
    )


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


def _retry(field: Field, base: Retry) -> Retry:
    return Retry(
        attempts=field["attempts"].read(int, base.attempts),
        timeout_s=field["timeout"].read(_parse_timeout, base.timeout_s),
    )


def _timeouts(field: Field, base: Timeouts) -> Timeouts:
    return Timeouts(
        connect_s=field["connect"].read(_parse_timeout, base.connect_s),
        read_s=field["read"].read(_parse_timeout, base.read_s),
        send_s=field["send"].read(_parse_timeout, base.send_s),
    )


def _parse_timeout(text: str) -> float:
    seconds = parse_duration(text)
    if not _SHORTEST_TIMEOUT_S <= seconds <= _LONGEST_TIMEOUT_S:
        raise ValueError(f"must be from 1ms to 7d, not {quoted(text)}")
    return seconds
