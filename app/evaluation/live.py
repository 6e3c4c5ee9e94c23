"""Asks a live pool each question and records the answers, one line at a time so that a run can resume."""

import asyncio
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
from msgspec import structs

from app.chat.reply import Fault
from app.chat.request import Request
from app.config.server import Server
from app.config.settings import DEFAULT_MESH, Settings
from app.decision.attempt import Status
from app.decision.report import WorkerReport
from app.decision.strategies import STRATEGIES
from app.decision.turn import Turn
from app.engine.gateway import Gateway
from app.errors import GatewayError
from app.evaluation.records import EvalError, Item, Output, read_items
from app.pool.tiers import Member

# These are the model's own doing and count as a wrong answer. Any other fault is worth another try.
_OWN_FAULTS = (Fault.EMPTY, Fault.BAD_TOOL_CALL, Fault.BAD_FORMAT, Fault.NO_ROOM, Fault.OVERSIZED)
# After this many failed questions in a row, a worker is taken to be down. A guess.
MAX_FAILURES_IN_A_ROW = 3


def recording_settings(settings: Settings, mesh: str) -> Settings:
    """The chosen mesh, made to hear out every worker, and cut off from other replicas."""
    policy = settings.all_meshes[mesh]
    # Asking for logprobs slows some servers, so it is done only where the configured strategy would.
    strategy = "confidence" if STRATEGIES[policy.strategy].wants_logprobs else "consensus"
    changes = {"strategy": strategy, "wait_for_all": True, "safety_critical": False, "quorum": 1}
    changes |= {"judge": "off", "second_look": 0, "vote_on": (), "merge_fields": False}
    recording = policy.model_copy(update=changes)
    return settings.model_copy(update={"server": Server(), "mesh": recording, "meshes": {}})


class Recorder:
    def __init__(self, gateway: Gateway, questions: list[Item], out: Path) -> None:
        self._gateway, self._questions, self._out = gateway, questions, out
        self._mesh = gateway.mesh(DEFAULT_MESH)
        if not self._mesh.workers:
            raise EvalError("no worker is up; `meshgate check` says why")
        self._outputs = self._recorded_so_far()
        self._failures_in_a_row = 0
        self.last_failure = ""

    @property
    def answered(self) -> list[Item]:
        """In the order of the questions, with their gold answers as they now stand."""
        return [
            structs.replace(q, outputs=self._outputs[q.id]) for q in self._questions if q.id in self._outputs
        ]

    async def record(self, concurrency: int, advance: Callable[[], None]) -> None:
        """Ask what is not yet recorded. A question on which a worker fails is left for the next run."""
        limits = (worker.settings.max_concurrency for worker in self._mesh.workers.values())
        pending = (question for question in self._questions if question.id not in self._outputs)
        lanes = min([concurrency, *filter(None, limits)])
        await asyncio.gather(*(self._work_through(pending, advance) for _ in range(lanes)))

    async def _work_through(self, pending: Iterator[Item], advance: Callable[[], None]) -> None:
        for question in pending:
            if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
                return
            turn, workers = await self._ask(question)
            unanswered = (each for each in workers if each.status is not Status.ANSWERED)
            if failed := next((each for each in unanswered if each.reason not in _OWN_FAULTS), None):
                self._failures_in_a_row += 1
                self.last_failure = (
                    f"{failed.name} failed on question {question.id!r} ({failed.reason or failed.status})"
                )
                continue
            self._failures_in_a_row = 0
            self._outputs[question.id] = outputs = {
                w.name: _output(turn, w) for w in turn.workers if w.name in self._mesh.workers
            }
            self._append(msgspec.json.encode(structs.replace(question, outputs=outputs)) + b"\n")
            advance()

    async def _ask(self, question: Item) -> tuple[Turn, list[WorkerReport]]:
        body = question.params | {"model": self._mesh.name, "messages": question.messages}
        try:
            async with self._gateway.admit(Request(body | {"stream": False, "mesh": None})) as run:
                record = await run.finish(_discard)
        except (ValueError, GatewayError) as error:
            raise EvalError(f"question {question.id!r}: {error}") from None
        # A worker that came up after the start has no answers to the earlier questions.
        return run.turn, [worker for worker in record.report.workers if worker.name in self._mesh.workers]

    def _append(self, line: bytes) -> None:
        with self._out.open("ab") as file:
            file.write(line)

    def _recorded_so_far(self) -> dict[str | int, dict[str, Output]]:
        try:
            self._append(b"")  # a path that cannot be written should fail before any model is paid for
            _drop_torn_line(self._out)
        except OSError as error:
            raise EvalError(f"cannot write {self._out}: {error.strerror}") from None
        asked = {question.id: (question.messages, question.params) for question in self._questions}
        recorded = read_items(self._out)
        for item in recorded:
            if item.outputs.keys() != self._mesh.workers.keys():
                raise EvalError(f"{self._out} holds the answers of other workers; choose another --out")
            if item.id in asked and asked[item.id] != (item.messages, item.params):
                raise EvalError(f"{self._out} holds another question as {item.id!r}; choose another --out")
        return {item.id: item.outputs for item in recorded}


def _drop_torn_line(path: Path) -> None:
    """A run that was killed in mid-write leaves half a line."""
    whole, newline, last = path.read_bytes().rpartition(b"\n")
    if not last.startswith(b'{"id":'):
        return
    try:
        msgspec.json.decode(last)
        path.write_bytes(whole + newline + last + b"\n")
    except ValueError:
        path.write_bytes(whole + newline)


async def _discard(reasoning: str, text: str) -> None:
    """Nothing is streamed to anyone."""


def _output(turn: Turn, member: Member) -> Output:
    attempt, voter = turn.first_attempts.get(member.name), next(iter(turn.samples_of(member)), None)
    reply = voter.reply if voter else None

    def since_asked(moment: float | None) -> float | None:
        return None if moment is None or attempt is None else round(moment - attempt.asked_at, 3)

    return Output(
        content=reply.text or reply.refusal if reply else "",
        finish_reason=reply.finish_reason if reply else "stop",
        confidence=round(voter.vote.confidence, 4) if voter and voter.reply.logprobs else None,
        seconds=since_asked(attempt.ended_at if attempt else None) or 0,
        first_token_seconds=since_asked(attempt.first_token_at if attempt else None),
        params_b=member.params_b,
        tier=member.tier,
        weight=member.weight,
    )
