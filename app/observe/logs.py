"""One line for each turn: readable on a terminal, JSON anywhere else."""

import logging
import sys
from typing import TextIO

import msgspec
import structlog

from app.errors import GatewayError
from app.record import Record

log = structlog.get_logger()


def configure_logs(stream: TextIO = sys.stderr) -> None:
    renderer: structlog.typing.Processor = (
        structlog.dev.ConsoleRenderer(
            sort_keys=False, pad_event_to=0, exception_formatter=structlog.dev.plain_traceback
        )
        if stream.isatty()
        else lambda _, __, event: msgspec.json.encode(event, enc_hook=str).decode()
    )
    stamps: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
    ]
    structlog.configure(
        processors=[*stamps, renderer],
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
    error = {"error": record.result.code} if isinstance(record.result, GatewayError) else {}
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
        gate=report.gate.value,
        latency_ms=report.latency_ms,
        total_tokens=report.total_tokens,
        workers={w.name: f"{w.status}:{w.reason}" if w.reason else w.status.value for w in report.workers},
    )
