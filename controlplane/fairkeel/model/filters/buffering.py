"""Whether a route's bodies are taken whole, or passed on as they come."""

from fairkeel.model.encoding import Object
from fairkeel.model.field import Field
from fairkeel.model.filters.context import Context

_USUAL: Object = {"request": True, "response": False}


def build(field: Field, context: Context) -> Object | None:
    spec = {name: field[name].choice(usual) for name, usual in _USUAL.items()}
    return None if spec == _USUAL else spec
