import pytest

from e2e.harness.manifests import nginx
from fairkeel.sources.kubernetes.annotations import (
    NGINX,
    OURS,
    Reference,
    describe,
    read_annotations,
)

BASIC = {"auth_type": "basic", "auth_secret": "users"}
AUTH = {"auth_url": "http://auth.test/check"}


def read(**annotations):
    return read_annotations(nginx(**annotations))


def at(reading, path):
    value = vars(reading)
    for step in path.split("."):
        value = value.get(step) if value else None
    return value


def said(reading):
    return [(it.severity, it.reason, it.field.removeprefix(NGINX)) for it in reading.notes]


def test_an_ingress_with_no_annotations_has_the_defaults_of_ingress_nginx():
    reading = read()
    assert reading.route == {
        "httpsRedirect": {"when": "certificate", "status": 308},
        "hsts": {},
        "maxBodySize": "1m",
    }
    assert (reading.backend, reading.origins, reading.notes, reading.closed) == ({}, {}, [], None)


@pytest.mark.parametrize(
    ("annotations", "path", "expected"),
    [
        ({"use_regex": " T\n"}, "is_regex", True),
        ({"rewrite_target": "/$2"}, "is_regex", True),
        ({"ssl_redirect": "False"}, "route.httpsRedirect", False),
        ({"ssl_redirect": "0", "force_ssl_redirect": "1"}, "route.httpsRedirect.when", "always"),
        ({"force_ssl_redirect": "false"}, "route.httpsRedirect.when", "certificate"),
        ({"permanent_redirect": "/a"}, "route.redirect", {"to": "/a", "status": 301}),
        (
            {"permanent_redirect": "/a", "temporal_redirect": "/b"},
            "route.redirect",
            {"to": "/b", "status": 302},
        ),
        ({"server_alias": "A.test, *.b.test,\n"}, "aliases", ("a.test", "*.b.test")),
        ({"custom_http_errors": "503, 404,"}, "route.errorPages", {"statuses": [404, 503]}),
        ({"backend_protocol": "gRPCs"}, "backend.protocol", "grpcs"),
        ({"proxy_body_size": "8M"}, "route.maxBodySize", "8m"),
        ({"proxy_body_size": "512B"}, "route.maxBodySize", "512"),
        ({"proxy_body_size": ""}, "route.maxBodySize", "1m"),
        ({"proxy_read_timeout": "0120"}, "backend.timeouts", {"read": "120s"}),
        ({"proxy_next_upstream_timeout": "0"}, "backend.retry", None),
        (
            {"proxy_next_upstream": "OFF", "proxy_next_upstream_tries": "5"},
            "backend.retry",
            {"attempts": 1},
        ),
        (
            {"proxy_next_upstream": "timeout error\nhttp_502 http_503 http_504"},
            "backend.retry",
            {"on5xx": True},
        ),
        ({"proxy_buffering": "On"}, "route.buffering", {"response": True}),
        ({"proxy_buffer_size": "32K"}, "route.buffering", None),
        ({"load_balance": "least_conn"}, "backend", {"algorithm": "least_connections"}),
        (
            {"load_balance": "ewma", "upstream_hash_by": "$host"},
            "backend",
            {"algorithm": "consistent_hash", "hashBy": "$host"},
        ),
        (
            {"affinity": "Cookie", "session_cookie_samesite": "lax"},
            "route.affinity",
            {"mode": "balanced", "sameSite": "Lax"},
        ),
        ({"canary": "false"}, "canary", None),
        ({"canary": "True"}, "canary", {}),
        (
            {"canary": "t", "canary_weight": "150", "canary_weight_total": "10"},
            "canary",
            {"weight": 100, "weightTotal": 100},
        ),
        (
            {"whitelist_source_range": "10.1.2.3/8,\r\n ::1 ,"},
            "route.allow",
            ["10.0.0.0/8", "::1/128"],
        ),
        (BASIC | {"auth_secret_type": "auth-map"}, "basic_auth", Reference("users", "auth-map")),
        (
            AUTH | {"auth_cache_key": "$host", "auth_cache_duration": "200 202 600, 401 10m"},
            "route.externalAuth.cache",
            {"key": "$host", "statuses": [200, 202, 401], "duration": "10m"},
        ),
        ({"auth_tls_secret": "a/ca", "auth_tls_verify_client": "off"}, "client_ca", None),
        ({"limit_rps": "0"}, "route.rateLimit", None),
        (
            {"limit_rpm": "60"},
            "route.rateLimit",
            {"perMinute": 60, "status": 503, "connectionsStatus": 503},
        ),
        (
            {"enable_cors": "true", "cors_allow_methods": "get,Put, "},
            "route.cors",
            {"allowMethods": ["GET", "PUT"]},
        ),
        ({"enable_modsecurity": "False", "satisfy": "all"}, "closed", None),
        ({"configuration_snippet": "\n  # more_set_headers 'A: b';\n"}, "closed", None),
    ],
)
def test_values_as_they_are_typed(annotations, path, expected):
    reading = read(**annotations)
    assert (at(reading, path), reading.notes, reading.closed) == (expected, [], None)


