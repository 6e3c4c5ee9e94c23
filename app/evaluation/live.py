"""Asks a live pool each question and records the answers, one line at a time so that a run can resume."""

import asyncio
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
from msgspec import structs

from app.chat.reply import Fault, Reply
from app.config.server import Server
from app.config.settings import DEFAULT_MESH, Settings
from app.decision.attempt import Attempt, Status
from app.decision.strategies import STRATEGIES
from app.decision.turn import Turn
from app.decision.vote import Unusable, Vote
from app.engine.gateway import Gateway
from app.errors import GatewayError
from app.evaluation.records import EvalError, Function, Item, Output, RecordedCall, read_items

# These are the model's own doing and count as a wrong answer. Any other fault is worth another try.
_OWN_FAULTS = (Fault.EMPTY, Fault.BAD_TOOL_CALL, Fault.BAD_FORMAT, Fault.NO_ROOM, Fault.OVERSIZED)
# After this many failed questions in a row, a worker is taken to be down. A guess.
MAX_FAILURES_IN_A_ROW = 3
_RECORDING_MESH = "eval recording"


def recording_settings(settings: Settings, mesh: str) -> Settings:
    """The chosen mesh as the default, beside a copy that hears out every worker. Nothing is journalled."""
    policy = settings.all_meshes[mesh]
    # Asking for logprobs slows some servers, so it is done only where the configured strategy would.
    strategy = "confidence" if STRATEGIES[policy.strategy].wants_logprobs else "consensus"
    changes = {"strategy": strategy, "wait_for_all": True, "safety_critical": False, "quorum": 1}
    changes |= {"judge": "off", "second_look": 0, "vote_on": (), "merge_fields": False, "after_tools": "mesh"}
    alone = {"server": Server(), "keys": (), "journal": settings.journal.model_copy(update={"url": "off"})}
    meshes = {_RECORDING_MESH: policy.model_copy(update=changes)}
    return settings.model_copy(update=alone | {"mesh": policy, "meshes": meshes})


class Recorder:
    def __init__(self, gateway: Gateway, questions: list[Item], out: Path) -> None:
        self._gateway, self._questions, self._out = gateway, questions, out
        self._mesh = gateway.mesh(_RECORDING_MESH)
        self._second_looks = gateway.mesh(DEFAULT_MESH).policy.second_look
        if not self._mesh.workers:
            raise EvalError("no worker is up; `meshgate check` says why")
        self._recorded = self._recorded_so_far()
        self._failures_in_a_row = 0
        self.last_failure = ""

    @property
    def answered(self) -> list[Item]:
        """In the order of the questions, with their gold answers as they now stand."""
        recorded = self._recorded
        return [structs.replace(recorded[q.id], gold=q.gold) for q in self._questions if q.id in recorded]

    async def record(self, concurrency: int, advance: Callable[[], None]) -> None:
        """Ask what is not yet recorded. A question on which a worker fails is left for the next run."""
        limits = (worker.settings.max_concurrency for worker in self._mesh.workers.values())
        pending = (question for question in self._questions if question.id not in self._recorded)
        lanes = min([concurrency, *filter(None, limits)])
        await asyncio.gather(*(self._work_through(pending, advance) for _ in range(lanes)))

    async def _work_through(self, pending: Iterator[Item], advance: Callable[[], None]) -> None:
        for question in pending:
            if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
                return
            outputs = await self._answers_to(question)
            self._failures_in_a_row = 0 if outputs else self._failures_in_a_row + 1
            if outputs:
                self._recorded[question.id] = item = structs.replace(question, outputs=outputs)
                self._append(msgspec.json.encode(item) + b"\n")
                advance()

    async def _answers_to(self, question: Item) -> dict[str, Output] | None:
        """None if a worker failed."""
        turn, outputs = await self._ask(question, self._mesh.name), {}
        # A worker that came up after the start has no answers to the earlier questions.
        for member in (member for member in turn.workers if member.name in self._mesh.workers):
            attempt, failure = turn.first_attempts.get(member.name), turn.failure_of(member)
            if not turn.samples_of(member) and not (failure and failure.fault in _OWN_FAULTS):
                cause = failure.fault if failure else attempt.status if attempt else Status.SKIPPED
                self.last_failure = f"{member.name} failed on question {question.id!r} ({cause})"
                return None
            worker = self._mesh.workers[member.name]
            outputs[member.name] = structs.replace(
                _output(attempt),
                model=worker.model,
                params_b=member.params_b,
                tier=member.tier,
                weight=member.weight,
                price=worker.candidate.price,
            )
        for lone, *backers in () if turn.traits.deterministic else turn.tally.groups:
            if not backers and lone.worker.name in outputs:
                outputs[lone.worker.name].resamples = await self._resample(question, lone.worker.name)
        return outputs

    async def _resample(self, question: Item, worker: str) -> list[Output]:
        """Which worker a replay trusts most is not known yet, so each that has no backer is asked again."""
        turns = [await self._ask(question, worker) for _ in range(self._second_looks)]
        return [_output(turn.first_attempts.get(worker)) for turn in turns]

    async def _ask(self, question: Item, model: str) -> Turn:
        try:
            async with self._gateway.admit(question.request(model)) as run:
                await run.finish(_discard)
        except GatewayError as error:
            raise EvalError(f"question {question.id!r}: {error}") from None
        return run.turn

    def _append(self, line: bytes) -> None:
        with self._out.open("ab") as file:
            file.write(line)

    def _recorded_so_far(self) -> dict[str | int, Item]:
        try:
            self._append(b"")  # a path that cannot be written should fail before any model is paid for
            _drop_torn_line(self._out)
        except OSError as error:
            raise EvalError(f"cannot write {self._out}: {error.strerror}") from None
        asked = {question.id: question.body for question in self._questions}
        recorded = read_items(self._out)
        for item in recorded:
            if item.outputs.keys() != self._mesh.workers.keys():
                raise EvalError(f"{self._out} holds the answers of other workers; choose another --out")
            if item.id in asked and asked[item.id] != item.body:
                raise EvalError(f"{self._out} holds another question as {item.id!r}; choose another --out")
        return {item.id: item for item in recorded}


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


def _output(attempt: Attempt | None) -> Output:
    if attempt is None:
        return Output("", seconds=0, cost=0)

    def since_asked(moment: float | None) -> float | None:
        return None if moment is None else round(moment - attempt.asked_at, 3)

    outcome = attempt.outcome
    reply = outcome.reply if isinstance(outcome, Vote | Unusable) else Reply()
    return Output(
        content=reply.text or reply.refusal,
        tool_calls=[RecordedCall(Function(call.name, call.arguments)) for call in reply.calls] or None,
        finish_reason="stop" if reply.finish_reason == "tool_calls" else reply.finish_reason,
        confidence=round(outcome.confidence, 4) if isinstance(outcome, Vote) and reply.logprobs else None,
        seconds=since_asked(attempt.ended_at) or 0,
        first_token_seconds=since_asked(attempt.first_token_at),
        cost=attempt.spending.cost if attempt.spending else 0,
    )
