import pytest

from fairkeel.store.url import parse_redis_url


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("redis://cache", {"host": "cache", "port": 6379, "db": 0, "password": None}),
        ("redis://127.0.0.1:7000/3", {"host": "127.0.0.1", "port": 7000, "db": 3}),
        ("redis://[::1]:7000/", {"host": "::1", "port": 7000, "db": 0}),
        ("redis://:p%40ss@cache", {"username": None, "password": "p@ss"}),
        ("redis://m%65:a:b@cache", {"username": "me", "password": "a:b"}),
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
        ("redis://:hunter2#@cache", "percent-escaped"),
        ("redis://:hunter2@x@cache", "after a colon"),
        ("redis://hunter2@cache", "after a colon"),
        ("redis://cache?password=hunter2", "options"),
        ("rediss://:hunter2@cache", "TLS"),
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