@pytest.mark.parametrize(
    ("name", "text", "path", "expected", "words"),
    [
        ("proxy-read-timeout", "120s", "backend.timeouts.read", "120s", "is honoured"),
        ("proxy-send-timeout", "99999999", "backend.timeouts.send", "7d", "is cut"),
        ("proxy-body-size", "100Mi", "route.maxBodySize", "100m", 'write "100m"'),
        ("proxy-next-upstream-tries", "0", "backend.retry.attempts", 10, "the most"),
        ("proxy-next-upstream", "error http_503", "backend.retry.on5xx", True, "http_504"),
        ("proxy-next-upstream", "error non_idempotent", "backend.retry.on5xx", False, "nearest"),
        ("proxy-buffer-size", "1m", "route.buffering", None, "--header-buffer-size 1024k"),
    ],
)
def test_a_value_that_is_used_otherwise_says_so(name, text, path, expected, words):
    reading = read_annotations({NGINX + name: text})
    assert (at(reading, path), said(reading)) == (
        expected,
        [("warning", "AdjustedAnnotation", name)],
    )
    assert words in reading.notes[0].message
    assert describe(NGINX + name, text).support == "differs"


@pytest.mark.parametrize(
    ("beside", "name", "text"),
    [
        ({}, "proxy-body-size", "large"),
        ({}, "proxy-read-timeout", "0"),
        ({}, "ssl-redirect", "no"),
        ({}, "enable-global-auth", "off"),
        ({}, "load-balance", "fastest"),
        ({}, "upstream-hash-by", "ip"),
        ({}, "upstream-vhost", "$nonesuch"),
        ({}, "custom-http-errors", "200"),
        ({}, "backend-protocol", "FCGI"),
        ({}, "mirror-target", "https://a.test"),
        ({}, "proxy-bodysize", "8m"),
        ({}, "cors-allow-origin", "https://a.test"),
        ({}, "auth-secret", "users"),
        ({}, "canary-weight", "10"),
        ({"permanent_redirect": "/a"}, "permanent-redirect-code", "200"),
        ({"affinity": "cookie"}, "session-cookie-path", "/; Domain=a.test"),
        ({"affinity": "cookie"}, "session-cookie-max-age", "0"),
        ({"allowlist_source_range": "10.0.0.1"}, "whitelist-source-range", "0.0.0.0/0"),
        (BASIC, "satisfy", "any"),
    ],
)
def test_what_guards_nothing_and_cannot_be_used_warns_and_changes_nothing(beside, name, text):
    reading, without = read_annotations(nginx(**beside) | {NGINX + name: text}), read(**beside)
    assert [(severity, field) for severity, _, field in said(reading)] == [("warning", name)]
    reading.notes.clear()
    assert reading == without


