"""--redis and --redis-ca, which reach a command as one RedisUrl."""

import ssl
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import click

from fairkeel.cli.flags import flag
from fairkeel.cli.values import Parsed, parse_authorities
from fairkeel.store.url import RedisUrl, parse_redis_url

_Command = TypeVar("_Command", bound=Callable[..., Any])
_CA = "fairkeel.redis_ca"


def redis_flags(*, required: bool) -> Callable[[_Command], _Command]:
    url = flag(
        "--redis",
        type=Parsed("URL", parse_redis_url),
        required=required,
        callback=_with_authorities,
        help="The fleet's Redis." if required else "A Redis to use in place of a private one.",
    )
    ca = flag(
        "--redis-ca",
        type=Parsed("FILE", parse_authorities),
        is_eager=True,
        expose_value=False,
        callback=lambda context, _, path: context.meta.update({_CA: path}),
        show_default="the system's",
        help="The authorities, in PEM, that vouch for a rediss:// server.",
    )
    return lambda command: url(ca(command))


def _with_authorities(context: click.Context, _: object, url: RedisUrl | None) -> RedisUrl | None:
    given = context.meta.get(_CA)
    if not (url and url.tls):
        if given:
            raise click.UsageError("--redis-ca needs a --redis that begins with rediss, for TLS")
        return url
    ca = given or ssl.get_default_verify_paths().cafile
    if not ca:
        raise click.UsageError(
            "this host has no bundle of authorities to verify Redis with; "
            "add --redis-ca, or install ca-certificates"
        )
    return replace(url, ca=Path(ca).absolute())
