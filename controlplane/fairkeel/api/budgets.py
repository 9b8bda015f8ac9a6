"""The routes under `/v1/budgets`."""

import asyncio
from collections.abc import Callable, Collection
from fractions import Fraction

from aiohttp import web

from fairkeel.api.bodies import BadField, duration_s, read_body
from fairkeel.api.budget_view import describe_budgets
from fairkeel.api.weights import describe_expiry
from fairkeel.model.amounts import as_number
from fairkeel.model.budgets.fit import misfits
from fairkeel.model.budgets.settings import COST, PARSERS, configured
from fairkeel.model.config import Config
from fairkeel.model.overrides import Key, Override, merge
from fairkeel.model.problem import quoted, shortened
from fairkeel.model.spelling import closest, did_you_mean
from fairkeel.reconcile.plane import Plane
from fairkeel.reconcile.tracked import Changes
from fairkeel.store.figures import read_figures
from fairkeel.store.fleet import read_fleet
from fairkeel.store.grants import GrantStore

_FORMS = "; write limit/BUDGET, cost/BACKEND/BUDGET or share/BACKEND"


async def list_budgets(plane: Plane, _: web.Request) -> web.Response:
    await plane.tracked.sync(verify=True)
    config, connection = in_force(plane), plane.connection
    figures = await read_figures(connection)
    reading = await GrantStore(connection).read(whole=True)
    names = {proxy.id: proxy.name for proxy in (await read_fleet(connection)).proxies}
    return web.json_response(
        {
            **await asyncio.to_thread(describe_budgets, config, figures, reading, names),
            "settings": _rows(plane, plane.tracked.live),
            "damaged": ["/".join(key) for key in plane.tracked.damaged if key.kind in PARSERS],
            "warnings": [str(misfit) for misfit in misfits(config)],
        }
    )


async def set_settings(plane: Plane, request: web.Request) -> web.Response:
    body = await read_body(request)
    ttl_s = duration_s("ttl", body["ttl"], "1s", "365d") if "ttl" in body else None
    known = _settable(plane.desired.config)
    values = {}
    for name, value in body["settings"].items():
        field = f"settings.{shortened(name)}"
        key = _find(field, name, known)
        values[key] = as_number(read_amount(field, PARSERS[key.kind], value))

    def decide() -> Changes:
        expires_ms = plane.tracked.now_ms + round(ttl_s * 1000) if ttl_s else None
        changes = {key: Override(value, expires_ms) for key, value in values.items()}
        after = in_force(plane, changes)
        for key in changes:
            if key.kind == COST:
                backend, _, budget = key.name.partition("/")
                cost = after.backends[backend].uses[budget]
                require_room(f"settings.{COST}/{key.name}", cost, budget, plane, after)
        return changes

    return await _change(plane, decide)


async def clear_settings(plane: Plane, request: web.Request) -> web.Response:
    body = await read_body(request)
    if ("settings" in body) == ("all" in body):
        raise BadField("settings", 'give either this field or "all": true')

    def decide() -> Changes:
        tracked = {
            key for key in (*plane.tracked.live, *plane.tracked.damaged) if key.kind in PARSERS
        }
        if "all" in body:
            return dict.fromkeys(tracked)
        # What has left the configuration can be named while it is tracked.
        known = tracked | _settable(plane.desired.config).keys()
        named = {_find(f"settings[{i}]", name, known) for i, name in enumerate(body["settings"])}
        return dict.fromkeys(named & tracked)

    return await _change(plane, decide)


def in_force(plane: Plane, changes: dict[Key, Override] | None = None) -> Config:
    """The configuration with its tracked limits, costs and shares."""
    tracked = {key: it for key, it in plane.tracked.live.items() if key.kind in PARSERS}
    return merge(plane.desired.config, tracked | (changes or {}))


def read_amount(field: str, parse: Callable[[object], Fraction], value: object) -> Fraction:
    try:
        return parse(value)
    except ValueError as error:
        raise BadField(field, str(error)) from None


def require_room(field: str, cost: Fraction, budget: str, plane: Plane, config: Config) -> None:
    """A limit that is only lowered for now is no reason to refuse a cost."""
    limit = max(it.budgets[budget].limit for it in (plane.desired.config, config))
    if cost > limit:
        raise BadField(
            field,
            f"{as_number(cost)} can never fit in {quoted(budget)}, whose limit is "
            f"{as_number(limit)}; lower the cost, or raise the limit",
        )


async def _change(plane: Plane, decide: Callable[[], Changes]) -> web.Response:
    _, changes = await plane.tracked.change(decide)
    plane.publisher.wake()
    warnings = [str(misfit) for misfit in misfits(in_force(plane))]
    return web.json_response(
        {"state": "stored", "settings": _rows(plane, changes), "warnings": warnings}
    )


def _settable(config: Config) -> dict[Key, Fraction]:
    kinds = configured(config).items()
    return {Key(kind, name): value for kind, values in kinds for name, value in values.items()}


def _find(field: str, name: str, known: Collection[Key]) -> Key:
    key = Key(*name.partition("/")[::2])
    if key in known:
        return key
    advice = did_you_mean(closest(name, ("/".join(it) for it in known))) or _FORMS
    raise BadField(field, f"the configuration has no {quoted(name)}{advice}")


def _rows(plane: Plane, overrides: Changes) -> list[dict[str, object]]:
    written = {key: as_number(it) for key, it in _settable(plane.desired.config).items()}
    return [
        {
            "name": "/".join(key),
            "value": override.value if override else written.get(key),
            "configured": written.get(key),
            **describe_expiry(override, plane.tracked.now_ms),
        }
        for key, override in sorted(overrides.items())
        if key.kind in PARSERS
    ]
