import json
from importlib.resources import files

from jsonschema import Draft202012Validator

from fairkeel.api import openapi
from fairkeel.api.server import make_app
from fairkeel.model.weights import HEAVIEST


async def test_the_routes_are_those_of_the_document(admin, call):
    _, document = await call(admin, "/openapi.json")
    routes = make_app(admin.plane, token=None).router.routes()

    assert {(it.resource.canonical, it.method.lower()) for it in routes if it.method != "HEAD"} == {
        (path, method) for path, methods in document["paths"].items() for method in methods
    }


def test_its_schemas_are_valid():
    for schema in openapi.document()["components"]["schemas"].values():
        Draft202012Validator.check_schema(schema)


def test_a_weight_has_the_range_that_it_has_in_the_file():
    def weight(schema):
        return schema["items"]["properties"]["weight"]

    file = json.loads((files("fairkeel") / "conf" / "config.schema.json").read_text())
    configured = weight(file["$defs"]["backend"]["properties"]["endpoints"])
    tracked = weight(
        openapi.document()["components"]["schemas"]["SetWeights"]["properties"]["weights"]
    )
    assert tracked["maximum"] == configured["maximum"] == HEAVIEST
