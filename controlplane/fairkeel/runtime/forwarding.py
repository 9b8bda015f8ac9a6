"""The lines of nginx.conf that say who the client is, behind a balancer or without one."""

from collections.abc import Iterator

from fairkeel.runtime.settings import ProxySettings

_EVERYONE = ("0.0.0.0/0", "::/0")


def forwarding_values(settings: ProxySettings) -> dict[str, str]:
    """For the template. With no balancer in front, no request pays for a map."""
    values = {"scheme": "$scheme", "port": "$server_port"}
    values |= {"forwarded_host": "$fairkeel_host", "forwarded_for": "$remote_addr"}
    lines: list[str] = []
    if settings.proxy_protocol:
        lines += _by_proxy_protocol(settings)
    elif settings.trusted_proxies:
        lines += _by_headers(settings)
        values["forwarded_host"] = "$fairkeel_forwarded_host"
    if lines:
        values |= {"scheme": "$fairkeel_scheme", "port": "$fairkeel_port"}
    if settings.append_forwarded_for:
        values["forwarded_for"] = "$fairkeel_forwarded_for"
    return values | {"forwarding": "\n    ".join(lines)}


def _trust(settings: ProxySettings, source: str) -> Iterator[str]:
    ranges = dict.fromkeys(map(str, settings.trusted_proxies)) or _EVERYONE
    yield from (f"set_real_ip_from {it};" for it in ranges)
    yield f"real_ip_header {source};"
    yield "geo $realip_remote_addr $fairkeel_trusted {"
    yield from (f"    {it} 1;" for it in ranges)
    yield "}"


def _told(source: str, variable: str, otherwise: str, *rules: str) -> str:
    """A variable that follows `rules` if the peer is trusted: its source then starts with `1 `."""
    cases = " ".join((f"default {otherwise};", *rules))
    return f'map "$fairkeel_trusted {source}" {variable} {{ {cases} }}'


def _by_proxy_protocol(settings: ProxySettings) -> Iterator[str]:
    port = "$proxy_protocol_server_port"
    yield from _trust(settings, "proxy_protocol")
    # A balancer that ends TLS itself has only the port to tell it by.
    yield _told(port, "$fairkeel_scheme", "$scheme", '"1 443" https;')
    yield _told(port, "$fairkeel_port", "$server_port", f'"~^1 [1-9]" {port};')


def _by_headers(settings: ProxySettings) -> Iterator[str]:
    yield from _trust(settings, settings.real_ip_header or "X-Forwarded-For")
    yield "real_ip_recursive on;"
    # Of a list, the first is what the client used.
    schemes = (f'"~*^1 {it} *(?:,|$)" {it};' for it in ("https", "http"))
    yield _told("$http_x_forwarded_proto", "$fairkeel_scheme", "$scheme", *schemes)
    yield _told(
        "$fairkeel_scheme $scheme $http_x_forwarded_port",
        "$fairkeel_port",
        "$server_port",
        '"~^1 \\w+ \\w+ (?<fairkeel_told_port>[0-9]{1,5}) *(?:,|$)" $fairkeel_told_port;',
        '"~^1 https http " 443;',
    )
    yield _told(
        "$http_x_forwarded_host",
        "$fairkeel_forwarded_host",
        "$fairkeel_host",
        '"~^1 (?<fairkeel_told_host>[^, ]+)" $fairkeel_told_host;',
    )
    if settings.append_forwarded_for:
        yield _told(
            "$http_x_forwarded_for",
            "$fairkeel_forwarded_for",
            "$remote_addr",
            '"~^1 ." "$http_x_forwarded_for, $realip_remote_addr";',
        )
