import pytest

from fairkeel.store.url import Login, parse_redis_url


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("redis://cache", {"places": (("cache", 6379),), "db": 0, "login": Login(), "tls": False}),
        ("redis://127.0.0.1:7000/3", {"places": (("127.0.0.1", 7000),), "db": 3}),
        ("redis://[::1]:7000/", {"places": (("::1", 7000),), "db": 0}),
        ("redis://:p%40ss@cache", {"login": Login(None, "p@ss")}),
        ("redis://m%65:a:b@cache", {"login": Login("me", "a:b")}),
        (" REDISS://Cache\r\n", {"places": (("cache", 6379),), "tls": True, "master": None}),
        (
            "rediss+sentinel://:a,b@one,[::1]:7000/Shop/2?sentinel_password=c%26+&sentinel_user=u",
            {
                "places": (("one", 26379), ("::1", 7000)),
                "master": "Shop",
                "db": 2,
                "tls": True,
                "login": Login(None, "a,b"),
                "sentinel_login": Login("u", "c&+"),
            },
        ),
        ("unix:///run/my%20redis.sock?db=2", {"socket_path": "/run/my redis.sock", "db": 2}),
    ],
)
def test_reads(text, expected):
    url = parse_redis_url(text)
    assert {name: getattr(url, name) for name in expected} == expected


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("cache:6379", "write redis://"),
        ("redis://", "write redis://"),
        ("redis://:hunter2@cache:0", "write redis://"),
        ("redis://:hunter2@cache:70000", "write redis://"),
        ("redis://:hunter2@cache/main", "write redis://"),
        ("redis://:hunter2/x@cache", "percent-escaped"),
        ("redis://:hunter2\udcff@cache", "percent-escaped"),
        ("redis://:hunter2#@cache", "percent-escaped"),
        ("redis://:hunter2@x@cache", "after a colon"),
        ("redis://hunter2@cache", "after a colon"),
        ("redis://cache?password=hunter2", "options"),
        ("redis://:hunter2@one,two", "write redis://"),
        ("redis://:hunter2@\N{KELVIN SIGN}", "write redis://"),
        ("redis://:hunter2@one..two", "write redis://"),
        ("redis://:hunter2@[1.2]", "write redis://"),
        ("redis+sentinel://:hunter2@one,two", "/MASTER"),
        ("redis+sentinel://:hunter2@one,/shop", "/MASTER"),
        ("redis+sentinel://one/shop?password=hunter2", "sentinel_password="),
        ("redis+sentinel://one/shop&sentinel_password=hunter2", "between the master's name"),
        ("redis://:hunter2@[1.2.3.4]", "write redis://"),
        ("unix:///redis.sock?password=hunter2", "only option"),
    ],
)
def test_refuses_without_quoting_the_password(text, complaint):
    with pytest.raises(ValueError, match=complaint) as caught:
        parse_redis_url(text)
    assert "hunter2" not in str(caught.value)


def test_prints_without_the_password():
    url = parse_redis_url("redis://me:hunter2@cache:7000/1")
    assert str(url) == "redis://cache:7000/1"
    assert "hunter2" not in repr(url)
    url = parse_redis_url("redis+sentinel://:hunter2@one,two/shop?sentinel_password=hunter2")
    assert str(url) == "redis+sentinel://one,two/shop"
    assert "hunter2" not in repr(url)
