"""The names of cookies."""

import re

from fairkeel.model.problem import quoted

_TOKEN = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]{1,128}")


def parse_cookie_name(text: str) -> str:
    if not _TOKEN.fullmatch(name := text.strip()):
        raise ValueError(
            f"{quoted(text)} is no cookie name; use 1 to 128 letters, digits, hyphens, dots "
            "or underscores"
        )
    return name
