"""How the values of flags are read."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import click

from fairkeel.model.address import Address, parse_address, split_port
from fairkeel.model.problem import quoted
from fairkeel.model.units import parse_duration, parse_size
from fairkeel.runtime.settings import AccessLog

_LONGEST_TOKEN = 4096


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


def parse_resolver(text: str) -> Address:
    address = parse_address(text, 53 if split_port(text)[1] is None else None)
    if address.is_name:
        raise ValueError(f"{quoted(address.host)} is a name; write the name server's IP address")
    return address


def parse_access_log(text: str) -> AccessLog:
    if text in ("-", "/dev/stdout"):
        return "stdout"
    return "off" if text == "off" else parse_path(text)


def parse_path(text: str) -> Path:
    if not text:  # Path would read it as the current folder.
        raise ValueError("the path is empty")
    return Path(text)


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
