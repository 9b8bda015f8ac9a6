"""Values made from a JSON Schema, and damage to a value's structure."""

import copy
import math

from tests.fuzz import texts

_JUNK = (
    *(None, True, False, 0, -1, 1.0, 0.5, -0.0, 1e308, 5e-324, 2**31, 2**64, 10**400),
    *(math.inf, math.nan, "", [], {}, [[]], [None], [{}], {"": None}, {"a": {"b": 1}}),
)
_DEEPEST = 9


class Shapes:
    """`resolve` gives the schema behind a $ref.

    `words` has the text for a field, as choices or as a function of `rng`. The most exact entry
    counts: "rewrite.to" before "to". A mapping's keys are under "FIELD.key", its values "FIELD.*".
    """

    def __init__(self, resolve, words, *, fullness, damage):
        self._resolve, self._words = resolve, words
        self._fullness, self._damage = fullness, damage

    def make(self, rng, schema, path=("", "")):
        while "$ref" in schema:
            schema = self._resolve(schema["$ref"]) | {k: schema[k] for k in schema if k != "$ref"}
        if "enum" in schema:
            return rng.choice(schema["enum"])
        kind = schema["type"] if isinstance(schema["type"], str) else rng.choice(schema["type"])
        if "if" in schema:
            branch = schema["then" if kind == schema["if"]["type"] else "else"]
            return self.make(rng, branch | ({"type": kind} if kind == "array" else {}), path)
        match kind:
            case "object":
                return self._object(rng, schema, path)
            case "array":
                count = rng.choice((0, 1, 1, 1, 2, 2, 3))
                return [self.make(rng, schema["items"], path) for _ in range(count)]
            case "string":
                return self._text(rng, schema, path)
            case "boolean":
                return rng.random() < 0.5
        least, most = schema.get("minimum", 0), schema.get("maximum", 100)
        number = rng.choice((least, most, *(min(max(least, it), most) for it in (1, 2, 7))))
        return rng.choice(
            (number, number, number, float(number), number + 0.5 * (kind == "number"))
        )

    def _object(self, rng, schema, path):
        if "properties" not in schema:
            names = [self._text(rng, {}, (*path, "key")) for _ in range(rng.randint(1, 2))]
            return {
                it: self.make(rng, schema["additionalProperties"], (*path, "*")) for it in names
            }
        chance = self._fullness * (len(path) < _DEEPEST)
        return {
            name: self.make(rng, inner, (*path, name))
            for name, inner in schema["properties"].items()
            if name in schema.get("required", ()) or rng.random() < chance
        }

    def _text(self, rng, schema, path):
        words = self._words.get(".".join(path[-2:])) or self._words.get(path[-1])
        words = words or schema.get("examples") or texts.anything
        text = words(rng) if callable(words) else rng.choice(words)
        return texts.perhaps_damaged(rng, text, self._damage)


def places(value):
    """Each holder within it, with each of its keys or indexes."""
    if isinstance(value, dict | list):
        for step in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, step
            yield from places(value[step])


def mutated(rng, value):
    root = [copy.deepcopy(value)]
    for _ in range(rng.choice((1, 1, 2, 4))):
        found = list(places(root))
        (holder, step), (other, other_step) = rng.choice(found), rng.choice(found)
        action = rng.randrange(6)
        if action == 0 and holder is not root:
            del holder[step]
        elif action == 1 and isinstance(holder, dict):
            holder[texts.damaged(rng, step)] = holder.pop(step)
        elif action == 2:
            holder[step] = copy.deepcopy(other[other_step])
        elif action in (3, 4) and isinstance(holder[step], str):
            holder[step] = texts.damaged(rng, holder[step])
        else:
            holder[step] = copy.deepcopy(rng.choice(_JUNK))
    return root[0]
