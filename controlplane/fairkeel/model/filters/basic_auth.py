"""`basicAuth`: a name and a password for each client."""

from fairkeel.model.encoding import Object
from fairkeel.model.field import Field
from fairkeel.model.filters.context import Context
from fairkeel.model.filters.htpasswd import parse_htpasswd
from fairkeel.model.filters.inline_or_file import read_inline_or_file

_LONGEST_REALM = 256


def build(field: Field, context: Context) -> Object | None:
    users = read_inline_or_file(field, "users", context, parse_htpasswd)
    realm = field["realm"].read(_escape_realm, "Restricted")
    return {"users": users, "challenge": f'Basic realm="{realm}"'} if users else None


def _escape_realm(text: str) -> str:
    text = text.strip()
    if len(text) > _LONGEST_REALM or not text.isprintable():
        raise ValueError(f"must be one line of at most {_LONGEST_REALM} characters")
    return text.replace("\\", "\\\\").replace('"', '\\"')
