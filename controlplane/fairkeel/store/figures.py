"""The allocator's totals, left in Redis so that a standby can show them too."""

import json
from fractions import Fraction
from typing import Any

from fairkeel.allocation.figures import BudgetFigures, ClaimFigures, Figures
from fairkeel.model.amounts import as_number
from fairkeel.store import lease
from fairkeel.store.connection import Connection

KEY = "fairkeel:figures:1"
TTL_MS = 3000

_WRITE = """
if redis.pcall("GET", KEYS[2]) ~= ARGV[1] then return end
redis.call("SET", KEYS[1], ARGV[2], "PX", ARGV[3])
"""

_READ = """
local text = redis.pcall("GET", KEYS[1])
return type(text) == "string" and text or ""
"""


async def write_figures(connection: Connection, holder: str, figures: Figures) -> None:
    """Writes nothing unless `holder` has the lease."""
    groups = {
        "budgets": {name: vars(it) for name, it in figures.budgets.items()},
        "backends": {name: vars(it) for name, it in figures.backends.items()},
        "consumers": {name: vars(it) for name, it in figures.consumers.items()},
    }
    text = json.dumps(groups, default=as_number, separators=(",", ":"))
    await connection.call("EVAL", _WRITE, 2, KEY, lease.KEY, holder, text, TTL_MS)


async def read_figures(connection: Connection) -> Figures | None:
    """None if nobody allocates, or they are damaged."""
    text = await connection.call("EVAL", _READ, 1, KEY)
    try:
        groups = json.loads(text)
        return Figures(
            budgets={name: _budget(it) for name, it in groups["budgets"].items()},
            backends={name: _claim(it) for name, it in groups["backends"].items()},
            consumers={name: _claim(it) for name, it in groups["consumers"].items()},
        )
    except (ValueError, ArithmeticError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def _budget(fields: Any) -> BudgetFigures:
    names = ("limit", "use", "demand", "granted")
    return BudgetFigures(**{name: Fraction(str(float(fields[name]))) for name in names})


def _claim(fields: Any) -> ClaimFigures:
    names = ("demand", "allowed", "running", "granted")
    return ClaimFigures(**{name: int(fields[name]) for name in names})
