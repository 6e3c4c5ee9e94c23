"""The OpenAPI document. Routes read their own bodies, whose schemas come from the types that check them."""

from collections.abc import Mapping
from typing import Any

import msgspec
from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from starlette.routing import Route


def describe(app: FastAPI, bodies: Mapping[str, type]) -> dict[str, Any]:
    document = get_openapi(title=app.title, version=app.version, routes=app.routes)
    for route in app.routes:
        # FastAPI describes only its own kind of route.
        if type(route) is Route and route.path in bodies:
            name = route.path.removeprefix("/v1/").replace("/", "_")
            answered = {"description": "The answer, as JSON or as a stream of events"}
            operation = {
                "operationId": name,
                "description": route.endpoint.__doc__,
                "responses": {"200": answered},
            }
            document["paths"][route.path] = {"post": operation}
    schemas, named = msgspec.json.schema_components(
        bodies.values(), ref_template="#/components/schemas/{name}"
    )
    for path, schema in zip(bodies, schemas, strict=True):
        content = {"application/json": {"schema": schema}}
        document["paths"][path]["post"]["requestBody"] = {"required": True, "content": content}
    components = document.setdefault("components", {})
    components["schemas"] = components.get("schemas", {}) | named
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["security"] = [{"key": []}] if path.startswith("/v1/") else []
    return document
