import json

import pytest

from fairkeel.model.build import build
from fairkeel.model.field import format_path

URL = "http://auth.internal/check"
RETURN_TO = [{"var": "scheme"}, "://", {"var": "best_http_host"}, {"var": "escaped_request_uri"}]


def built(field):
    """The filter's spec, if there is one, and the findings by their place in the field."""
    config, findings = build(
        {
            "version": 1,
            "routes": [{"backend": "api", "externalAuth": field}],
            "backends": {"api": {"endpoints": ["127.0.0.1:80"]}},
        }
    )
    filters = config.routes[0].filters if config else ()
    found = {format_path(it.path[3:]): f"{it.severity}: {it.message}" for it in findings}
    return json.loads(filters[0].text)["spec"] if filters else None, found


def spec_of(**fields):
    spec, found = built({"url": URL} | fields)
    assert found == {}
    return spec


@pytest.mark.parametrize(
    ("text", "server", "target"),
    [
        (" HTTP://Auth.Internal\n", {"scheme": "http", "host": "auth.internal"}, ["/"]),
        ("https://[0:0::1]:8443?a", {"scheme": "https", "host": "[::1]", "port": 8443}, ["/?a"]),
        ("https://$host/oauth2/auth", {"scheme": "https", "hostPrefix": ""}, ["/oauth2/auth"]),
        ("$scheme://auth.${host}:81/", {"hostPrefix": "auth.", "port": 81}, ["/"]),
        ("http://auth$request_uri", {"scheme": "http", "host": "auth"}, [{"var": "request_uri"}]),
        ("http://auth/?h=$host", {"scheme": "http", "host": "auth"}, ["/?h=", {"var": "host"}]),
    ],
)
def test_a_url_is_cut_into_server_and_target(text, server, target):
    url = spec_of(url=text)["url"]

    assert url == {"origin": url["origin"], **server, "target": target}


@pytest.mark.parametrize(
    "authority",
    ["$http_host", "$best_http_host", "$arg_a.test", "auth:$arg_p", "auth$args", "$host.$host"],
)
def test_no_variable_lets_a_client_choose_the_server(authority):
    spec, found = built({"url": f"https://{authority}/check"})

    assert spec is None
    assert "let a client choose the server" in found["url"]


@pytest.mark.parametrize(
    ("fields", "place", "words"),
    [
        ({"url": "auth.internal/check?secret"}, "url", "whole URL"),
        ({"url": "https:///check"}, "url", "whole URL"),
        ({"url": "http://ann:secret@auth/"}, "url", "set Authorization"),
        ({"url": "http://auth:0/"}, "url", "from 1 to 65535"),
        ({"url": "http://auth/a b?secret"}, "url", "%20"),
        ({"method": "GET / HTTP/1.1"}, "method", "must be GET"),
        ({"signIn": "login.test/start"}, "signIn", "must start with"),
        ({"signIn": "/start\r\nA: b"}, "signIn", "line break"),
        ({"signInParameter": "a&b"}, "signInParameter", "letters, digits"),
        ({"responseHeaders": ["X_User"]}, "responseHeaders[0]", "no header name"),
        ({"responseHeaders": ["Content-Length"]}, "responseHeaders[0]", "connection"),
        ({"responseHeaders": ["User-Agent"]}, "responseHeaders[0]", "another name"),
        ({"requestHeaders": {"X-Fairkeel-Hops": "1"}}, "requestHeaders.X-Fairkeel-Hops", "be set"),
        ({"requestHeaders": {"A": "1", "a": "2"}}, "requestHeaders.a", "given twice"),
        ({"timeout": "0s"}, "timeout", "from 10ms"),
        ({"cache": {"duration": "1m"}}, "cache.key", "missing"),
    ],
)
def test_a_mistake_is_named_where_it_stands(fields, place, words):
    spec, found = built({"url": URL} | fields)

    assert spec is None
    assert list(found) == [place]
    assert words in found[place]
    assert "secret" not in found[place]


def test_false_asks_for_nothing_and_true_is_not_enough():
    assert built(False) == (None, {})
    assert "needs a url" in built(True)[1][""]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"signIn": "/start"}, ["/start?rd=", *RETURN_TO]),
        ({"signIn": "/start?card=1"}, ["/start?card=1&rd=", *RETURN_TO]),
        ({"signIn": "/start?rd=/", "signInParameter": "to"}, ["/start?rd=/&to=", *RETURN_TO]),
        ({"signIn": "/start?rd=$escaped_request_uri"}, ["/start?rd=", RETURN_TO[-1]]),
    ],
)
def test_sign_in_carries_the_way_back_once(fields, expected):
    assert spec_of(**fields)["signIn"] == expected


def test_spelling_makes_no_difference():
    assert spec_of(method=" post", responseHeaders=["X-B", " X-A ", "x-b"]) == spec_of(
        method="POST", responseHeaders=["X-A", "X-B"]
    )


def test_a_cache_is_keyed_by_variables_and_by_the_whole_field():
    cache = {"key": "$remote_user:$cookie_id"}
    plain, other = spec_of(cache=cache), spec_of(cache=cache, responseHeaders=["X-User"])

    assert plain["cache"]["key"] == [{"var": "http_authorization"}, {"cookie": "id"}]
    assert plain["cache"]["id"] != other["cache"]["id"]


def test_what_cannot_be_cached_safely_is_not():
    spec, found = built({"url": URL, "cache": {"key": "everybody"}})
    assert "cache" not in spec
    assert found["cache.key"].startswith("warning: has no variable")

    spec, found = built({"url": URL, "cache": {"key": "$http_a", "statuses": [500, 403]}})
    assert spec["cache"]["statuses"] == [403]
    assert found["cache.statuses"].startswith("warning: only 2xx")
