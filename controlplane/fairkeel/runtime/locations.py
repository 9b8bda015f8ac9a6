"""The named locations of nginx.conf: one for each combination of what nginx cannot set for a
single request. lua/fairkeel/edge/transport.lua and body.lua put the same names together."""

from collections.abc import Iterable, Mapping
from itertools import product

from fairkeel.model.units import LARGEST_BODY
from fairkeel.runtime.settings import ProxySettings
from fairkeel.runtime.state import BACKEND_CA

Item = Mapping[str, object]

_Choices = Mapping[str, tuple[str, ...]]  # directives, by what they add to a location's name

_SMALLEST_TIER = 1024
_MOST_INTERMEDIATES = 8
_REQUEST: _Choices = {
    "": (),
    "_streamed": ("proxy_request_buffering off",),
    "_unlimited": ("proxy_request_buffering off", "client_max_body_size 0"),
}
_RESPONSE: _Choices = {"": (), "_buffered": ("proxy_buffering on",)}
_RETRY: _Choices = {
    "": (),
    "_5xx": ("proxy_next_upstream error timeout http_502 http_503 http_504",),
}


def location_sections(settings: ProxySettings) -> dict[str, Iterable[object]]:
    """A gRPC call is a POST whose body is a stream, so only verification varies for it."""
    proxy_tls, grpc_tls = (_verification(settings, module) for module in ("proxy", "grpc"))
    powers = range(_SMALLEST_TIER.bit_length() - 1, LARGEST_BODY.bit_length())
    return {
        "http_location": _combine(_REQUEST, _RESPONSE, _RETRY, proxy_tls),
        "grpc_location": _combine(grpc_tls),
        "page_location": _combine(proxy_tls),
        "body_tier": [0, *(1 << power for power in powers)],
    }


def _verification(settings: ProxySettings, module: str) -> _Choices:
    directives = (
        f"{module}_ssl_verify on",
        f"{module}_ssl_verify_depth {_MOST_INTERMEDIATES}",
        f"{module}_ssl_trusted_certificate {BACKEND_CA}",
    )
    return {"": (), "_verified": directives} if settings.backend_ca else {"": ()}


def _combine(*choices: _Choices) -> list[Item]:
    return [
        {
            "suffix": "".join(suffix for suffix, _ in picks),
            "directive": [it for _, directives in picks for it in directives],
        }
        for picks in product(*(it.items() for it in choices))
    ]
