import pytest

from e2e.harness.manifests import nginx
from fairkeel.sources.kubernetes.annotations import (
    NOTHING_INHERITED,
    OURS,
    Reference,
    describe_setting,
    read_annotations,
)
from fairkeel.sources.kubernetes.configmap import read_configmap

GLOBAL_AUTH = {"global-auth-url": "http://all.test", "global-auth-response-headers": "X-User"}


def under(data, **annotations):
    return read_annotations(nginx(**annotations), read_configmap(data))


def test_what_asks_for_nothing_is_as_no_configmap():
    idle = {"allow-snippet-annotations": "false", "use-gzip": "False", "http-snippet": "\n"}
    assert {read_configmap(idle | {"whitelist-source-range": ""})} == {NOTHING_INHERITED}


def test_keys_become_fields():
    data = {
        "proxy-read-timeout": "120",
        "load-balance": "round_robin",
        "proxy-body-size": "0",
        "http-redirect-code": "301",
        "hsts-max-age": "60",
        "hsts-preload": "true",
        "hide-headers": "X-Powered-By, Via",
        "limit-req-status-code": "429",
        "add-headers": "ops/out",
        "proxy-set-headers": "ops/in",
    }
    inherited, reading = read_configmap(data), under(data, limit_rps="1")
    assert reading.backend == {"timeouts": {"read": "120s"}, "algorithm": "round_robin"}
    assert reading.route == {
        "maxBodySize": "0",
        "httpsRedirect": {"when": "certificate", "status": 301},
        "hsts": {"maxAge": "60s", "preload": True},
        "responseHeaders": {"X-Powered-By": "", "Via": ""},
        "rateLimit": {"perSecond": 1, "status": 429, "connectionsStatus": 503},
    }
    assert reading.origins["route", "maxBodySize"] == "ConfigMap key proxy-body-size"
    assert (inherited.notes, reading.redirect_status) == ((), 301)
    assert inherited.request_headers == Reference("ops/in")
    assert inherited.response_headers == Reference("ops/out")
    assert "rateLimit" not in under(data).route
    assert under(data | {"hsts": "false"}).route["hsts"] is False


def test_an_annotation_wins_and_a_bad_value_gives_way_to_the_next_default():
    sizes = [
        under({"proxy-body-size": key}, proxy_body_size=own).route["maxBodySize"]
        for key, own in (("2m", "3m"), ("2m", "big"), ("big", "big"))
    ]
    assert sizes == ["3m", "2m", "1m"]


def test_an_ingresses_lists_replace_the_global_ones_but_not_the_blocked_ranges():
    data = {
        "whitelist-source-range": "10.0.0.0/8",
        "denylist-source-range": "10.1.0.0/16",
        "block-cidrs": "10.2.0.0/16",
    }
    assert under(data).route["allow"] == ["10.0.0.0/8"]
    assert under(data).route["deny"] == ["10.1.0.0/16", "10.2.0.0/16"]
    route = under(data, allowlist_source_range="::/0", denylist_source_range="::1").route
    assert (route["allow"], route["deny"]) == (["::/0"], ["::1/128", "10.2.0.0/16"])


def test_global_auth_is_taken_whole_or_not_at_all():
    whole = {"url": "http://all.test", "responseHeaders": ["X-User"]}
    assert under(GLOBAL_AUTH).route["externalAuth"] == whole
    assert "externalAuth" not in under(GLOBAL_AUTH, enable_global_auth="false").route
    own = under(GLOBAL_AUTH, auth_url="http://own.test")
    assert own.route["externalAuth"] == {"url": "http://own.test"}

    meddling = under(GLOBAL_AUTH, auth_cache_key="$host", auth_response_headers="X-Other")
    assert meddling.route["externalAuth"] == whole
    assert [it.reason for it in meddling.notes] == ["IgnoredAnnotation"] * 2


@pytest.mark.parametrize(
    ("key", "text", "way_out"),
    [
        ("whitelist-source-range", "office", {"allowlist_source_range": "10.0.0.0/8"}),
        ("global-auth-url", "nowhere", {"enable_global_auth": "false"}),
        ("enable-modsecurity", "true", {"enable_modsecurity": "false"}),
        ("block-cidrs", "office", None),
        ("block-user-agents", "~*bot", None),
        ("server-snippet", "deny all;", None),
    ],
)
def test_a_guard_that_cannot_be_enforced_closes_all_that_inherit_it(key, text, way_out):
    inherited = read_configmap({key: text})
    assert [(it.severity, it.field) for it in inherited.notes] == [("error", key)]
    assert inherited.closed.startswith(f"ConfigMap key {key}: ")
    assert under({key: text}, ssl_redirect="false").closed == inherited.closed
    assert describe_setting(key, text).closes
    if way_out:
        assert under({key: text}, **way_out).closed is None


@pytest.mark.parametrize(
    ("key", "text", "words"),
    [
        ("use-forwarded-headers", "true", "--trusted-proxy"),
        ("use-proxy-protocol", "True", "--proxy-protocol"),
        ("compute-full-forwarded-for", "true", "--append-forwarded-for"),
        ("worker-processes", "4", "--workers"),
        ("no-auth-locations", "/public", "guarded like the rest"),
        ("hsts-maxage", "60", 'did you mean "hsts-max-age"'),
        ("http-redirect-code", "303", "left at its default"),
    ],
)
def test_a_key_that_has_no_effect_is_reported(key, text, words):
    inherited = read_configmap({key: text})
    (note,) = inherited.notes
    assert (note.severity, note.field, inherited.closed) == ("warning", key, None)
    assert words in note.message
    assert read_annotations({}, inherited) == read_annotations({})


def test_our_headers_go_over_the_hidden_ones():
    inherited = read_configmap({"hide-headers": "via, X-A"})
    reading = read_annotations({OURS + "response-headers": "Via: us"}, inherited)
    assert reading.route["responseHeaders"] == {"X-A": "", "Via": "us"}
