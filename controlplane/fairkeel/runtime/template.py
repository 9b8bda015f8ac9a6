"""The part of Mustache that nginx.conf.template uses, with no escaping."""

import re
from collections.abc import Mapping
from typing import Any

_TAG = re.compile(
    r"^ *\{\{#(\w+)\}\}\n(.*?)^ *\{\{/\1\}\}\n|\{\{(\w+|\.)\}\}", re.MULTILINE | re.DOTALL
)


def fill(template: str, values: Mapping[str, Any]) -> str:
    """A section is written once for each of its items: a mapping of more values, or {{.}}."""

    def expand(tag: re.Match[str]) -> str:
        if tag[3]:
            return str(values[tag[3]])
        scopes = (it if isinstance(it, Mapping) else {".": it} for it in values[tag[1]])
        return "".join(fill(tag[2], {**values, **scope}) for scope in scopes)

    return _TAG.sub(expand, template)
