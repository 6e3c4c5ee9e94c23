"""Spans as an OTLP receiver gets them: over HTTP, in the protocol's own protobuf."""

import asyncio
import sys
import time

import pytest
from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status
from structlog.testing import capture_logs

from app.observe.traces import open_tracer
from tests.support.gateway import CHAT, QUESTION, in_process, settings_for
from tests.support.scripts import errors, says
from tests.support.upstream import Upstream

ENDPOINT = "OTEL_EXPORTER_OTLP_ENDPOINT"
TRACE, CALLER = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
POOL = {"big": says("Canberra", after=0.05), "s1": says("Sydney"), "s2": errors(400, "Australia is banned")}


@pytest.fixture
async def received(monkeypatch):
    bodies = []

    async def export(request):
        bodies.append(await request.read())
        return web.Response(content_type="application/x-protobuf")

    app = web.Application()
    app.router.add_post("/v1/traces", export)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    monkeypatch.setenv(ENDPOINT, f"http://127.0.0.1:{runner.addresses[0][1]}")
    yield bodies
    await runner.cleanup()


async def one_turn(**headers):
    """Stopping the gateway sends the queued spans. Returns the headers that each worker was sent."""
    upstream = Upstream(POOL)
    async with in_process(upstream, settings_for(upstream, mesh={"judge": "off"})) as gateway:
        answer = await gateway.request("POST", CHAT, {"model": "mesh", "messages": QUESTION}, **headers)
        assert (answer.text, gateway.gateway.observers.failures.get("traces", 0)) == ("Canberra", 0)
    return {asked.body["model"]: asked.headers for asked in upstream.asked}


def spans_in(bodies):
    batches = [each for body in bodies for each in ExportTraceServiceRequest.FromString(body).resource_spans]
    assert all(attributes(each.resource)["service.name"] == "meshgate" for each in batches)
    return {span.name: span for each in batches for scope in each.scope_spans for span in scope.spans}


def attributes(holder):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in holder.attributes}


async def test_a_turn_joins_the_callers_trace_and_each_worker_is_sent_its_attempts_span(received):
    before_ns = time.time_ns()
    sent = await one_turn(traceparent=f"00-{TRACE}-{CALLER}-01", tracestate="vendor=1")
    spans = spans_in(received)
    turn = spans.pop("chat mesh")
    assert (turn.trace_id.hex(), turn.parent_span_id.hex(), turn.kind) == (
        TRACE,
        CALLER,
        Span.SPAN_KIND_SERVER,
    )
    assert before_ns < turn.start_time_unix_nano < turn.end_time_unix_nano < time.time_ns()
    assert attributes(turn).items() >= {"meshgate.winner": "big", "meshgate.decision": "strong"}.items()

    assert len({span.span_id for span in (turn, *spans.values())}) == 4
    for name, headers in sent.items():
        span = spans[f"chat {name}"]
        assert (span.trace_id, span.parent_span_id) == (turn.trace_id, turn.span_id)
        assert (headers["traceparent"], headers["tracestate"]) == (
            f"00-{TRACE}-{span.span_id.hex()}-01",
            "vendor=1",
        )
    big, failed = spans["chat big"], spans["chat s2"]
    assert attributes(big).items() >= {"gen_ai.request.model": "big", "gen_ai.usage.output_tokens": 5}.items()
    assert big.end_time_unix_nano - big.start_time_unix_nano >= 49e6
    assert (big.status.code, failed.status.code) == (Status.STATUS_CODE_UNSET, Status.STATUS_CODE_ERROR)
    assert not any(word in b"".join(received) for word in (b"Australia", b"Canberra", b"Sydney"))


@pytest.mark.parametrize("traceparent", ["", "nonsense", f"00-{'0' * 32}-{CALLER}-01"])
async def test_with_no_valid_parent_a_turn_starts_a_trace(received, traceparent):
    sent = await one_turn(traceparent=traceparent, tracestate="not valid")
    turn = spans_in(received)["chat mesh"]
    assert (turn.parent_span_id, sent["big"]["traceparent"][3:35]) == (b"", turn.trace_id.hex())
    assert "tracestate" not in sent["big"]


async def test_a_trace_that_the_caller_does_not_sample_is_passed_on_and_not_exported(received):
    sent = await one_turn(traceparent=f"00-{TRACE}-{CALLER}-00")
    assert (received, sent["big"]["traceparent"][3:35], sent["big"]["traceparent"][-2:]) == ([], TRACE, "00")


async def test_while_it_is_off_nothing_is_passed_on_or_loaded(monkeypatch):
    monkeypatch.delenv(ENDPOINT, raising=False)
    assert "traceparent" not in (await one_turn(traceparent=f"00-{TRACE}-{CALLER}-01"))["big"]
    code = (
        "import sys, app.engine.gateway as g; g.open_tracer(); sys.exit('opentelemetry.sdk' in sys.modules)"
    )
    assert await (await asyncio.create_subprocess_exec(sys.executable, "-c", code)).wait() == 0


def test_what_cannot_be_done_is_logged_with_its_cure_and_the_gateway_runs_without_traces(monkeypatch):
    monkeypatch.setitem(sys.modules, "app.observe.otel", None)
    for name, value, cure in [
        (ENDPOINT, "collector:4317", "must be a URL"),
        (ENDPOINT, "http://127.0.0.1:4318", 'pip install ".[otel]"'),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", "must be http/protobuf"),
        ("OTEL_SDK_DISABLED", "true", None),
    ]:
        monkeypatch.setenv(name, value)
        with capture_logs() as logs:
            assert open_tracer() is None
        assert [cure in line["reason"] for line in logs] == [True] * bool(cure)
