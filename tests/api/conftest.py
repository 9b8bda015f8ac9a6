import pytest
from jsonschema import Draft202012Validator

from fairkeel.api import openapi


@pytest.fixture
async def admin(new_admin):
    return await new_admin(api=["127.0.0.1:9001", "[::1]:9002", "db.internal:9003"])


@pytest.fixture
def call():
    """GET, or POST with a body. Holds every answer to the OpenAPI document."""

    async def call(admin, path, body=None):
        method = "get" if body is None else "post"
        reply = await admin.request(path, method=method, json=body)
        document = openapi.document()
        responses = document["paths"][path][method]["responses"]
        response = responses.get(str(reply.status), responses["default"])
        if "$ref" in response:
            response = document["components"]["responses"][response["$ref"].rpartition("/")[2]]
        schema = response["content"]["application/json"]["schema"]
        Draft202012Validator({**schema, "components": document["components"]}).validate(reply.echo)
        return reply.status, reply.echo

    return call
