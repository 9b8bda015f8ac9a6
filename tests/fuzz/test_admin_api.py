"""Every operation of the OpenAPI document, on a real Redis."""

import json
import random
from collections import defaultdict
from urllib.parse import quote

from jsonschema import Draft202012Validator

from fairkeel.api import openapi
from fairkeel.store import questions
from tests.fuzz import texts
from tests.fuzz.effort import SEED, TIMES
from tests.fuzz.shapes import Shapes, mutated
from tests.granting import Rig, wan

ROUNDS = 30
SETTINGS = ("limit/wan", "cost/api/wan", "share/api")
WORDS = {
    "settings": SETTINGS,
    "settings.key": SETTINGS,
    "uses.key": ("wan",),
    "id": ("0123456789abcdef",),
    "ttl": ("1h", "365d"),  # Nothing expires while the test compares.
    "timeout": ("100ms",),
    "url": texts.url,
    "clientIp": lambda rng: texts.spelling(rng, texts.ip(rng)),
}
# With no proxy, these are the documented answers to a question and to a wait.
UNANSWERED = {"/v1/explain", "/v1/weights", "/v1/weights/clear"}


def resolve(reference):
    _, _, kind, name = reference.split("/")
    return openapi.document()["components"][kind][name]


SHAPES = Shapes(resolve, WORDS, fullness=0.3, damage=0.05)


def body_for(rng, operation):
    body = SHAPES.make(rng, operation["requestBody"]["content"]["application/json"]["schema"])
    body = mutated(rng, body) if rng.random() < 0.5 else body
    if isinstance(body, dict) and "wait" in body:
        body["timeout"] = "100ms"
    return texts.perhaps_damaged(rng, json.dumps(body), 0.1).encode(errors="surrogatepass")


def query_for(rng, operation):
    names = [it["name"] for it in operation.get("parameters", ()) if it.get("in") == "query"]
    pairs = [
        (rng.choice([*names, "x"]), texts.anything(rng)[:200]) for _ in range(rng.randrange(3))
    ]
    return "&".join(f"{name}={quote(text, errors='surrogatepass')}" for name, text in pairs)


def stored(redis):
    """The hashes, which hold all that a request can change. None may expire between two looks."""
    keys = list(redis.client.scan_iter(_type="hash", count=1000))
    with redis.client.pipeline() as batch:
        for key in keys:
            batch.persist(key).hgetall(key)
        contents = batch.execute()[1::2]
    return {key: fields for key, fields in zip(keys, contents, strict=True) if fields}


def check_answer(path, operation, reply):
    responses = operation["responses"]
    assert reply.status < 500 or (reply.status == 504 and path in UNANSWERED)
    if str(reply.status) not in responses:
        assert f"{reply.status}, " in resolve(responses["default"]["$ref"])["description"]
    response = responses.get(str(reply.status)) or responses["default"]
    response = resolve(response["$ref"]) if "$ref" in response else response
    if "content" not in response:
        return
    kind = reply.headers["Content-Type"].partition(";")[0]
    assert kind in response["content"]
    if kind == "application/json":
        answer = json.loads(reply.body, parse_constant=int)  # which refuses NaN
        components = openapi.document()["components"]
        schema = response["content"][kind]["schema"] | {"components": components}
        Draft202012Validator(schema).validate(answer)
        assert answer.get("error", "").isprintable()


async def test_any_request_gets_a_documented_answer_and_a_refusal_changes_nothing(
    redis, new_admin, monkeypatch
):
    monkeypatch.setattr(questions, "PATIENCE_S", 0.001)
    admin = await new_admin(config=wan())
    admin.rounds.cancel()  # The test runs them, so that only requests write between its looks.
    rig = await Rig(redis, admin.plane, alone=True).start()
    rig.demand = {"one": 3}
    operations = [
        (method, path, operation)
        for path, methods in openapi.document()["paths"].items()
        for method, operation in methods.items()
        if "{" not in path
    ]
    rng, statuses = random.Random(SEED), defaultdict(set)
    for turn in range(ROUNDS * TIMES):
        await rig.run()
        for method, path, operation in operations:
            if method == "get" and turn % 5:
                continue
            body = body_for(rng, operation) if "requestBody" in operation else None
            kind = texts.perhaps_damaged(rng, "application/json", 0.05)
            headers = {"Content-Type": quote(kind, safe="/;= ", errors="replace")[:200]}
            target, before = f"{path}?{query_for(rng, operation)}", stored(redis)
            reply = await admin.request(target, method=method, data=body, headers=headers)
            try:
                check_answer(path, operation, reply)
                if reply.status in (400, 413, 415):
                    assert stored(redis) == before
            except Exception as error:
                error.add_note(f"{method} {target} {body} got {reply.status} {reply.body}")
                raise
            statuses[method, path].add(reply.status)

    for (method, path), seen in statuses.items():
        assert seen & {200, 504}, f"no request to {path} was accepted"
        assert method == "get" or 400 in seen
