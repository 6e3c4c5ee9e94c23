"""Exports turns as OpenTelemetry traces. It needs the `otel` extra, and is imported only if tracing is on."""

import asyncio
import logging
import threading

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.sampling import Decision
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import (
    SpanContext,
    SpanKind,
    Status,
    StatusCode,
    TraceFlags,
    TraceState,
    get_current_span,
)
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from app import __version__
from app.caller import Origin
from app.observe.spans import Attributes, attempt_attributes, turn_attributes
from app.record import Record, Trace

# A receiver that is down delays the end of the process by this much at most.
_LAST_EXPORT_S = 1
_SCOPE = InstrumentationScope("meshgate", __version__)
_SAMPLED = TraceFlags(TraceFlags.SAMPLED)
_UNSET, _ERROR = Status(), Status(StatusCode.ERROR)


class Tracer:
    def __init__(self) -> None:
        # It would quote a caller's malformed `tracestate` in the log, once for each request.
        logging.getLogger("opentelemetry.trace.span").setLevel(logging.ERROR)
        provider = TracerProvider(shutdown_on_exit=False)  # it reads OTEL_TRACES_SAMPLER
        self._sampler, self._ids = provider.sampler, provider.id_generator
        self._propagator = TraceContextTextMapPropagator()
        ours = Resource.create({"service.name": "meshgate", "service.version": __version__})
        self._resource = ours.merge(OTELResourceDetector().detect())
        self._queue = BatchSpanProcessor(OTLPSpanExporter())

    def start(self, origin: Origin) -> Trace:
        """Chooses a turn's ids before any worker is called, since each call carries its own."""
        headers = {"traceparent": origin.traceparent, "tracestate": origin.tracestate}
        context = self._propagator.extract(headers)
        parent = get_current_span(context).get_span_context()
        trace_id = parent.trace_id or self._ids.generate_trace_id()
        sampled = (
            self._sampler.should_sample(context, trace_id, "chat").decision is Decision.RECORD_AND_SAMPLE
        )
        return Trace(
            trace_id, self._ids.generate_span_id(), parent.span_id, sampled, parent.trace_state.to_header()
        )

    def export(self, record: Record) -> None:
        """Queues the spans for the exporter's thread. A full queue drops them, and the log says so."""
        trace = record.trace
        if not (trace and trace.sampled):
            return
        state, began_ns = TraceState.from_header([trace.state]), round(record.created * 1e9)

        def context(span_id: int, *, remote: bool = False) -> SpanContext:
            return SpanContext(trace.id, span_id, remote, _SAMPLED, state)

        def queue(
            own: SpanContext,
            parent: SpanContext | None,
            kind: SpanKind,
            attributes: Attributes,
            times_ms: tuple[float, float],
        ) -> None:
            # Made whole, as a span that has ended: the SDK's tracer would choose an id of its own.
            span = ReadableSpan(
                f"chat {attributes['gen_ai.request.model']}",
                own,
                parent,
                self._resource,
                attributes,
                kind=kind,
                status=_ERROR if "error.type" in attributes else _UNSET,
                start_time=began_ns + round(times_ms[0] * 1e6),
                end_time=began_ns + round(times_ms[1] * 1e6),
                instrumentation_scope=_SCOPE,
            )
            self._queue.on_end(span)

        turn = context(trace.span_id)
        caller = context(trace.parent_id, remote=True) if trace.parent_id else None
        queue(turn, caller, SpanKind.SERVER, turn_attributes(record), (0, record.report.latency_ms))
        for number, attempt in enumerate(record.attempts):
            own, times_ms = context(trace.attempt_span_id(number)), (attempt.asked_ms, attempt.ended_ms)
            queue(own, turn, SpanKind.CLIENT, attempt_attributes(attempt), times_ms)

    async def close(self) -> None:
        last_export = threading.Thread(target=self._queue.shutdown, daemon=True)
        last_export.start()
        await asyncio.to_thread(last_export.join, _LAST_EXPORT_S)
