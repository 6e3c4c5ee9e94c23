"""Asks the rows that have no answer yet, several at once, and saves each outcome as it comes."""

import asyncio
import json
from collections.abc import Callable, Iterator
from http import HTTPStatus

from app.batch.checkpoint import Checkpoint, Pending
from app.batch.connect import Post, Response
from app.batch.outcome import Body, Outcome, outcome_of, read_body
from app.batch.pace import Pace
from app.batch.task import Task

# The waits before a refused row is sent again. They add up to a minute, the window of most rate limits.
_WAITS_S = (0.5, 1, 2, 4, 8, 16, 30)
# A guess at where a rate limit ends and a daily quota begins. The run stops rather than wait for that.
_LONGEST_PAUSE_S = 600
_INTERRUPTED = "interrupted"

OnRow = Callable[[Pending, Outcome], object]


class _StopError(Exception):
    """No other row would fare better."""


class Asker:
    def __init__(self, task: Task, model: str, checkpoint: Checkpoint) -> None:
        self._task, self._model, self._checkpoint = task, model, checkpoint
        self._lanes: set[asyncio.Task[None]] = set()
        self._paying: set[object] = set()
        """The lanes whose row is with the gateway."""
        self._reached = False
        self.saved = 0
        self.stop_reason: str | None = None

    @property
    def interrupted(self) -> bool:
        return self.stop_reason == _INTERRUPTED

    async def ask_all(self, post: Post, concurrency: int, on_row: OnRow) -> None:
        rows, pace = self._checkpoint.pending(), Pace(concurrency)
        try:
            async with asyncio.TaskGroup() as group:
                self._lanes = {
                    group.create_task(self._lane(rows, post, pace, on_row)) for _ in range(concurrency)
                }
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

    async def _lane(self, rows: Iterator[Pending], post: Post, pace: Pace, on_row: OnRow) -> None:
        try:
            while not self.stop_reason and (row := next(rows, None)):
                outcome = await self._ask(row, post, pace)
                self._checkpoint.save(row, outcome)
                self.saved += 1
                on_row(row, outcome)
        except _StopError as stop:
            self._stop(str(stop))

    async def _ask(self, row: Pending, post: Post, pace: Pace) -> Outcome:
        messages = self._task.messages_for(row.question)
        request = json.dumps({"model": self._model, "messages": messages, **self._task.params}).encode()
        saved_before = self.saved
        for wait_s in (*_WAITS_S, 0):
            outcome, pause_s = await self._try(request, post, pace)
            if pause_s is None:
                pace.speed_up()
                break
            pace.back_off(pause_s)
            nothing_gets_through = not wait_s and self.saved == saved_before
            if self.stop_reason or nothing_gets_through or pause_s > _LONGEST_PAUSE_S:
                self._stop(outcome.error or "")
                break
            await asyncio.sleep(wait_s)
        return outcome

    async def _try(self, request: bytes, post: Post, pace: Pace) -> tuple[Outcome, float | None]:
        """The outcome and, if it is only a "not now", how long every row should wait."""
        async with pace.slot():
            self._paying.add(lane := asyncio.current_task())
            try:
                response = await post(request)
            except ConnectionError as error:
                if not self._reached:
                    raise _StopError(f"{error}; start one with `meshgate serve`, or check --url") from None
                return Outcome(error=f"unreachable: {error}"), _WAITS_S[0]
            finally:
                self._paying.discard(lane)
        body = read_body(response.content)
        outcome = outcome_of(response.status, body, wants_json="response_format" in self._task.params)
        if response.status == HTTPStatus.UNAUTHORIZED:
            raise _StopError(f"{outcome.error} Set MESHGATE_API_KEY.")
        if _ends_the_run(response, body):
            raise _StopError(outcome.error)
        self._reached = True
        return outcome, _pause_s(response, body)


def _ends_the_run(response: Response, body: Body) -> bool:
    """A spent budget, a model or a path that is not there, or a redirect."""
    if response.status == HTTPStatus.TOO_MANY_REQUESTS:
        return body.error is not None and body.error.code == "budget_exceeded"
    if response.status == HTTPStatus.OK:
        return not body.choices
    return response.status < HTTPStatus.BAD_REQUEST or response.status in (
        HTTPStatus.FORBIDDEN,
        HTTPStatus.NOT_FOUND,
        HTTPStatus.METHOD_NOT_ALLOWED,
    )


def _pause_s(response: Response, body: Body) -> float | None:
    """A 503 with no turn behind it is a gateway that is restarting."""
    restarting = response.status == HTTPStatus.SERVICE_UNAVAILABLE and body.mesh is None
    if not (restarting or response.status == HTTPStatus.TOO_MANY_REQUESTS):
        return None
    seconds = response.headers.get("retry-after", "")
    return int(seconds) if seconds.isdecimal() else _WAITS_S[0]
