"""Turns tracing on by OpenTelemetry's own variables. While it is off, no part of OpenTelemetry is loaded."""

import os
from typing import TYPE_CHECKING

from app.errors import UserError

if TYPE_CHECKING:
    from app.observe.otel import Tracer

_ENDPOINTS = ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
_PROTOCOLS = ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL")
_PROTOCOL = "http/protobuf"
_OR_TURN_OFF = "or set OTEL_SDK_DISABLED=true to run with no traces"


def open_tracer() -> "Tracer | None":
    """None while tracing is off. Raises `UserError` if the variables ask for what cannot be done."""
    variables = {name: value.strip().lower() for name, value in os.environ.items() if value.strip()}
    is_off = variables.get("OTEL_SDK_DISABLED") == "true" or variables.get("OTEL_TRACES_EXPORTER") == "none"
    if is_off or not (endpoint := next(filter(variables.get, _ENDPOINTS), None)):
        return None
    if not variables[endpoint].startswith(("http://", "https://")):
        raise UserError(f"{endpoint} must be a URL, such as http://127.0.0.1:4318")
    protocol = next(filter(variables.get, _PROTOCOLS), None)
    if protocol and variables[protocol] != _PROTOCOL:
        raise UserError(f"{protocol} must be {_PROTOCOL}, which collectors take on port 4318; {_OR_TURN_OFF}")
    try:
        from app.observe.otel import Tracer
    except ImportError:
        raise UserError(
            f"{endpoint} is set, but traces need an extra. In meshgate's source folder, "
            f'run pip install ".[otel]", {_OR_TURN_OFF}'
        ) from None
    return Tracer()
