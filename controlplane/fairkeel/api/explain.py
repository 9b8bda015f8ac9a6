"""`POST /v1/explain`: what a request would get, as one of the proxies sees it."""

import json
from typing import Any

from aiohttp import web

from fairkeel.api.bodies import BadField, read_body
from fairkeel.model.problem import quoted, shortened
from fairkeel.model.question import BadRequest, describe_request
from fairkeel.store.errors import StoreError
from fairkeel.store.questions import Questions


async def explain(questions: Questions, request: web.Request) -> web.Response:
    body = await read_body(request)
    try:
        question, dropped = describe_request(
            body["method"], body["url"], body.get("headers", []), body.get("clientIp", "127.0.0.1")
        )
        text = await questions.ask(question)
    except BadRequest as error:
        raise BadField(error.field, str(error)) from None
    except StoreError as error:
        raise web.HTTPServiceUnavailable(text=f"cannot use Redis ({error})") from None
    if text is None:
        raise web.HTTPGatewayTimeout(
            text="no proxy answered; start one on this Redis, or look for it in `fairkeel status`"
        )
    try:
        answer = _describe(json.loads(text))
    except (ValueError, RecursionError):
        raise web.HTTPBadGateway(text="a proxy's answer cannot be read") from None
    warnings = [
        f"nginx drops the header {quoted(name)}: a name has only letters, digits and hyphens"
        for name in dropped
    ]
    return web.json_response({"host": _readable(question["host"]), **answer, "warnings": warnings})


def _describe(answer: object) -> dict[str, object]:
    proxy = _take(answer, "proxy", str)
    if error := _take(answer, "error", str | None):
        raise web.HTTPBadGateway(text=f"proxy {shortened(proxy)} failed: {shortened(error)}")
    route, policy = _take(answer, "route", dict | None), _take(answer, "policy", str | None)
    return {
        "proxy": proxy,
        "version": _take(answer, "version", int | None),
        "path": _take(answer, "path", str | None),
        "status": _take(answer, "status", int | None),
        "route": _route(route) if route else None,
        "filters": _take(answer, "filters", list | None) or [],
        "closed": _take(answer, "closed", str | None),
        "backend": _take(answer, "backend", str | None),
        "algorithm": _take(answer, "algorithm", str | None),
        "admission": _admission(answer) if policy else None,
    }


def _route(route: object) -> dict[str, object]:
    return {
        "host": _take(route, "host", str) or None,
        "path": _take(route, "path", str),
        "pathType": _take(route, "type", str),
    }


def _admission(answer: object) -> dict[str, object]:
    return {
        "policy": _take(answer, "policy", str),
        "dryRun": _take(answer, "dry_run", bool),
        "schema": _take(answer, "schema", str),
        "width": _take(answer, "width", int),
        "level": _take(answer, "level", str),
        "exempt": _take(answer, "exempt", bool),
        "flow": _take(answer, "flow", str),
    }


def _take(fields: object, name: str, kind: Any) -> Any:
    if not (isinstance(fields, dict) and isinstance(fields.get(name), kind)):
        raise ValueError(name)
    return _readable(fields.get(name))


def _readable(value: object) -> object:
    """A decoded path may be any bytes, which JSON cannot carry."""
    if not isinstance(value, str):
        return value
    return value.encode(errors="surrogateescape").decode(errors="backslashreplace")
