"""The rule for the names that a configuration gives to things."""

import re

from fairkeel.model.field import Field

# Names end up in Redis fields, URLs, headers, log lines and metric labels, unescaped.
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,127}")


def check_name(name: str, field: Field, kind: str) -> None:
    if not _NAME.fullmatch(name):
        field.error(
            f"a {kind}'s name must be 1 to 128 letters, digits, dots, hyphens or "
            "underscores, and start with a letter or a digit"
        )
