"""The routes under `/v1/weights`."""

from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any

from aiohttp import web

from fairkeel.api.bodies import BadField, duration_s, read_body
from fairkeel.api.client import DEFAULT_WAIT
from fairkeel.api.targets import targets_to_clear, weights_to_set
from fairkeel.model.overrides import Key, Override, merge
from fairkeel.model.progress import Pending
from fairkeel.model.weights import KIND, Target, configured_weights
from fairkeel.reconcile.plane import Plane
from fairkeel.reconcile.rollout import Rollout, Superseded
from fairkeel.reconcile.tracked import Changes


async def list_weights(plane: Plane, _: web.Request) -> web.Response:
    await plane.tracked.sync(verify=True)
    damaged = [key.name for key in plane.tracked.damaged if key.kind == KIND]
    return web.json_response({"weights": _rows(plane, plane.tracked.live), "damaged": damaged})


async def set_weights(plane: Plane, request: web.Request) -> web.Response:
    body = await read_body(request)
    weights = weights_to_set(body["weights"], plane.desired.config)
    ttl_s = duration_s("ttl", body["ttl"], "1s", "365d") if "ttl" in body else None
    draining = []
    if body.get("wait") == "drained":
        draining = [target for target, weight in weights.items() if weight == 0]
        if not draining:
            raise BadField("wait", '"drained" needs an endpoint that is set to weight 0')

    def decide() -> Changes:
        expires_ms = plane.tracked.now_ms + round(ttl_s * 1000) if ttl_s else None
        return {Key(KIND, str(it)): Override(weight, expires_ms) for it, weight in weights.items()}

    return await _change(plane, body, decide, draining)


async def clear_weights(plane: Plane, request: web.Request) -> web.Response:
    body = await read_body(request)
    if ("weights" in body) == ("all" in body):
        raise BadField("weights", 'give either this field or "all": true')

    def decide() -> Changes:
        keys = (*plane.tracked.live, *plane.tracked.damaged)
        tracked = {Target.named(key.name): key for key in keys if key.kind == KIND}
        if "all" in body:
            return dict.fromkeys(tracked.values())
        named = targets_to_clear(body["weights"], plane.desired.config, tracked)
        return dict.fromkeys(tracked[target] for target in named & tracked.keys())

    return await _change(plane, body, decide)


def describe_expiry(override: Override | None, now_ms: int) -> dict[str, object]:
    if override is None or override.expires_ms is None:
        return {"expires": None, "expiresIn": None}
    moment = datetime.fromtimestamp(override.expires_ms / 1000, UTC)
    return {
        "expires": moment.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "expiresIn": max(override.expires_ms - now_ms, 0) / 1000,
    }


async def _change(
    plane: Plane,
    body: Mapping[str, Any],
    decide: Callable[[], Changes],
    draining: Collection[Target] = (),
) -> web.Response:
    if "timeout" in body and "wait" not in body:
        raise BadField("timeout", 'has no effect without "wait"')
    timeout = body.get("timeout", DEFAULT_WAIT)
    timeout_s = duration_s("timeout", timeout, "100ms", "1d")

    revision, changes = await plane.tracked.change(decide)
    plane.publisher.wake()
    answer: dict[str, object] = {
        "state": "stored",
        "weights": _rows(plane, changes),
        "warnings": _warnings(plane, (Target.named(key.name).backend for key in changes)),
    }
    if "wait" not in body:
        return web.json_response(answer)

    rollout = Rollout(plane.connection, plane.desired, plane.tracked, revision, changes, draining)
    try:
        missing = await rollout.wait(timeout_s)
    except Superseded as name:
        answer["error"] = f"the weight of {name} expired or was changed again during the wait"
        return web.json_response(answer, status=HTTPStatus.CONFLICT)
    answer["version"] = rollout.version
    if missing:
        answer["error"] = f"not {body['wait']} after {timeout}: {missing.reason}; the change stays"
        answer["pending"] = _pending(missing)
        return web.json_response(answer, status=HTTPStatus.GATEWAY_TIMEOUT)
    return web.json_response(answer | {"state": body["wait"]})


def _rows(plane: Plane, overrides: Changes) -> list[dict[str, object]]:
    configured = configured_weights(plane.desired.config)
    weights = {Target.named(key.name): it for key, it in overrides.items() if key.kind == KIND}
    return [
        {
            **target._asdict(),
            "weight": override.value if override else configured.get(target),
            "configured": configured.get(target),
            **describe_expiry(override, plane.tracked.now_ms),
        }
        for target, override in sorted(weights.items())
    ]


def _warnings(plane: Plane, touched: Iterable[str]) -> list[str]:
    backends = merge(plane.desired.config, plane.tracked.live).backends
    return [
        f"every weight of {name} is 0, so its requests get 503"
        for name in sorted(backends.keys() & touched)
        if not any(endpoint.weight for endpoint in backends[name].endpoints)
    ]


def _pending(missing: Pending) -> dict[str, object]:
    return {
        "proxies": [{"name": it.name, "version": it.version} for it in missing.proxies],
        "endpoints": [
            {**target._asdict(), "active": sum(counts.values()), "proxies": counts}
            for target, counts in missing.endpoints.items()
        ],
    }
