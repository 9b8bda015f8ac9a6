"""Parsers for the kinds of value that many rows share. A ValueError says what is wrong."""

import re
from collections.abc import Callable, Mapping
from ipaddress import ip_network

from fairkeel.model.filters.values import parse_value
from fairkeel.model.keys import parse_header_name
from fairkeel.model.problem import quoted
from fairkeel.model.regex import parse_regex
from fairkeel.model.spelling import one_of
from fairkeel.model.units import parse_duration, parse_size
from fairkeel.sources.kubernetes.annotations.reading import Reference
from fairkeel.sources.kubernetes.annotations.row import Caveat
from fairkeel.sources.yaml_tree import MAX_VALUE_LENGTH

TRUE, FALSE = ("true", "t", "1"), ("false", "f", "0")
ON, OFF = ("on", *TRUE), ("off", *FALSE)

_NAME = r"[a-z0-9][a-z0-9.-]{0,252}"
_LONGEST_TIMEOUT_S = 7 * 86_400


def line(text: str) -> str:
    if len(text) > MAX_VALUE_LENGTH:
        raise ValueError(f"is longer than {MAX_VALUE_LENGTH:,} characters")
    if re.search(r"[\x00-\x1f\x7f]", text):
        raise ValueError("has a line break or another control character")
    return text


def words(text: str) -> list[str]:
    """A list's items, each once, however they are set apart."""
    return list(dict.fromkeys(text.replace(",", " ").split()))


def boolean(text: str) -> bool:
    # Not "no" or "off": ingress-nginx passes over those, and so may have kept a protection.
    if text.lower() not in (*TRUE, *FALSE):
        raise ValueError(f'must be "true" or "false", not {quoted(text)}')
    return text.lower() in TRUE


def group(text: str) -> object:
    """For a row that turns on a field which later rows fill in."""
    return {} if boolean(text) else False


def switch(text: str) -> bool:
    if text.lower() not in (*ON, *OFF):
        raise ValueError(f'must be "on" or "off", not {quoted(text)}')
    return text.lower() in ON


def choice(meanings: Mapping[str, object]) -> Callable[[str], object]:
    by_letters = {name.lower(): meaning for name, meaning in meanings.items()}

    def parse(text: str) -> object:
        if text.lower() not in by_letters:
            raise ValueError(f"must be {one_of(meanings)}, not {quoted(text)}")
        return by_letters[text.lower()]

    return parse


def whole(least: int = 0, most: int = 1_000_000_000) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (re.fullmatch(r"\+?[0-9]{1,18}", text) and least <= int(text) <= most):
            raise ValueError(f"must be a whole number from {least} to {most:,}, not {quoted(text)}")
        return int(text)

    return parse


def seconds(text: str) -> str | Caveat:
    if re.fullmatch(r"[0-9]{1,12}", text):
        return f"{int(text)}s"
    try:
        parse_duration(text.lower())
    except ValueError:
        raise ValueError(f"must be a whole number of seconds, not {quoted(text)}") from None
    how = f"{quoted(text)} is honoured, where ingress-nginx passes over a value with a unit"
    return Caveat(text.lower(), how, "write whole seconds, with no unit")


def lifetime(text: str) -> str | Caveat:
    if parse_duration(_plain(value := seconds(text))) < 0.001:
        raise ValueError("must be more than 0")
    return value


def timeout(text: str) -> str | Caveat:
    value = lifetime(text)
    if parse_duration(_plain(value)) > _LONGEST_TIMEOUT_S:
        return Caveat("7d", "is cut to 7 days, the longest timeout")
    return value


def size(text: str) -> str | Caveat:
    match = re.fullmatch(r"([0-9]{1,15}) ?(?:([kmg])(i?b?)|b?)", text.lower())
    if not match:
        raise ValueError(f'{quoted(text)} is not a size, such as "512k", "8m" or "0"')
    value = match[1] + (match[2] or "")
    if match[3]:
        how = f"{quoted(text)} is read as {value}, where ingress-nginx does not take it"
        return Caveat(value, how, f'write "{value}"')
    return value


def size_in_bytes(text: str) -> int:
    return parse_size(_plain(size(text)))


def _plain(value: str | Caveat) -> str:
    return str(value.value) if isinstance(value, Caveat) else value


def networks(text: str) -> list[str]:
    found = []
    for item in words(text):
        try:
            # nginx drops the host bits of a range too.
            found.append(str(ip_network(item, strict=False)))
        except ValueError:
            message = f'{quoted(item)} is not an IP address, or a range like "10.0.0.0/8"'
            raise ValueError(message) from None
    if not found:
        raise ValueError("lists no address")
    return found


def header_name(text: str) -> str:
    parse_header_name(text)
    return text


def header_names(text: str) -> list[str]:
    return [header_name(it) for it in words(text)]


def pattern(text: str) -> str:
    parse_regex(line(text))
    return text


def with_variables(text: str) -> str:
    parse_value(line(text))
    return text


def url_or_path(text: str) -> str:
    if not re.match(r"(?i)https?://[^/]|[/$]", line(text)):
        raise ValueError('must start with "https://", "http://" or "/"')
    return with_variables(text)


def object_name(text: str) -> str:
    if not re.fullmatch(_NAME, text):
        raise ValueError(f"{quoted(text)} is not an object's name, with no namespace")
    return text


def reference(text: str) -> Reference:
    if not re.fullmatch(f"({_NAME}/)?{_NAME}", text):
        raise ValueError(f"{quoted(text)} is not an object's NAME, or NAMESPACE/NAME")
    return Reference(text)
