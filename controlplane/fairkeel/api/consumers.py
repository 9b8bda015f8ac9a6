"""The routes under `/v1/consumers`, for users of a budget that are not behind a proxy."""

import secrets
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from aiohttp import web

from fairkeel.allocation.messages import ConsumerReport
from fairkeel.allocation.terms import Claim
from fairkeel.api.bodies import BadField, read_body
from fairkeel.api.budgets import in_force, read_amount, require_room
from fairkeel.model.amounts import as_number, parse_positive
from fairkeel.model.problem import quoted, shortened
from fairkeel.model.spelling import closest, did_you_mean
from fairkeel.reconcile.plane import Plane
from fairkeel.store import consumers
from fairkeel.store.reports import HOLDER_ID
from fairkeel.store.wire import Statement

_NO_GRANT = {"epoch": 0, "units": 0}
_LOST = "the grant was lost by silence, or released; stop its work, and join again with no id"


async def renew_consumer(plane: Plane, request: web.Request) -> web.Response:
    body = await read_body(request)
    if "grant" in body and "id" not in body:
        raise BadField("id", 'this field is needed with "grant"; send that of the last answer')
    id = _id(body) if "id" in body else secrets.token_hex(8)
    # JSON Schema takes 1.0 for a whole number.
    held = {name: int(value) for name, value in body.get("grant", _NO_GRANT).items()}
    running = int(body.get("running", 0))
    claim = _claim(body)
    demand = max(int(body.get("demand", 1)), running)
    report = ConsumerReport(claim, demand, held["epoch"], max(held["units"], running))
    # Whatever has become of its budgets, one that holds a grant must be able to keep it.
    warnings = [] if report.epoch and report.use else _check_costs(plane, claim)

    try:
        grant = await consumers.renew(
            plane.connection, id, Statement(body["name"], running, report)
        )
    except consumers.GrantLost:
        return web.json_response({"error": _LOST, "lost": True}, status=HTTPStatus.GONE)
    # Units that were granted at other costs are not to be used at these.
    if grant and grant.epoch > report.epoch and grant.costs == claim.costs:
        held = {"epoch": grant.epoch, "units": grant.units}
    return web.json_response({"id": id, "grant": held, "warnings": warnings})


async def release_consumer(plane: Plane, request: web.Request) -> web.Response:
    id = _id(await read_body(request))
    await consumers.release(plane.connection, id)
    return web.json_response({"id": id})


def _id(body: Mapping[str, str]) -> str:
    if not HOLDER_ID.fullmatch(body["id"]):
        raise BadField("id", f"{quoted(body['id'])} is not an id; send that of the last answer")
    return body["id"]


def _claim(body: Mapping[str, Any]) -> Claim:
    least, most = int(body.get("min", 0)), int(body["max"]) if "max" in body else None
    if most is not None and least > most:
        raise BadField("min", f"{least} is more than max ({most})")
    return Claim(
        costs={
            name: read_amount(f"uses.{shortened(name)}", parse_positive, cost)
            for name, cost in body["uses"].items()
        },
        share=read_amount("share", parse_positive, body.get("share", 1)),
        minimum=least,
        maximum=most,
        priority=int(body.get("priority", 0)),
    )


def _check_costs(plane: Plane, claim: Claim) -> list[str]:
    """Refuses what can never fit, and returns a warning for what does not fit now."""
    config, warnings = in_force(plane), []
    for name, cost in claim.costs.items():
        field = f"uses.{shortened(name)}"
        if name not in config.budgets:
            advice = did_you_mean(closest(shortened(name), config.budgets, likeness=0.6))
            raise BadField(field, f"there is no budget {quoted(name)}{advice}")
        require_room(field, cost, name, plane, config)
        if cost > (limit := config.budgets[name].limit):
            warnings.append(
                f"the limit of {quoted(name)} is lowered to {as_number(limit)}, "
                f"so a cost of {as_number(cost)} waits until it is raised"
            )
    return warnings
