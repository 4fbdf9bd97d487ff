"""The OpenAPI document, derived from the types of the bodies and the answers."""

from functools import cache
from typing import Any

import msgspec

from differentia.messages.answers import FINISH_REASONS
from differentia.server.http._bodies import IN_QUERY, FileBody
from differentia.server.http._case_schemas import CASE_SCHEMAS, COMPONENTS, HOLDER_SCHEMAS, ONE_PATIENT, reference
from differentia.server.http._operations import OPERATIONS, Operation
from differentia.server.http._problems import PROBLEM_TYPE, ProblemDetails
from differentia.server.http._replies import DiagnosedCase, FailedCase
from differentia.system.software import software_version
from differentia_store.network import Disease, Metadata, Source, Variable
from differentia_store.revision import Revision

JSON = "application/json"
FHIR_JSON = "application/fhir+json"
_ALWAYS_WHOLE = (Disease, Metadata, Revision, Source, Variable)  # the other answers leave out a field at its default


@cache
def openapi() -> bytes:
    """Return the document, as JSON."""
    bodies = [operation.body.type for operation in OPERATIONS if operation.body]
    replies = [operation.reply for operation in OPERATIONS]
    types = [ProblemDetails, DiagnosedCase, FailedCase, *bodies, *replies]
    references, schemas = msgspec.json.schema_components(types, ref_template=COMPONENTS + "{name}")
    schema_of = dict(zip(types, references, strict=True))

    _add_what_types_cannot_say(schemas)
    for schema in schemas.values():
        _move_defaults_to_descriptions(schema)
    # The API's name for it is the shorter one.
    schemas = {"Problem": schemas.pop(ProblemDetails.__name__) | {"title": "Problem"}, **schemas, **CASE_SCHEMAS}
    schema_of[ProblemDetails] = reference("Problem")

    paths = {}
    for operation in OPERATIONS:
        method = "post" if operation.body else "get"
        paths[operation.path] = {method: _describe(operation, schema_of)}
    return msgspec.json.encode(
        {
            "openapi": "3.1.0",
            "info": {"title": "Differentia", "version": software_version()},
            "paths": paths,
            "security": [{}, {"token": []}],
            "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
        }
    )


def _add_what_types_cannot_say(schemas: dict[str, Any]) -> None:
    results = schemas["Results"]["properties"]["results"]
    results["items"] = {"anyOf": [reference(DiagnosedCase.__name__), reference(FailedCase.__name__)]}
    schemas["Influence"]["properties"]["log_odds_change"]["type"] = ["number", "null"]  # JSON has no infinity
    schemas["SuggestionResult"]["properties"]["finish_reason"] = {"type": "string", "enum": FINISH_REASONS}
    for kind in _ALWAYS_WHOLE:
        schema = schemas[kind.__name__]
        schema["required"] = list(schema["properties"])
    for name, schema in schemas.items():
        if name.endswith("Request"):
            for key in schema["properties"].keys() & HOLDER_SCHEMAS.keys():
                schema["properties"][key] = HOLDER_SCHEMAS[key]


def _move_defaults_to_descriptions(schema: dict[str, Any]) -> None:
    """Generators take a field with a `default` to be always there, in requests and in answers alike."""
    for key, field in schema.get("properties", {}).items():
        default = field.pop("default", None)
        if default is not None and key not in schema["required"]:
            field["description"] = f"If left out: {msgspec.json.encode(default).decode()}."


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
        schema = ONE_PATIENT if isinstance(operation.body, FileBody) else schema_of[operation.body.type]
        content = {JSON: {"schema": schema}}
        if operation.body.takes_records:
            content[FHIR_JSON] = {"schema": reference("FhirResource")}
        description["requestBody"] = {"required": True, "content": content}
        description["parameters"] = [
            {"name": key, "in": "query", "schema": msgspec.json.schema(IN_QUERY[key])}
            for key in operation.body.in_query
        ]
    if "{network}" in operation.path:
        description["parameters"] = [{"name": "network", "in": "path", "required": True, "schema": {"type": "string"}}]
    return description
