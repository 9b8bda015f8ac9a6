"""How the values of flags are read."""

import re
import ssl
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import click

from fairkeel.model.address import Address, parse_address, split_port
from fairkeel.model.problem import quoted
from fairkeel.model.units import parse_duration, parse_size
from fairkeel.runtime.settings import AccessLog

_LONGEST_TOKEN = 4096
_NUMBER = re.compile(r"(?:[0-9]{1,18}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,2})?")


class Parsed(click.ParamType):  # type: ignore[type-arg]
    """Adapts a parser that raises ValueError. Unlike click's own, it never echoes the value."""

    def __init__(self, name: str, parse: Callable[[str], object]) -> None:
        self.name = name
        self._parse = parse

    def convert(
        self, value: object, param: click.Parameter | None, ctx: click.Context | None
    ) -> object:
        try:
            return self._parse(str(value))
        except ValueError as error:
            self.fail(str(error), param, ctx)

    def split_envvar_value(self, rv: str) -> Sequence[str]:
        return rv.replace(",", " ").split()


def duration(least: str, most: str) -> Parsed:
    return Parsed("DURATION", _within(parse_duration, least, most))


def size(least: str, most: str) -> Parsed:
    return Parsed("SIZE", _within(parse_size, least, most))


def assignment(form: str, example: str) -> Parsed:
    def parse(text: str) -> tuple[str, float]:
        name, _, number = text.partition("=")
        if not (name and _NUMBER.fullmatch(number)):
            raise ValueError(f"{quoted(text)} is not {form} with a number, like {example}")
        return name, float(number)

    return Parsed(form, parse)


def each_once(
    ctx: click.Context, param: click.Parameter, pairs: Sequence[tuple[str, float]]
) -> dict[str, float]:
    """A callback for repeated assignments."""
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise click.BadParameter(f"{quoted(name)} is named twice", ctx, param)
    return dict(pairs)


def parse_number(text: str) -> float:
    if not _NUMBER.fullmatch(text):
        raise ValueError(f"{quoted(text)} is not a number like 10 or 0.5")
    return float(text)


def parse_resolver(text: str) -> Address:
    address = parse_address(text, 53 if split_port(text)[1] is None else None)
    if address.is_name:
        raise ValueError(f"{quoted(address.host)} is a name; write the name server's IP address")
    return address


def parse_real_ip_header(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9-]{0,63}", text):
        raise ValueError(f"{quoted(text)} is not a header's name, such as CF-Connecting-IP")
    # Only in this spelling does nginx read every line of it.
    return "X-Forwarded-For" if text.lower() == "x-forwarded-for" else text


def parse_access_log(text: str) -> AccessLog:
    if text in ("-", "/dev/stdout"):
        return "stdout"
    return "off" if text == "off" else parse_path(text)


def parse_path(text: str) -> Path:
    if not text:  # Path would read it as the current folder.
        raise ValueError("the path is empty")
    return Path(text)


def parse_authorities(text: str) -> Path:
    """Tries the file as nginx will, with OpenSSL."""
    path = parse_path(text)
    if not path.is_file():
        raise ValueError(f"{path} is not a file")
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
    except ssl.SSLError:
        raise ValueError(f"{path} must hold whole PEM certificates (BEGIN CERTIFICATE)") from None
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    return path


def read_token(path: str) -> str:
    try:
        with open(path, "rb") as file:
            token = file.read(2 * _LONGEST_TOKEN).strip()
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    if len(token) > _LONGEST_TOKEN or not re.fullmatch(rb"[!-~]+", token):
        raise ValueError(
            f"{path} must hold one word of printable ASCII; make one with `openssl rand -hex 32`"
        )
    return token.decode()


def _within(parse: Callable[[str], float], least: str, most: str) -> Callable[[str], float]:
    def parse_within(text: str) -> float:
        value = parse(text)
        if not parse(least) <= value <= parse(most):
            raise ValueError(f"{quoted(text)} is not from {least} to {most}")
        return value

    return parse_within
