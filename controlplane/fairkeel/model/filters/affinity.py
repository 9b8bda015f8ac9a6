"""Builds `affinity`, with the cookie's fixed attributes already joined."""

import math
import re

from fairkeel.model.address import parse_host
from fairkeel.model.encoding import Object, without_nulls
from fairkeel.model.field import Field
from fairkeel.model.filters.context import Context
from fairkeel.model.filters.cookies import parse_cookie_name
from fairkeel.model.problem import quoted
from fairkeel.model.units import duration_between

# Browsers ignore a longer attribute.
_PATH = re.compile(r"/[!-:<-~]{0,1023}")
_SAME_SITE = ("None", "Lax", "Strict")


def build(field: Field, context: Context) -> Object | None:
    name = field["cookie"].read(parse_cookie_name, "INGRESSCOOKIE")
    same_site = field["sameSite"].read(_parse_same_site, None)
    is_secure: bool | None = field["secure"].choice(None)
    if same_site == "None" and is_secure is False:
        field["secure"].warn('browsers drop a cookie with "sameSite: None" unless it is secure')
    attributes = without_nulls(
        Domain=field["domain"].read(_parse_domain, None),
        SameSite=same_site,
        **{"Max-Age": field["maxAge"].read(_parse_lifetime, None)},
    )
    return without_nulls(
        cookie=name,
        balanced=field["mode"].choice("persistent") == "balanced",
        path=field["path"].read(_parse_path, None),
        attributes="".join(f"; {key}={value}" for key, value in attributes.items()),
        expires=field["expires"].read(_parse_lifetime, None),
        secure=is_secure,
        change_on_failure=field["changeOnFailure"].choice(False),
        follow_canary=field["followCanary"].choice(True),
    )


def _parse_lifetime(text: str) -> int:
    return math.ceil(duration_between("1s", "36500d")(text))


def _parse_same_site(text: str) -> str:
    if (value := text.strip().capitalize()) not in _SAME_SITE:
        raise ValueError(f"must be None, Lax or Strict, not {quoted(text)}")
    return value


def _parse_path(text: str) -> str:
    if not _PATH.fullmatch(path := text.strip()):
        raise ValueError(
            f'{quoted(text)} is no cookie path; start it with "/", percent-encode spaces and '
            'what is not ASCII, and use no ";" and at most 1,024 characters'
        )
    return path


def _parse_domain(text: str) -> str:
    if any(char in text for char in "*/:"):
        raise ValueError(
            f'{quoted(text)} must be only a domain, like "example.com", which covers its subdomains'
        )
    return parse_host(text.strip().strip("."))[0]
