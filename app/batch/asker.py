"""Asks the rows that have no answer yet, several at once, and saves each outcome as it comes."""

import asyncio
import json
from collections.abc import Iterator
from http import HTTPStatus
from typing import Protocol

from app.batch.checkpoint import Checkpoint, Pending
from app.batch.connect import Post, Response
from app.batch.outcome import Body, Outcome, outcome_of, read_body
from app.batch.pace import Pace
from app.batch.task import Task

# The waits before a refused row is sent again. They add up to a minute, the window of most rate limits.
_WAITS_S = (0.5, 1, 2, 4, 8, 16, 30)
# A guess at where a rate limit ends and a daily quota begins. The run stops rather than wait for that.
_LONGEST_PAUSE_S = 600
# A guess. At full speed, small workers alone would answer hundreds of rows before a limit lifts.
_OVERLOAD_PAUSE_S = 2
_INTERRUPTED = "interrupted"
_SAME_FOR_EVERY_ROW = (401, 403, 404, 405)


class Progress(Protocol):
    def advance(self) -> None: ...
    def note(self, text: str) -> None: ...


class _StopError(Exception):
    """No other row would fare better."""


class Asker:
    def __init__(self, task: Task, model: str, checkpoint: Checkpoint) -> None:
        self._task, self._model, self._checkpoint = task, model, checkpoint
        self._lanes: set[asyncio.Task[None]] = set()
        self._paying: set[object] = set()
        """The lanes whose row is with the gateway."""
        self._reached = False
        self._problems_told: set[str] = set()
        self.saved = 0
        self.stop_reason: str | None = None

    @property
    def interrupted(self) -> bool:
        return self.stop_reason == _INTERRUPTED

    async def ask_all(self, post: Post, concurrency: int, progress: Progress) -> None:
        self._post, self._pace, self._progress = post, Pace(concurrency), progress
        rows = self._checkpoint.pending()
        try:
            async with asyncio.TaskGroup() as group:
                self._lanes = {group.create_task(self._lane(rows)) for _ in range(concurrency)}
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None  # such as a full disk, which every lane meets alike

    def interrupt(self) -> None:
        """The rows in flight are paid for, so they may finish. A second call gives them up."""
        if self.stop_reason:
            self._paying.clear()
        self._stop(_INTERRUPTED)

    def _stop(self, reason: str) -> None:
        self.stop_reason = self.stop_reason or reason
        for lane in self._lanes - self._paying:
            lane.cancel()

    async def _lane(self, rows: Iterator[Pending]) -> None:
        try:
            while not self.stop_reason and (row := next(rows, None)):
                outcome = await self._ask(row)
                self._checkpoint.save(row, outcome)
                self.saved += 1
                self._progress.advance()
                if outcome.error:
                    self._tell_once(f"Line {row.line} failed", outcome.error)
        except _StopError as stop:
            self._stop(str(stop))

    async def _ask(self, row: Pending) -> Outcome:
        messages = self._task.messages_for(row.question)
        request = json.dumps({"model": self._model, "messages": messages, **self._task.params}).encode()
        saved_before, spent = self.saved, 0.0
        for wait_s in (*_WAITS_S, 0):
            outcome, pause_s = await self._try(request)
            if outcome.cost is not None:
                outcome.cost = spent = spent + outcome.cost
            if pause_s is None or self.stop_reason:
                break
            self._pace.back_off(pause_s)
            if outcome.error:
                nothing_gets_through = not wait_s and self.saved == saved_before
                if nothing_gets_through or pause_s > _LONGEST_PAUSE_S:
                    self._stop(outcome.error)
                    break
                self._tell_once("Slowing down", outcome.error)
            await asyncio.sleep(wait_s)
        return outcome

    async def _try(self, request: bytes) -> tuple[Outcome, float | None]:
        """The outcome and, if the row is to be sent again, how long every row should wait."""
        async with self._pace.slot():
            in_a_crowd = self._pace.can_slow_down
            self._paying.add(lane := asyncio.current_task())
            try:
                response = await self._post(request)
            except ConnectionError as error:
                if not self._reached:
                    raise _StopError(f"{error}; start one with `meshgate serve`, or check --url") from None
                return Outcome(error=f"unreachable: {error}"), _WAITS_S[0]
            finally:
                self._paying.discard(lane)
        body = read_body(response.content)
        outcome = outcome_of(response.status, body, wants_json=self._task.wants_json)
        if self._task.labels:
            outcome = self._task.labels.spell(outcome)
        if _ends_the_run(response, body):
            hint = " Set MESHGATE_API_KEY." if response.status == HTTPStatus.UNAUTHORIZED else ""
            raise _StopError(f"{outcome.error}{hint}")
        self._reached = True
        if body.strong_worker_was_overloaded:
            # A chat is better served by a quick, weaker answer. A row can wait until fewer are in flight.
            if in_a_crowd:
                self._tell_once("Slowing down", "the strong worker cannot keep up")
                return outcome, _OVERLOAD_PAUSE_S
            self._tell_once("Rows are being flagged", "the strong worker is too slow, busy or rate limited")
            self._pace.back_off(_OVERLOAD_PAUSE_S)
        elif not outcome.error:
            self._pace.speed_up()
        return outcome, _pause_s(response, body)

    def _tell_once(self, news: str, problem: str) -> None:
        """One line for each kind of problem shows early what is wrong, and does not scroll the bar away."""
        if (kind := problem.partition(":")[0]) not in self._problems_told:
            self._problems_told.add(kind)
            self._progress.note(f"{news}: {problem[:500]}")


def _ends_the_run(response: Response, body: Body) -> bool:
    """A spent budget, a bad key, a model or a path that is not there, or a server that is no gateway."""
    if body.error and body.error.code == "budget_exceeded":
        return True
    is_misdirected = response.status < HTTPStatus.BAD_REQUEST or response.status in _SAME_FOR_EVERY_ROW
    return is_misdirected and not (body.mesh or body.choices)


def _pause_s(response: Response, body: Body) -> float | None:
    """A 503 with no turn behind it is a gateway that is restarting."""
    restarting = response.status == HTTPStatus.SERVICE_UNAVAILABLE and body.mesh is None
    if not (restarting or response.status == HTTPStatus.TOO_MANY_REQUESTS):
        return None
    seconds = response.headers.get("retry-after", "")
    return int(seconds) if seconds.isdecimal() else _WAITS_S[0]
