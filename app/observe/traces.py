"""Turns tracing on by OpenTelemetry's own variables. While it is off, no part of OpenTelemetry is loaded."""

import os
from typing import TYPE_CHECKING

import structlog

if TYPE_CHECKING:
    from app.observe.otel import Tracer

log = structlog.get_logger()

_ENDPOINTS = ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
_PROTOCOLS = ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL")
_PROTOCOL = "http/protobuf"


def open_tracer() -> "Tracer | None":
    """None while tracing is off. A cluster may set the variables for all programs, so none is fatal."""
    variables = {name: value.strip().lower() for name, value in os.environ.items() if value.strip()}
    is_off = variables.get("OTEL_SDK_DISABLED") == "true" or variables.get("OTEL_TRACES_EXPORTER") == "none"
    if is_off or not (endpoint := next(filter(variables.get, _ENDPOINTS), None)):
        return None
    protocol = next(filter(variables.get, _PROTOCOLS), None)
    if not variables[endpoint].startswith(("http://", "https://")):
        reason = f"{endpoint} must be a URL, such as http://127.0.0.1:4318"
    elif protocol and variables[protocol] != _PROTOCOL:
        reason = f"{protocol} must be {_PROTOCOL}, which collectors take on port 4318"
    else:
        try:
            from app.observe.otel import Tracer
        except ImportError:
            reason = 'traces need an extra: in meshgate\'s source folder, run pip install ".[otel]"'
        else:
            return Tracer()
    log.warning("traces_off", reason=reason)
    return None
