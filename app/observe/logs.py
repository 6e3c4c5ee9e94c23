"""One line for each turn: readable on a terminal, JSON anywhere else."""

import atexit
import logging
import os
import traceback
from functools import cache
from typing import Any, TextIO, cast

import msgspec
import structlog

from app.observe.log_queue import LogQueue
from app.record import Record, Refusal

log = structlog.get_logger()

_STDERR = 2
# A stuck reader delays the end of the process by this much at most.
_LAST_LINES_S = 1


@cache
def _queue() -> LogQueue:
    queue = LogQueue(_STDERR)
    atexit.register(queue.drain, _LAST_LINES_S)
    return queue


def lines_dropped() -> int:
    return _queue().dropped


def without_words(error: Exception) -> dict[str, Any]:
    """What to log of an exception whose message may quote a prompt or a reply."""
    return {"error": type(error).__name__, "where": traceback.format_tb(error.__traceback__)[-3:]}


def configure_logs() -> None:
    stream = cast(TextIO, _queue())
    renderer: structlog.typing.Processor = (
        structlog.dev.ConsoleRenderer(
            sort_keys=False, pad_event_to=0, exception_formatter=structlog.dev.plain_traceback
        )
        if os.isatty(_STDERR)
        else lambda _, __, event: msgspec.json.encode(event, enc_hook=str).decode()
    )
    stamps: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
    ]
    structlog.configure(
        processors=[*stamps, structlog.processors.format_exc_info, renderer],
        logger_factory=structlog.WriteLoggerFactory(stream),
        cache_logger_on_first_use=True,
    )
    # Warnings from uvicorn and other libraries take the same form.
    handler = logging.StreamHandler(stream)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[*stamps, structlog.processors.format_exc_info],
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, renderer],
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)


def log_turn(record: Record) -> None:
    report = record.report
    error = {"error": record.result.code} if isinstance(record.result, Refusal) else {}
    log.info(
        "turn",
        id=report.id,
        model=record.model,
        status=record.status,
        **error,
        strategy=report.strategy,
        decision=report.decision and report.decision.value,
        winner=report.winner,
        dissent_ratio=report.dissent_ratio,
        agreement=report.agreement,
        degraded=report.degraded,
        gate=report.gate.value,
        latency_ms=report.latency_ms,
        total_tokens=report.total_tokens,
        cost=report.cost,
        key=record.origin.caller.name or None,
        workers={w.name: f"{w.status}:{w.reason}" if w.reason else w.status.value for w in report.workers},
    )
