import pytest

from fairkeel.model.question import BadRequest, describe_request


def question(url="/", *lines, method="GET", client_ip="127.0.0.1"):
    return describe_request(method, url, lines, client_ip)[0]


def test_describes_a_whole_request():
    lines = ("X-Groups:  a, b ", "x-groups:c", "X-Empty:")
    assert question("https://Shop.test:8443/a%20b?q=1#top", *lines, method="post") == {
        "method": "POST",
        "host": "shop.test",
        "target": "/a%20b?q=1",
        "address": "127.0.0.1",
        "address_hex": "7f000001",
        "headers": {"host": ["Shop.test:8443"], "x-groups": ["a, b", "c"], "x-empty": [""]},
    }


@pytest.mark.parametrize(
    ("url", "lines", "host", "target"),
    [
        ("/a", (), "localhost", "/a"),
        ("//a/../b", (), "localhost", "//a/../b"),
        ("shop.test:80?to=http://b@c/", (), "shop.test", "/?to=http://b@c/"),
        ("http://shop.test./?50%", (), "shop.test", "/?50%"),
        ("http://[::1]:8080", (), "[::1]", "/"),
        ("http://bücher.test:80/é", (), "xn--bcher-kva.test", "/é"),
        ("http://127.0.0.1/", ("HOST: Shop.Test:80",), "shop.test", "/"),
    ],
)
def test_host_and_target(url, lines, host, target):
    described = question(url, *lines)
    assert (described["host"], described["target"]) == (host, target)


@pytest.mark.parametrize(
    ("url", "lines", "user"),
    [
        ("/", ("Authorization: Basic YW5uOnB3",), "ann"),
        ("/", ("Authorization: bASIC   YW5uOg",), "ann"),
        ("/", ("Authorization: Basic /zo=",), "\udcff"),
        ("/", ("Authorization: Basic YW5u",), None),
        ("/", ("Authorization: Basic OnB3",), None),
        ("/", ("Authorization: Basic YW5uOnB3A",), None),
        ("/", ("Authorization: Bearer YW5uOnB3",), None),
        ("http://b%40b@shop.test/", (), "b@b"),
        ("http://bob:pw@shop.test/", ("Authorization: Basic YW5uOnB3",), "ann"),
    ],
)
def test_the_user_is_that_of_basic_authentication(url, lines, user):
    assert question(url, *lines).get("user") == user


def test_headers_with_unusual_names_are_dropped_and_named():
    described, dropped = describe_request("GET", "/", ["X_Plan: a", "X.Plan: b"], "::1")
    assert (list(described["headers"]), dropped) == (["host"], ["X_Plan", "X.Plan"])


@pytest.mark.parametrize(
    ("text", "address", "size"),
    [("[FD00:0::1]", "fd00::1", 32), ("::ffff:10.0.0.1", "10.0.0.1", 8)],
)
def test_an_address_has_the_spelling_that_nginx_gives_it(text, address, size):
    described = question(client_ip=text)
    assert (described["address"], len(described["address_hex"])) == (address, size)


@pytest.mark.parametrize(
    ("field", "change"),
    [
        ("method", {"method": "/cart"}),
        ("method", {"method": "trace"}),
        *(
            ("url", {"url": url})
            for url in ("", "ftp://a/", "/a b", "/%zz", "/%00", "/a/../..", "a..b/", "/\ud800")
        ),
        ("headers", {"lines": ["Host:"]}),
        ("headers[0]", {"lines": ["Bearer s3cret"]}),
        ("headers[0]", {"lines": ["X-A: s3cret\r\nX-B: 1"]}),
        ("headers[1]", {"lines": ["Authorization: s3cret", "authorization: s3cret"]}),
        ("clientIp", {"client_ip": "10.0.0.0/8"}),
    ],
)
def test_what_cannot_pass_nginx_is_refused_without_repeating_a_header(field, change):
    request = {"method": "GET", "url": "/", "lines": [], "client_ip": "::1"} | change
    with pytest.raises(BadRequest) as caught:
        describe_request(**request)
    assert caught.value.field == field
    assert "s3cret" not in str(caught.value)
