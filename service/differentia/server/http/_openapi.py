"""The OpenAPI document, derived from the types of the bodies and the answers."""

from functools import cache
from importlib.metadata import version
from typing import Any

import msgspec

from differentia.server.http._bodies import IN_QUERY
from differentia.server.http._operations import OPERATIONS, Operation
from differentia.server.http._problems import PROBLEM_TYPE, ProblemDetails
from differentia.server.http._replies import DiagnosedCase, FailedCase

JSON = "application/json"
FHIR_JSON = "application/fhir+json"
_COMPONENTS = "#/components/schemas/"
_RESOURCE = {
    "description": "A FHIR R4 Bundle, or one resource.",
    "type": "object",
    "properties": {"resourceType": {"type": "string"}},
    "required": ["resourceType"],
}


@cache
def openapi() -> bytes:
    """Return the document, as JSON."""
    bodies = [operation.body.type for operation in OPERATIONS if operation.body]
    replies = [operation.reply for operation in OPERATIONS]
    types = [ProblemDetails, DiagnosedCase, FailedCase, *bodies, *replies]
    references, schemas = msgspec.json.schema_components(types, ref_template=_COMPONENTS + "{name}")
    schema_of = dict(zip(types, references, strict=True))

    # The types cannot say these.
    schemas["Results"]["properties"]["results"]["items"] = {"anyOf": [schema_of[DiagnosedCase], schema_of[FailedCase]]}
    schemas["Influence"]["properties"]["log_odds_change"]["type"] = ["number", "null"]  # JSON has no infinity
    # The API's name for it is the shorter one.
    schemas = {"Problem": schemas.pop(ProblemDetails.__name__) | {"title": "Problem"}, **schemas}
    schema_of[ProblemDetails] = {"$ref": _COMPONENTS + "Problem"}

    paths = {}
    for operation in OPERATIONS:
        method = "post" if operation.body else "get"
        paths[operation.path] = {method: _describe(operation, schema_of)}
    return msgspec.json.encode(
        {
            "openapi": "3.1.0",
            "info": {"title": "Differentia", "version": version("differentia")},
            "paths": paths,
            "security": [{}, {"token": []}],
            "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
        }
    )


def _describe(operation: Operation, schema_of: dict[Any, Any]) -> dict[str, Any]:
    _, _, name = operation.rpc.partition("/")
    answer = {JSON: {"schema": schema_of[operation.reply]}}
    problem = {PROBLEM_TYPE: {"schema": schema_of[ProblemDetails]}}
    description: dict[str, Any] = {
        "operationId": name,
        "summary": operation.summary,
        "responses": {
            "200": {"description": "The answer.", "content": answer},
            "default": {"description": "Why there is none.", "content": problem},
        },
    }
    if operation.body:
        content = {JSON: {"schema": schema_of[operation.body.type]}}
        if operation.body.takes_records:
            content[FHIR_JSON] = {"schema": _RESOURCE}
        description["requestBody"] = {"required": True, "content": content}
        description["parameters"] = [
            {"name": key, "in": "query", "schema": msgspec.json.schema(IN_QUERY[key])}
            for key in operation.body.in_query
        ]
    if "{network}" in operation.path:
        description["parameters"] = [{"name": "network", "in": "path", "required": True, "schema": {"type": "string"}}]
    return description
