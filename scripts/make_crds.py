"""Writes the FlowPolicy and Budget definitions, from the configuration's schema."""

import io
import json
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

CONF = Path(__file__).parents[1] / "conf"
# A chart can read only what is inside its own folder.
FOLDERS = (CONF / "crds", CONF / "helm" / "fairkeel" / "definitions")
GROUP = "fairkeel.io"
HEADER = "# Written by `make crds` from conf/config.schema.json.\n"

Schema = dict[str, Any]

_KEEP_UNKNOWN = {"x-kubernetes-preserve-unknown-fields": True}
_COPIED = ("type", "enum", "required", "minimum", "maximum", "maxItems", "maxProperties")
_NESTED = ("properties", "additionalProperties", "items")
_NOTES = ("description", "default", "examples", "title")

_TEXT = {"type": "string"}
_GENERATION = {"type": "integer", "format": "int64", "minimum": 0}
_STATUS = {
    "type": "object",
    "properties": {
        "observedGeneration": _GENERATION,
        "conditions": {
            "description": "Accepted says whether the spec is valid, and if not, why.",
            "type": "array",
            "x-kubernetes-list-type": "map",
            "x-kubernetes-list-map-keys": ["type"],
            "items": {
                "type": "object",
                "required": ["type", "status", "reason", "message", "lastTransitionTime"],
                "properties": {
                    "type": _TEXT,
                    "status": {**_TEXT, "enum": ["True", "False", "Unknown"]},
                    "reason": _TEXT,
                    "message": _TEXT,
                    "lastTransitionTime": {**_TEXT, "format": "date-time"},
                    "observedGeneration": _GENERATION,
                },
            },
        },
    },
}
_ALLOWED_NAMESPACES = {
    "description": 'The namespaces whose Ingresses may use it; "*" for all. By default, none.',
    "type": "array",
    "items": _TEXT,
}


def structural(schema: Schema, named: Schema, within: tuple[str, ...] = ()) -> Schema:
    """The API server drops unknown fields and nulls. Here they stay, for the controller to report.

    Defaults are only described: stored, they would look like the author's own choices.
    """
    is_recursive = False
    while reference := schema.get("$ref"):
        name = reference.removeprefix("#/$defs/")
        is_recursive, within = is_recursive or name in within, (*within, name)
        schema = named[name] | {key: it for key, it in schema.items() if key != "$ref"}
    words = [schema["description"]] if "description" in schema else []
    if "default" in schema:
        words.append(f"By default, {json.dumps(schema['default'])}.")
    result: Schema = {"description": " ".join(words)} if words else {}
    result["nullable"] = True
    if is_recursive or isinstance(schema["type"], list):
        return result | _KEEP_UNKNOWN
    if unknown := schema.keys() - {*_COPIED, *_NESTED, *_NOTES}:
        raise ValueError(f"no structural form is known for {sorted(unknown)} in {within[-1]}")

    result |= {key: schema[key] for key in _COPIED if key in schema}
    if "properties" in schema:
        fields = {key: structural(it, named, within) for key, it in schema["properties"].items()}
        result |= _KEEP_UNKNOWN | {"properties": fields}
    for key in ("items", "additionalProperties"):
        if schema.get(key):
            result[key] = structural(schema[key], named, within)
    return result


def definition(kind: str, plural: str, scope: str, spec: Schema, shown: list[str]) -> Schema:
    del spec["nullable"]
    columns = [(name[0].upper() + name[1:], "number", f".spec.{name}") for name in shown]
    columns += [
        ("Accepted", "string", '.status.conditions[?(@.type=="Accepted")].status'),
        ("Age", "date", ".metadata.creationTimestamp"),
    ]
    root = {"type": "object", "required": ["spec"], "properties": {"spec": spec, "status": _STATUS}}
    version = {
        "name": "v1alpha1",
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "additionalPrinterColumns": [
            {"name": name, "type": type_, "jsonPath": path} for name, type_, path in columns
        ],
        "schema": {"openAPIV3Schema": root},
    }
    names = {"kind": kind, "plural": plural, "singular": kind.lower(), "categories": ["fairkeel"]}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{GROUP}"},
        "spec": {"group": GROUP, "scope": scope, "names": names, "versions": [version]},
    }


def files() -> dict[str, str]:
    """The text of each, by its name."""
    named = json.loads((CONF / "config.schema.json").read_text())["$defs"]
    named["budget"]["properties"]["allowedNamespaces"] = _ALLOWED_NAMESPACES
    policy, budget = (structural({"$ref": name}, named) for name in ("flowPolicy", "budget"))
    definitions = (
        definition(
            "FlowPolicy", "flowpolicies", "Namespaced", policy, ["seats", "seatsPerEndpoint"]
        ),
        definition("Budget", "budgets", "Cluster", budget, ["limit"]),
    )
    return {f"{it['spec']['names']['plural']}.yaml": _as_yaml(it) for it in definitions}


def _as_yaml(document: Schema) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 1000
    yaml.dump(json.loads(json.dumps(document)), text)  # A shared part would become an alias.
    return HEADER + text.getvalue()


def main() -> None:
    for name, text in files().items():
        for folder in FOLDERS:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)


if __name__ == "__main__":
    main()
