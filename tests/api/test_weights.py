import gzip
from datetime import datetime

import pytest

from e2e.harness.waiting import settles

SET, CLEAR = "/v1/weights", "/v1/weights/clear"
A, B, NAME = "127.0.0.1:9001", "[::1]:9002", "db.internal:9003"


def item(endpoint=A, weight=0, **fields):
    return {"backend": "api", "endpoint": endpoint, "weight": weight} | fields


async def listed(admin, call):
    return {it["endpoint"]: it["weight"] for it in (await call(admin, SET))[1]["weights"]}


async def test_sets_several_in_one_step_under_any_spelling(redis, admin, call):
    weights = [item("[::ffff:127.0.0.1]:9001"), item("[0::1]:9002", 2.0), item(NAME.upper(), 3)]
    status, answer = await call(admin, SET, {"weights": weights})

    assert (status, answer["state"], answer["warnings"]) == (200, "stored", [])
    assert await listed(admin, call) == {A: 0, B: 2, NAME: 3}
    await settles(redis.history, [[0, 2, 3]])


async def test_an_expiry_is_on_redis_clock_and_a_later_set_replaces_it(redis, admin, call):
    before = redis.now_ms()
    _, answer = await call(admin, SET, {"weights": [item()], "ttl": "10m"})
    [row] = answer["weights"]
    set_at = round(datetime.fromisoformat(row["expires"]).timestamp() * 1000) - 600_000
    assert before <= set_at <= redis.now_ms()
    assert 0 < row["expiresIn"] <= 600

    await call(admin, SET, {"weights": [item()]})
    _, answer = await call(admin, SET)
    assert answer["weights"] == [item(configured=1, expires=None, expiresIn=None)]


async def test_warns_of_a_backend_left_without_weight(admin, call):
    _, answer = await call(admin, SET, {"weights": [item(A), item(B), item(NAME)]})
    assert answer["warnings"] == ["every weight of api is 0, so its requests get 503"]


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ({"weights": [{"backend": "api", "endpoint": A}] * 2}, {B, NAME}),
        ({"weights": [{"backend": "api"}]}, {NAME}),
        ({"all": True}, set()),
    ],
)
async def test_clears(new_admin, call, body, left):
    admin = await new_admin(api=[A, B], web=[NAME])
    await call(admin, SET, {"weights": [item(A), item(B), item(NAME, backend="web")]})

    _, answer = await call(admin, CLEAR, body)
    assert {it["endpoint"]: it["weight"] for it in answer["weights"]} == dict.fromkeys(
        {A, B, NAME} - left, 1
    )
    assert set(await listed(admin, call)) == left

    status, again = await call(admin, CLEAR, body)
    assert (status, again["weights"]) == (200, [])


async def test_lists_and_clears_what_has_left_the_file_or_is_damaged(redis, admin, call, config_of):
    await call(admin, SET, {"weights": [item()]})
    admin.plane.desired.update(config_of(web=[A]), [])
    redis.client.hset("fairkeel:overrides", f"weight/api/{B}", "{")

    _, answer = await call(admin, SET)
    assert (answer["weights"][0]["configured"], answer["damaged"]) == (None, [f"api/{B}"])

    await call(admin, CLEAR, {"weights": [{"backend": "api", "endpoint": it} for it in (A, B)]})
    assert await call(admin, SET) == (200, {"weights": [], "damaged": []})


async def test_a_bad_request_names_its_field_and_changes_nothing(redis, admin, call):
    def second(**fields):
        return SET, {"weights": [item(B), item(**fields)]}

    def beside(**fields):
        return SET, {"weights": [item(weight=1)], **fields}

    cases = [
        (SET, [], "body", "must be an object"),
        (SET, {}, "weights", "missing"),
        (SET, {"weigths": []}, "weigths", 'did you mean "weights"?'),
        (SET, {"weights": []}, "weights", "empty"),
        (SET, {"weights": [{"backend": "api", "weight": 1}]}, "weights[0].endpoint", "missing"),
        (*second(backend="apj"), "weights[1].backend", 'did you mean "api"?'),
        (*second(backend="a" * 200), "weights[1].backend", "longer than 128"),
        (*second(backend="\x1b\ud800"), "weights[1].backend", r'"\x1b\ud800"'),
        (*second(endpoint="127.0.0.1:9011"), "weights[1].endpoint", f'did you mean "{A}"?'),
        (*second(endpoint="127.0.0.1"), "weights[1].endpoint", "no port"),
        (*second(endpoint="\ud800:1"), "weights[1].endpoint", "host name"),
        (*second(endpoint="[0::1]:9002"), "weights[1].endpoint", "twice"),
        *(
            (*second(weight=weight), "weights[1].weight", "whole number from 0 to 1000000")
            for weight in (-1, 1.5, "1", True, None, 10**30, float("nan"), float("inf"))
        ),
        (*beside(ttl=60), "ttl", 'like "10m"'),
        (*beside(ttl="60"), "ttl", "no unit"),
        (*beside(ttl="0s"), "ttl", "from 1s to 365d"),
        (*beside(wait=True), "wait", '"applied" or "drained"'),
        (*beside(wait="drained"), "wait", "weight 0"),
        (*beside(timeout="5s"), "timeout", 'without "wait"'),
        (*beside(wait="applied", timeout="2d"), "timeout", "to 1d"),
        (CLEAR, {}, "weights", "either"),
        (CLEAR, {"all": True, "weights": [{"backend": "api"}]}, "weights", "either"),
        (CLEAR, {"all": False}, "all", "must be true"),
        (CLEAR, {"weights": [{"backend": "web"}]}, "weights[0].backend", "no backend"),
    ]
    for path, body, field, complaint in cases:
        status, answer = await call(admin, path, body)
        assert (status, answer["field"]) == (400, field), body
        assert complaint in answer["error"]
    assert not redis.client.exists("fairkeel:overrides")


@pytest.mark.parametrize(
    ("data", "encoding", "status"),
    [
        (b"", "identity", 400),
        (b"\xff", "identity", 400),
        (b"[" * 100_000, "identity", 400),
        (b"9" * 100_000, "identity", 400),
        (b" " * (2**20 + 1), "identity", 413),
        (gzip.compress(b" " * 2**22), "gzip", 413),
    ],
    ids=["empty", "binary", "deep", "long number", "large", "large when unpacked"],
)
async def test_a_body_that_cannot_be_read(admin, data, encoding, status):
    async def chunks():
        yield data

    headers = {"Content-Type": "application/json", "Content-Encoding": encoding}
    reply = await admin.request(SET, method="POST", data=chunks(), headers=headers)
    assert reply.status == status
    assert reply.echo["error"].startswith("body: ")


async def test_a_newer_format_is_not_overwritten(redis, admin, call):
    redis.client.hset("fairkeel:overrides", "format", 2)
    status, answer = await call(admin, SET, {"weights": [item()]})

    assert status == 503
    assert "upgrade Fairkeel" in answer["error"]
    assert redis.client.hgetall("fairkeel:overrides") == {"format": "2"}


async def test_a_change_fails_without_redis_and_does_not_come_later(redis, admin, call):
    redis.kill()
    assert (await call(admin, SET, {"weights": [item()]}))[0] == 503
    await redis.up()
    assert await listed(admin, call) == {}
