"""The route and the command, with the test standing in for a proxy."""

import asyncio
import json

import pytest
from click.testing import CliRunner

from e2e.harness.waiting import settles, until
from fairkeel.cli.main import main
from fairkeel.store import questions

BODY = {"method": "GET", "url": "/", "headers": ["X-Key: s3cret"]}
ANSWER = {
    "proxy": "web1",
    "version": 7,
    "path": "/export/\x1b",
    "route": {"host": "", "path": "/", "type": "Prefix", "backend": "api"},
    "backend": "api",
    "algorithm": "ewma",
    "policy": "shop",
    "dry_run": True,
    "schema": "exports",
    "width": 2,
    "level": "batch",
    "exempt": False,
    "flow": "acme -",
}


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(questions, "PATIENCE_S", 60)


async def answer(redis, *texts):
    """Returns the question."""
    ((_, fields),) = await until(lambda: redis.client.xrange(questions.KEY))
    redis.client.rpush(questions.ANSWER_PREFIX + fields["id"], *texts)
    return json.loads(fields["question"])


def run(admin, *words):
    words = ["explain", *words, "--admin", admin.address]
    return admin.spawn(asyncio.to_thread(CliRunner().invoke, main, words))


async def test_the_command_prints_the_first_answer(redis, admin):
    headers = ("-H", "X-Org: acme", "-H", "X_User: ann")
    running = run(admin, "POST", "shop.test/export/%1b", *headers, "--client-ip", "10.0.0.7")
    question = await answer(redis, json.dumps(ANSWER), json.dumps(ANSWER | {"proxy": "web2"}))
    result = await running

    assert question["headers"] == {"host": ["shop.test"], "x-org": ["acme"]}
    assert (question["method"], question["address"]) == ("POST", "10.0.0.7")
    assert result.stdout.splitlines() == [
        "Proxy    web1 (snapshot 7)",
        r"Request  shop.test/export/\x1b",
        "Route    any host, Prefix /",
        "Backend  api (ewma)",
        "Policy   shop (dry run)",
        "Schema   exports (width 2)",
        "Level    batch",
        "Flow     acme -",
    ]
    assert 'nginx drops the header "X_User"' in result.stderr


async def test_a_request_that_the_proxy_would_answer_itself(redis, admin):
    running = run(admin, "GET", "/%ff")
    await answer(redis, b'{"proxy": "web1", "version": 7, "path": "/\xff", "status": 404}')

    assert (await running).stdout.splitlines()[1:] == [
        r"Request  localhost/\xff",
        "Answer   404, as no route matches",
    ]


async def test_a_question_is_not_kept_in_memory_or_on_disk(redis, admin, call, tmp_path):
    redis.client.config_set("appendfsync", "always")
    redis.client.config_set("appendonly", "yes")
    await until(lambda: redis.client.info("persistence").get("aof_rewrites"))
    await until(lambda: not redis.client.info("persistence")["aof_rewrite_in_progress"])

    asked = admin.spawn(call(admin, "/v1/explain", BODY))
    await answer(redis, json.dumps(ANSWER))

    assert (await asked)[0] == 200
    assert redis.client.xlen(questions.KEY) == 0
    assert redis.client.pttl(questions.KEY) != -1
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*.aof"))
    assert questions.ANSWER_PREFIX.encode() in written
    assert b"s3cret" not in written


async def test_a_question_is_withdrawn_when_its_client_hangs_up(redis, admin):
    asked = admin.begin("/v1/explain", method="POST", json=BODY)
    await until(lambda: redis.client.xlen(questions.KEY))
    redis.client.persist(questions.KEY)

    asked.cancel()

    await settles(lambda: redis.client.xlen(questions.KEY), 0)


async def test_many_questions_at_once_do_not_push_each_other_out(redis, admin, call):
    asked = asyncio.gather(*(call(admin, "/v1/explain", BODY) for _ in range(40)))

    def answer_all():
        for _, fields in redis.client.xrange(questions.KEY):
            redis.client.rpush(questions.ANSWER_PREFIX + fields["id"], json.dumps(ANSWER))
        return asked.done()

    await until(answer_all)
    assert {status for status, _ in await asked} == {200}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "cannot be read"),
        ("[]", "cannot be read"),
        (json.dumps(ANSWER | {"width": "2"}), "cannot be read"),
        (json.dumps(ANSWER | {"path": "\ud800"}), "cannot be read"),
        ('{"proxy": "web1", "error": "a bug"}', "proxy web1 failed: a bug"),
    ],
    ids=range(5),
)
async def test_a_bad_answer_is_an_error(redis, admin, call, text, message):
    asked = admin.spawn(call(admin, "/v1/explain", BODY))
    await answer(redis, text)

    status, body = await asked
    assert status == 502
    assert message in body["error"]


async def test_says_so_when_no_proxy_answers(redis, admin, monkeypatch):
    monkeypatch.setattr(questions, "PATIENCE_S", 0.05)
    result = await run(admin, "GET", "/")

    assert (result.exit_code, result.stdout) == (1, "")
    assert "no proxy answered" in result.stderr
    assert redis.client.xlen(questions.KEY) == 0


async def test_names_the_bad_field(admin, call):
    for change, field in [({"url": "/a b"}, "url"), ({"headers": [1]}, "headers[0]")]:
        status, body = await call(admin, "/v1/explain", BODY | change)
        assert (status, body["field"]) == (400, field)


async def test_without_redis_it_speaks_of_no_change(redis, admin, call):
    redis.kill()
    status, body = await call(admin, "/v1/explain", BODY)

    assert status == 503
    assert "change" not in body["error"]
