"""The rows for how a request reaches a backend."""

from fairkeel.model.address import parse_host
from fairkeel.model.problem import quoted
from fairkeel.sources.kubernetes.annotations.row import Caveat, Row, UnsupportedError, ignored
from fairkeel.sources.kubernetes.annotations.values import (
    FALSE,
    ON,
    TRUE,
    boolean,
    choice,
    line,
    size,
    size_in_bytes,
    switch,
    timeout,
    whole,
    words,
)

_HEADER_BUFFER_BYTES = 32 << 10  # the flag's default; a control plane cannot see a proxy's flags
_MOST_ATTEMPTS = 10
_FAILURES, _ANSWERS = {"error", "timeout"}, {"http_502", "http_503", "http_504"}
_OTHER_CAUSES = {"invalid_header", "non_idempotent", "http_500", "http_403", "http_404", "http_429"}


def _protocol(text: str) -> object:
    if text.upper() in ("AUTO_HTTP", "FCGI", "AJP"):
        how = f"{text.upper()} is not spoken, so the backend gets HTTP"
        raise UnsupportedError(how, "use HTTP, HTTPS, GRPC or GRPCS")
    return choice({it: it.lower() for it in ("HTTP", "HTTPS", "GRPC", "GRPCS")})(text)


def _retry_causes(text: str) -> object:
    causes = set(words(text.lower()))
    if unknown := causes - _FAILURES - _ANSWERS - _OTHER_CAUSES - {"off"}:
        raise ValueError(f'{quoted(min(unknown))} is no cause of a retry, like "error" or "off"')
    if "off" in causes:
        return {"attempts": 1}
    retry = {"on5xx": bool(causes & _ANSWERS)}
    if causes in (_FAILURES, _FAILURES | _ANSWERS):
        return retry
    used = " ".join(sorted(_FAILURES) + sorted(_ANSWERS if retry["on5xx"] else ()))
    return Caveat(retry, f'is read as "{used}", the nearest set of causes that is supported')


def _attempts(text: str) -> int | Caveat:
    if 1 <= (attempts := whole()(text)) <= _MOST_ATTEMPTS:
        return attempts
    return Caveat(_MOST_ATTEMPTS, f"is read as {_MOST_ATTEMPTS}, the most attempts")


def _server_name(text: str) -> str:
    name, is_name = parse_host(line(text))
    if not is_name:
        raise ValueError(f"{quoted(text)} is an address, not a name")
    return name


def _header_buffer(text: str) -> Caveat | None:
    if (wanted := size_in_bytes(text)) <= _HEADER_BUFFER_BYTES:
        return None
    how = "the limit on a response's headers is a flag of the proxies, 32k by default"
    return Caveat(None, how, f"run them with --header-buffer-size {-(-wanted // 1024)}k")


ROWS = (
    Row("backend-protocol", "backend.protocol", _protocol),
    Row("proxy-body-size", "route.maxBodySize", size, key="proxy-body-size", default="1m"),
    *(
        Row(f"proxy-{it}-timeout", f"backend.timeouts.{it}", timeout, key=f"proxy-{it}-timeout")
        for it in ("connect", "read", "send")
    ),
    Row(
        "proxy-next-upstream-tries",
        "backend.retry.attempts",
        _attempts,
        key="proxy-next-upstream-tries",
    ),
    Row(
        "proxy-next-upstream-timeout",
        "backend.retry.timeout",
        timeout,
        key="proxy-next-upstream-timeout",
        idle=("0", "0s"),
    ),
    # After the tries, which "off" overrules.
    Row("proxy-next-upstream", "backend.retry", _retry_causes, key="proxy-next-upstream"),
    Row("proxy-buffering", "route.buffering.response", switch, key="proxy-buffering"),
    Row(
        "proxy-request-buffering",
        "route.buffering",
        lambda text: {"request": switch(text)},
        key="proxy-request-buffering",
        idle=ON,
        support="differs",
        how="a body of unannounced length is still read whole, if the route limits its size",
        advice='to pass such bodies on as they come, set proxy-body-size to "0"',
    ),
    Row(
        "proxy-buffer-size",
        parse=_header_buffer,
        key="proxy-buffer-size",
        advice="above 32k, raise --header-buffer-size",
    ),
    Row("service-upstream", "service_upstream", boolean, key="service-upstream", on_canary=True),
    Row(
        "proxy-ssl-verify",
        "backend.tls.verify",
        lambda text: switch(text) or None,
        guards=True,
        support="differs",
        how="verifies against the proxies' one bundle, with or without proxy-ssl-secret",
        advice="give proxy-ssl-name, and put the CA in the file of --backend-ca",
    ),
    Row("proxy-ssl-name", "backend.tls.serverName", _server_name),
    *ignored(
        "proxy-ssl-secret",
        "differs",
        "the Secret is not read, so no certificate is shown to the backend",
        "put its ca.crt in the file of --backend-ca",
    ),
    *ignored("proxy-ssl-server-name", "differs", "the server name is always sent", idle=ON),
    *ignored(
        "proxy-ssl-ciphers proxy-ssl-protocols proxy-ssl-verify-depth",
        "differs",
        "has no effect; backends are reached with TLS 1.2 or 1.3",
    ),
    *ignored(
        "client-body-buffer-size* proxy-buffers-number* proxy-busy-buffers-size* "
        "proxy-max-temp-file-size*",
        "differs",
        "has no effect; buffers have one size for all routes",
    ),
    *ignored("proxy-http-version*", "unsupported", "backends get HTTP/1.1", idle=("1.1",)),
    *ignored(
        "ssl-passthrough",
        "unsupported",
        "TLS always ends at the proxy, so the backend could not check its clients",
        "use backend-protocol HTTPS, or give the backend a LoadBalancer Service",
        idle=FALSE,
        guards=True,
    ),
    *ignored(
        "ssl-ciphers* ssl-prefer-server-ciphers*",
        "unsupported",
        "has no effect; clients get TLS 1.3, or 1.2 with ECDHE and AES-GCM or ChaCha20",
    ),
    *ignored(
        "fastcgi-index fastcgi-params-configmap",
        "unsupported",
        "FastCGI is not spoken",
        "put a web server in the pod",
    ),
    *ignored(
        "mirror-target mirror-host mirror-request-body", "unsupported", "no request is mirrored"
    ),
    *ignored(
        "enable-access-log",
        "differs",
        "the access log holds every route or none",
        "see --access-log",
        idle=TRUE,
    ),
    *ignored("enable-rewrite-log", "differs", "rewrites are not logged", idle=FALSE),
    *ignored(
        "enable-opentelemetry* opentelemetry-operation-name* opentelemetry-trust-incoming-span*",
        "unsupported",
        "the proxy records no spans, and passes trace headers on",
        idle=FALSE,
    ),
)
