"""Snippets are never run. This finds what could take the place of one."""

import re

from fairkeel.sources.kubernetes.annotations.reading import OURS
from fairkeel.sources.kubernetes.annotations.row import Row, UnsupportedError

_HOW = "snippets are never run, and one may guard access"
_REPLACEMENTS = {
    "add_header more_set_headers more_clear_headers proxy_hide_header expires": (
        f"{OURS}response-headers"
    ),
    "proxy_set_header grpc_set_header more_set_input_headers more_clear_input_headers": (
        f"{OURS}request-headers"
    ),
    "auth_request_set": "auth-response-headers",
    "auth_request": "auth-url",
    "allow": "allowlist-source-range",
    "deny": "denylist-source-range",
    "rewrite": "rewrite-target",
    "return": "permanent-redirect or temporal-redirect",
    "location": "an Ingress for that path",
    "error_page": "custom-http-errors",
    "client_max_body_size": "proxy-body-size",
    "proxy_read_timeout grpc_read_timeout": "proxy-read-timeout",
    "proxy_send_timeout grpc_send_timeout": "proxy-send-timeout",
    "limit_req": "limit-rps",
    "limit_conn": "limit-connections",
    "large_client_header_buffers proxy_buffer_size": "the flag --header-buffer-size",
}
REPLACEMENTS = {name: it for names, it in _REPLACEMENTS.items() for name in names.split()}


def _refuse(text: str) -> None:
    # Messages name only directives from the list above, since a snippet may hold a secret.
    lines = [it for it in map(str.strip, text.splitlines()) if it and not it.startswith("#")]
    if not lines:
        return
    used = {word for part in re.split("[;{}]", ";".join(lines)) for word in part.split()[:1]}
    found = [f"for {name}, use {it}" for name, it in REPLACEMENTS.items() if name in used]
    raise UnsupportedError(_HOW, "; ".join(["remove it", *found]))


def snippet(name: str = "", *, key: str = "", needs: tuple[str, ...] = ()) -> Row:
    return Row(
        name,
        parse=_refuse,
        key=key,
        needs=needs,
        guards=True,
        support="unsupported",
        how=_HOW,
        advice="replace it with annotations",
    )