@pytest.mark.parametrize(
    ("beside", "name", "text"),
    [
        ({}, "whitelist-source-range", "10.0.0.0/8, office"),
        ({}, "allowlist-source-range", " "),
        ({}, "denylist-source-range", "10.0.0.0/33"),
        ({}, "auth-url", "auth.test/check"),
        ({}, "auth-url", "http://$http_x_server/check"),
        ({}, "auth-tls-secret", "a/b/c"),
        ({}, "auth-type", "digest"),
        ({}, "auth-oidc", "on"),
        ({}, "limit-rps", "ten"),
        ({}, "force-ssl-redirect", "yes"),
        ({}, "proxy-ssl-verify", "always"),
        ({}, "ssl-passthrough", "true"),
        ({}, "enable-modsecurity", "true"),
        ({}, "server-snippet", "deny all;"),
        ({}, "permanent-redirect", "https://a.test/\r\nX-Marker: 1"),
        ({}, "rewrite-target", "https://a.test/"),
        (AUTH, "auth-snippet", "proxy_set_header A b;"),
        (AUTH, "auth-response-headers", "X-User: me"),
        (BASIC, "auth-secret-type", "file"),
        ({"auth_tls_secret": "ca"}, "auth-tls-verify-client", "true"),
        ({"auth_tls_secret": "ca"}, "auth-tls-match-cn", "CN=("),
    ],
)
def test_a_guard_that_cannot_be_honoured_closes(beside, name, text):
    reading = read_annotations(nginx(**beside) | {NGINX + name: text})
    assert [(severity, field) for severity, _, field in said(reading)] == [("error", name)]
    assert reading.closed.startswith(NGINX + name)
    verdict = describe(NGINX + name, text)
    assert (verdict.support, verdict.closes) == ("unsupported", True)


def test_basic_auth_with_no_secret_closes():
    assert read(auth_type="basic").closed == f"{NGINX}auth-type: needs auth-secret"


def test_a_bad_origin_never_opens_cors_to_all():
    reading = read(enable_cors="true", cors_allow_origin="a.test")
    assert reading.route["cors"] == {"allowOrigins": []}
    assert '"a.test" is no origin' in reading.notes[0].message


def test_a_snippet_gets_advice_and_is_not_quoted():
    snippet = 'more_set_headers "A: b";\nif ($a) { proxy_set_header Token hunter2; }'
    (note,) = read(configuration_snippet=snippet).notes
    assert note.reason == "UnsupportedProtection"
    assert note.message.endswith(
        "remove it; for more_set_headers, use fairkeel.io/response-headers; "
        "for proxy_set_header, use fairkeel.io/request-headers"
    )


def test_a_misspelt_name_leads_to_the_real_one():
    assert 'did you mean "proxy-body-size"' in describe(NGINX + "proxy_body_size", "8m").how


def test_a_canary_takes_only_its_share_and_its_algorithm():
    reading = read(canary="true", load_balance="ewma", server_snippet="deny all;", **BASIC)
    assert (reading.backend, reading.route) == ({"algorithm": "ewma"}, {})
    assert (reading.closed, reading.basic_auth) == (None, None)
    assert [it.message.endswith("it protects nothing here") for it in reading.notes] == [True] * 3


def test_ours_win():
    theirs = nginx(proxy_read_timeout="5", proxy_send_timeout="6", upstream_hash_by="$host")
    reading = read_annotations(
        theirs | {OURS + "read-timeout": "1m", OURS + "load-balance": "ewma"}
    )
    assert reading.backend == {"timeouts": {"read": "1m", "send": "6s"}, "algorithm": "ewma"}
    assert reading.origins["backend", "timeouts", "read"] == OURS + "read-timeout"
    assert said(reading) == [("warning", "IgnoredAnnotation", "upstream-hash-by")]


def test_headers_are_one_to_a_line():
    text = "X-A: 1\r\n\r\n  Link : <https://a.test>; rel=x \nX-Gone:\n"
    assert read_annotations({OURS + "response-headers": text}).route["responseHeaders"] == {
        "X-A": "1",
        "Link": "<https://a.test>; rel=x",
        "X-Gone": "",
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A: 1\nBearer hunter2", 'line 2 is not of the form "Name: value"'),
        ("A: 1\na: 2", '"a" is listed twice'),
        ("A: hunter$two", 'A: has a "$" that starts no supported variable; for a "$", write "$$"'),
    ],
)
def test_a_bad_header_is_an_error_that_hides_its_value(text, message):
    (note,) = read_annotations({OURS + "request-headers": text}).notes
    assert (note.severity, note.message) == ("error", message)


def test_too_many_annotations_are_refused():
    assert "more than 300" in read(**{f"a{n}": "1" for n in range(301)}).closed
