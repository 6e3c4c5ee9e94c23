"""What a turn's spans say, in OpenTelemetry's GenAI conventions: never a prompt, an answer or a key."""

from typing import Any

from app.decision.attempt import Status
from app.record import AttemptRecord, Record, Refusal, Trace

Attributes = dict[str, Any]


def headers_for(trace: Trace, attempt_number: int) -> list[tuple[bytes, bytes]]:
    """W3C trace context, which makes an upstream's spans children of the attempt's."""
    parent = b"00-%032x-%016x-%02x" % (trace.id, trace.attempt_span_id(attempt_number), trace.sampled)
    return [(b"traceparent", parent), *([(b"tracestate", trace.state.encode())] if trace.state else [])]


def turn_attributes(record: Record) -> Attributes:
    """Usage is left to the attempts, so that a sum over all spans counts each token once."""
    report = record.report
    return _known(
        {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": "meshgate",
            "gen_ai.request.model": record.model,
            "gen_ai.response.id": report.id,
            "gen_ai.response.model": next(
                (a.model for a in record.attempts if a.worker == report.winner), None
            ),
            "error.type": record.result.code if isinstance(record.result, Refusal) else None,
            "http.response.status_code": record.status,
            "meshgate.key": record.origin.caller.name or None,
            "meshgate.strategy": report.strategy,
            "meshgate.decision": report.decision,
            "meshgate.winner": report.winner,
            "meshgate.gate": report.gate,
            "meshgate.dissent_ratio": report.dissent_ratio,
            "meshgate.agreement": report.agreement,
            "meshgate.needs_review": report.needs_review,
            "meshgate.degraded": report.degraded,
            "meshgate.p_correct": report.p_correct,
            "meshgate.cost": report.cost,
        }
    )


def attempt_attributes(attempt: AttemptRecord) -> Attributes:
    usage, first_token_ms = attempt.usage, attempt.first_token_ms
    failed = attempt.status in (Status.FAILED, Status.TIMEOUT, Status.UNUSABLE)
    return _known(
        {
            "gen_ai.operation.name": "chat",
            # The conventions name the API that is spoken, whoever serves it.
            "gen_ai.provider.name": "openai",
            "gen_ai.request.model": attempt.model,
            "gen_ai.response.finish_reasons": (attempt.reply.finish_reason,) if attempt.reply else None,
            "gen_ai.usage.input_tokens": usage.prompt_tokens if usage else None,
            "gen_ai.usage.output_tokens": usage.completion_tokens if usage else None,
            "error.type": (attempt.reason or attempt.status) if failed else None,
            "meshgate.worker": attempt.worker,
            "meshgate.purpose": attempt.purpose,
            "meshgate.status": attempt.status,
            "meshgate.first_token_ms": None if first_token_ms is None else first_token_ms - attempt.asked_ms,
            "meshgate.usage_estimated": attempt.usage_estimated,
            "meshgate.cost": attempt.cost,
        }
    )


def _known(attributes: Attributes) -> Attributes:
    return {name: value for name, value in attributes.items() if value is not None}
