"""The URLs of `externalAuth`. No client may have a say in which server is asked."""

import re

from fairkeel.model.address import parse_address, split_port
from fairkeel.model.encoding import Object
from fairkeel.model.filters.values import Value, parse_value

# A path may start with a variable that always starts with a slash.
_URL = re.compile(
    r"(https?|\$scheme|\$\{scheme\})://(.*?)((?:[/?#]|\$\{?(?:request_uri|uri)\b).*)?",
    re.IGNORECASE | re.DOTALL,
)
_OWN_HOST = re.compile(r"(.*?)\$(?:host|\{host\})((?::.*)?)", re.IGNORECASE)
_SIGN_IN_START = re.compile(r"https?://[^/?#]|[/$]", re.IGNORECASE)
_STAND_IN = "host"
_RETURN_TO = "$scheme://$best_http_host$escaped_request_uri"


def parse_service_url(text: str) -> Object:
    """Its own messages do not quote the URL, whose query may hold a secret."""
    match = _URL.fullmatch(text.strip())
    if not match or not match[2]:
        raise ValueError('must be a whole URL, such as "http://auth.internal:4180/oauth2/auth"')
    scheme, authority, target = match[1].lower(), match[2], match[3] or "/"
    if "@" in authority:
        raise ValueError("cannot hold a user or password; set Authorization in requestHeaders")
    if re.search(r"[\s#]", target):
        raise ValueError('cannot hold a space or a "#"; write them as "%20" and "%23"')
    return {
        "origin": f"{scheme}://{authority.lower()}",
        **({} if "$" in scheme else {"scheme": scheme}),
        **_server(authority),
        "target": parse_value("/" + target if target.startswith("?") else target),
    }


def _server(authority: str) -> Object:
    own = _OWN_HOST.fullmatch(authority)
    plain = own[1] + _STAND_IN + own[2] if own else authority
    if "$" in plain:
        raise ValueError(
            "a variable here would let a client choose the server; "
            "the only one allowed before the path is $host, at the end of the host"
        )
    has_port = split_port(plain)[1] is not None
    address = parse_address(plain, None if has_port else 80)
    port = {"port": address.port} if has_port else {}
    if own:
        return {"hostPrefix": address.host.removesuffix(_STAND_IN), **port}
    return {"host": address.host, **port}


def parse_sign_in(text: str, parameter: str) -> Value:
    """Adds the URL to return to, unless `parameter` is there already."""
    text = text.strip()
    value = parse_value(text)
    if not _SIGN_IN_START.match(text):
        raise ValueError('must start with "https://", "http://" or "/"')
    if re.search(rf"[?&]{re.escape(parameter)}=[^&]", text):
        return value
    joint = "" if text.endswith(("?", "&")) else "&" if "?" in text else "?"
    return parse_value(f"{text}{joint}{parameter}={_RETURN_TO}")
